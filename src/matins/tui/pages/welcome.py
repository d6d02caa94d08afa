"""First steps, shown in place of the list until there has been a job."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding

from matins import programs, setup, timers
from matins.errors import Failure
from matins.service import config
from matins.store import Store, jobs, settings
from matins.timers.entry import Health
from matins.tui.page import Listing
from matins.tui.pages.settings import change
from matins.tui.text import Prose, put
from matins.tui.widgets import Column
lazy from matins.setup import keys

_INTRODUCTION = (
    "matins runs an agent's prompts on a schedule, and keeps a record of every run. "
    "Jobs fire whether or not this screen is open."
)


class _Step(NamedTuple):
    done: bool
    state: str
    advice: str
    do: Callable[[], object]


class Welcome(Listing[str]):
    BINDINGS = [Binding("enter", "open", "do this step"), Binding("n", "new", "new job")]

    def __init__(self) -> None:
        super().__init__()
        self._found = installed()
        self._health: Health | None = None
        self._registered = ""
        self._steps: dict[str, _Step] = {}

    def heading(self) -> Text:
        return put("Welcome", "bold")

    def load(self) -> None:
        app, chosen = self.app, settings.text(self.store, "default-agent")
        agent = chosen or (self._found[0] if len(self._found) == 1 else "")
        found = ", ".join(self._found) or "none"
        steps = {
            "Choose an agent": _Step(
                bool(agent),
                agent or f"found: {found}",
                f"The agent of jobs that name none. Found on this machine: {found}. "
                '"shell" runs the prompt as a script, and needs no agent.',
                partial(change, app, "default-agent", (*self._found, "shell")[0]),
            )
        }
        steps |= self._of_agent(agent) if agent in setup.AGENTS else {}
        steps["Check the timer"] = self._of_timer()
        address = config.shown(self.store, "notify")
        steps["Get results elsewhere"] = _Step(
            bool(address),
            address or "the inbox and the desktop only",
            "An Apprise URL, such as ntfy://topic, sends results to a phone, a chat or a mailbox.",
            partial(change, app, "notify"),
        )
        steps["Make a job"] = _Step(
            bool(jobs.ever_made(self.store)),
            "",
            "A name, a schedule and a prompt. It starts disabled, so that you can try it first.",
            self.action_new,
        )
        self._steps = steps
        self.show(list(steps))

    def above(self) -> list[RenderableType]:
        return ["", Prose(_INTRODUCTION), ""]

    def columns(self, width: int) -> list[Column]:
        return [Column("FIRST STEPS", 32), Column("")]

    def cells(self, row: str) -> list[Text]:
        step = self._steps[row]
        return [(put("✓ ", "green") if step.done else put("○ ")) + put(row), put(step.state, "dim")]

    def choose(self, row: str | None) -> None:
        if row:
            self.preview(row, Prose(self._steps[row].advice))

    def action_open(self) -> None:
        self._steps[self.chosen or ""].do()

    def action_new(self) -> None:
        self.app.edit_job(None)

    def _of_agent(self, agent: str) -> dict[str, _Step]:
        app, steps = self.app, {}
        if names := keys.missing(self.store, agent):
            listed = ", ".join(names)
            keep = partial(
                app.background.change,
                "Saving",
                lambda store: keys.keep(store, agent),
                lambda _: app.say(f"Stored {listed}."),
            )
            steps["Store this shell's keys"] = _Step(
                False,
                listed,
                "Scheduled runs do not see this shell's variables. Stored ones are readable by you alone.",
                partial(app.confirm, f"Store {listed} in the default profile?", keep),
            )

        def registered(done: setup.Done) -> None:
            self._registered = agent
            self.app.reload()
            app.say(f"matins is in {done.file}.", *done.notes)

        add = partial(
            app.background.change,
            f"Setting up {agent}",
            lambda store: setup.register(agent, store.home),
            registered,
        )
        steps[f"Let {agent} schedule jobs"] = _Step(
            self._registered == agent,
            "",
            f'Then you can ask {agent} to "run the tests every night". "matins setup {agent} --remove" undoes it.',
            partial(app.confirm, f"Add the scheduling tools to the settings of {agent}?", add),
        )
        return steps

    def _of_timer(self) -> _Step:
        def inspect(store: Store) -> Health:
            return timers.inspect(store.home, settings.text(store, "timer"))

        def inspected(found: Health) -> None:
            self._health = found
            self.app.reload()
            if found.problem:
                raise Failure(f"{found.problem}; {found.fix or timers.WITHOUT}")

        found, state = self._health, ""
        if found:
            state = found.problem or (
                'none: run "matins serve"' if found.kind == "none" else f"{found.kind} is ready"
            )
        return _Step(
            bool(found and found.daemon_running and not found.problem),
            state,
            "The OS timer starts matins once a minute. Its entry is added when you enable a job.",
            partial(self.app.background.change, "Asking the OS", inspect, inspected),
        )


def installed() -> list[str]:
    return [name for name in setup.AGENTS if programs.which(name, os.environ)]
