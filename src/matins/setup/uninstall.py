"""Taking matins out of the OS and the agents. Its data stays."""

import os
from typing import NamedTuple

from matins import home, setup, timers
from matins.engine import wake
from matins.errors import Failure
from matins.locks import is_held
from matins.service import rules
from matins.store import Error, Store, jobs, runs
lazy from matins import plain


class Outcome(NamedTuple):
    timer: str | None
    """The timer whose entry was removed."""
    agents: list[str]
    problems: list[str]
    """What could not be removed."""
    left: list[str]


def everything(store: Store) -> Outcome:
    """Goes on past a step that fails, and past a store that cannot be read."""
    rules.outside_run("uninstall matins")
    noted, removed, problems = timers.current(store.home), [], []
    try:
        _remove_entry(store)
    except (Failure, OSError) as error:
        problems.append(f"the timer entry is still there: {store.explain(error)}")
        noted = None
    for agent in setup.AGENTS:
        try:
            if setup.remove(agent).changed:
                removed.append(agent)
        except Failure as error:
            problems.append(f"the tools may still be set up in {agent}: {error}")
    return Outcome(noted and noted.kind, removed, problems, _left(store))


def _remove_entry(store: Store) -> None:
    if os.path.exists(store.path):
        # Else a runner would put the entry back, and a frequent job's runs would go on starting each other.
        home.write(wake.uninstalled(store), "")
    # With no timer, this command is not to look at the OS's.
    if timers.current(store.home) or os.environ.get("MATINS_TIMER") != "none":
        timers.release(store.home, lambda: True, search=not timers.current(store.home))


def _left(store: Store) -> list[str]:
    if not os.path.exists(store.path):
        return []
    left = [f"{store.home}, with the jobs, their history and any stored keys; delete it to forget them"]
    try:
        if enabled := jobs.count(store)["enabled"]:
            left.append(
                f"{plain.count(enabled, 'enabled job')}, which will not fire once the next minute is over;"
                ' "matins enable NAME" on any job brings the timer back'
            )
        if going := [run.job_id for run in runs.running(store)]:
            left.append(f'runs that are going, which may finish; "matins kill {" ".join(going)}" ends them')
    except Error, Failure:
        left.append("a store that cannot be read")
    if is_held(wake.serve_lock(store)):
        left.append('a "matins serve", which fires jobs until you end it')
    return left
