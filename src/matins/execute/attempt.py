"""What the steps of one run share."""

import os
from collections.abc import Callable
from contextlib import ExitStack

from matins.execute.transcript import Transcript
from matins.execute.watch import Watch
from matins.model.item import Item
from matins.model.job import Job
from matins.model.profiles import Profile
from matins.model.run import Run
from matins.store import Store
lazy from matins.sandbox.agent import StandIn


class Attempt:
    """Each step replaces `run` and `item` with what it found out, so they are current even if the next raises."""

    def __init__(
        self,
        store: Store,
        job: Job,
        item: Item,
        run: Run,
        profile: Profile,
        watch: Watch,
        held: ExitStack,
        save: Callable[[Item, Run], None],
    ) -> None:
        self.store, self.job, self.item, self.run = store, job, item, run
        self.profile, self.watch = profile, watch
        self.held = held
        """What is put here is released once the run is recorded."""
        self.transcript = Transcript(os.path.join(store.home, run.transcript or ""))
        self.cwd = item.folder or job.spec.cwd
        self.env: dict[str, str] = {}
        self.briefing: list[str] = []
        """Paragraphs for an agent, after the prompt."""
        self.instructions: list[str] = []
        """Sentences for an agent, after our usual ones."""
        self.output: str | None = None
        """A file with all that a script printed, if it has followers."""
        self.wrote_notes = False
        self.stand_in: StandIn | None = None
        """The agent's folder in the sandbox, from `confine.start` until `confine.run`."""
        self._save = save

    @property
    def is_going(self) -> bool:
        """No step has given it an outcome."""
        return self.run.status == "running"

    def save(self) -> None:
        """Store the run and the item as they are, in case the runner dies."""
        self._save(self.item, self.run)
