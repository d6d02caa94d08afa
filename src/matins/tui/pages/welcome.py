"""First steps, shown in place of the list until there has been a job."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from matins import programs, setup, timers
from matins.errors import Failure
from matins.service import config
from matins.store import Store, jobs, settings
from matins.tui import actions, lines
from matins.tui.desk import Desk
from matins.tui.lines import Column, Line, put
from matins.tui.page import Key, Listing
from matins.tui.pages.settings import change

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
    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._found = [name for name in setup.AGENTS if programs.which(name, os.environ)]
        self._timer: timers.Health | None = None
        self._registered = ""
        self._steps: dict[str, _Step] = {}

    def title(self) -> Line:
        return put("Welcome", "bold")

    def load(self) -> None:
        desk, chosen = self.desk, settings.text(self.store, "default-agent")
        agent = chosen or (self._found[0] if len(self._found) == 1 else "")
        found = ", ".join(self._found) or "none"
        steps = {
            "Choose an agent": _Step(
                bool(agent),
                agent or f"found: {found}",
                f"The agent of jobs that name none. Found on this machine: {found}. "
                '"shell" runs the prompt as a script, and needs no agent.',
                partial(change, desk, "default-agent", (*self._found, "shell")[0]),
            )
        }
        steps |= self._of_agent(agent) if agent in setup.AGENTS else {}
        steps["Check the timer"] = self._of_timer()
        address = config.shown(self.store, "notify")
        steps["Get results elsewhere"] = _Step(
            bool(address),
            address or "the inbox and the desktop only",
            "An Apprise URL, such as ntfy://topic, sends results to a phone, a chat or a mailbox.",
            partial(change, desk, "notify"),
        )
        steps["Make a job"] = _Step(
            bool(jobs.ever_made(self.store)),
            "",
            "A name, a schedule and a prompt. It starts disabled, so that you can try it first.",
            partial(actions.new, desk),
        )
        self._steps = steps
        self.show(list(steps))

    def above(self, width: int, height: int) -> list[Line]:
        return [[], *lines.wrapped(_INTRODUCTION, width), []]

    def columns(self, width: int) -> list[Column]:
        return [Column("FIRST STEPS", 32), Column("")]

    def cells(self, item: str, width: int) -> list[Line]:
        step = self._steps[item]
        return [(put("✓ ", "green") if step.done else put("○ ")) + put(item), put(step.state, "dim")]

    def below(self, item: str, width: int, height: int) -> list[Line]:
        spare = height - len(self.above(width, height)) - len(self.items) - 2
        return [[], *lines.sized(lines.wrapped(self._steps[item].advice, width, "cyan"), spare)]

    def keys(self) -> list[Key]:
        do = self._steps[self.items[self.cursor]].do
        return [Key("enter", "do this step", do), Key("n", "new job", partial(actions.new, self.desk))]

    def _of_agent(self, agent: str) -> dict[str, _Step]:
        from matins.setup import keys

        desk, steps = self.desk, {}
        if names := keys.missing(self.store, agent):
            listed = ", ".join(names)
            keep = partial(
                desk.act,
                "Saving",
                lambda store: keys.keep(store, names),
                lambda _: desk.say(f"Stored {listed}."),
            )
            steps["Store this shell's keys"] = _Step(
                False,
                listed,
                "Scheduled runs do not see this shell's variables. Stored ones are readable by you alone.",
                partial(desk.confirm, f"Store {listed} in the default profile?", keep),
            )

        def registered(done: setup.Done) -> None:
            self._registered = agent
            self.load()
            desk.say(f"matins is in {done.file}.", *done.notes)

        add = partial(
            desk.act, f"Setting up {agent}", lambda store: setup.register(agent, store.home), registered
        )
        steps[f"Let {agent} schedule jobs"] = _Step(
            self._registered == agent,
            "",
            f'Then you can ask {agent} to "run the tests every night". "matins setup {agent} --remove" undoes it.',
            partial(desk.confirm, f"Add the scheduling tools to the settings of {agent}?", add),
        )
        return steps

    def _of_timer(self) -> _Step:
        def inspect(store: Store) -> timers.Health:
            return timers.inspect(store.home, settings.text(store, "timer"))

        def inspected(found: timers.Health) -> None:
            self._timer = found
            self.load()
            if found.problem:
                raise Failure(f"{found.problem}; {found.fix or timers.WITHOUT}")

        found, state = self._timer, ""
        if found:
            state = found.problem or (
                'none: run "matins serve"' if found.kind == "none" else f"{found.kind} is ready"
            )
        return _Step(
            bool(found and found.daemon_running and not found.problem),
            state,
            "The OS timer starts matins once a minute. Its entry is added when you enable a job.",
            partial(self.desk.act, "Asking the OS", inspect, inspected),
        )
