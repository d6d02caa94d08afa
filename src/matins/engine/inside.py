"""A run that is delivered inside an open session, by the session's own process."""

import os
from typing import NamedTuple

from matins.agents import text
from matins.engine import admit, close, obstacles, transitions
from matins.execute import active
from matins.model.item import Item
from matins.model.job import Job
from matins.model.mask import Mask
from matins.model.run import Reason, Run, Start
from matins.store import Store, items, jobs


class Taken(NamedTuple):
    store: Store
    job: Job
    item: Item
    run: Run
    place: active.Active

    @property
    def text(self) -> str:
        """The message for the session."""
        prompt, data = self.item.message(self.job)
        marked = text.marked([(each.source, Mask().opened(each.text)) for each in data])
        return "\n\n".join(filter(None, (prompt, marked)))

    def done(self, now: int) -> Run:
        """The session has taken the message up."""
        return self._close(self.run.succeeded(), now)

    def fail(self, now: int, error: str, reason: Reason = "start") -> Run:
        return self._close(self.run.failed(reason, error), now)

    def give_back(self, now: int) -> None:
        """The session never took it up, so it waits again."""
        try:
            with self.store.write():
                close.put_back(self.store, self.item, now, now)
        finally:
            self.place.release()

    def _close(self, run: Run, now: int) -> Run:
        try:
            with self.store.write():
                run = close.close(self.store, run, now, self.item)
                admit.all_due(self.store, now)
            return run
        finally:
            self.place.release()


def take(store: Store, run_id: str, now: int) -> Taken | None:
    """None if another has taken it, or if it may not start."""
    place = active.Active(store, run_id)
    if not place.take():
        return None
    taken = None
    try:
        with store.write():
            found = _begin(store, run_id, now)
        taken = found and Taken(store, *found, place)
        return taken
    finally:
        if taken is None:
            place.release()


def _begin(store: Store, run_id: str, now: int) -> tuple[Job, Item, Run] | None:
    item = items.of_run(store, run_id)
    if item is None or item.state != "owed":
        return None
    job = jobs.by_key(store, item.job_key)
    # The session has its own login, so no hold binds it.
    if not (go := admit.check(store, job, item, obstacles.spending(store, job, now, {}), None, now)):
        return None
    item = admit.admitted(store, job, item, go, now)
    run = item.as_run()._replace(pid=os.getpid(), spec_id=job.spec_id, session_id=job.spec.session)
    return job, *transitions.begin(store, item, run._replace(start=Start(inside=True)), "deliver", now)
