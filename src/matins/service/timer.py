"""The timer's work, and what every interface does before its own."""

import os
import sys
from collections.abc import Callable
lazy from contextlib import suppress

from matins import home
from matins.store import Error, Store
lazy from matins import clock, timers
lazy from matins.engine import detach, idle, loop, recover, upgrade, wake
lazy from matins.engine.tick import tick as take_tick
lazy from matins.errors import Failure
lazy from matins.service import rules
lazy from matins.store import pending


def catch_up(store: Store) -> None:
    """Record the runs that have lost their runner, and take over what an older matins has left."""
    if idle.abandoned(store):
        recover.recover(store)
    if pending.has_format_1(store):
        with wake.changing(store):
            upgrade.adopt(store)


def needs_catching_up(store: Store) -> bool:
    return bool(idle.abandoned(store))


def prepare_runner(store: Store) -> None:
    """For a command that is about to start a run."""
    detach.stand_by(store)


def tick(store: Store, *, from_entry: bool) -> None:
    rules.outside_run("start other runs")
    try:
        # An entry whose state folder is deleted or away finds no note of itself.
        is_lost = from_entry and timers.current(store.home) is None
        is_abandoned = is_lost and timers.is_abandoned(store.home, clock.now())
        if is_lost and not is_abandoned and not os.path.exists(store.path):
            return  # No new store is made under the place of a disk that may come back.
        take_tick(store)
        wake.leave_dispatcher(store, clock.now(), looked=0)
        wake.release_if_idle(store, search=is_abandoned)
    except (Failure, Error, OSError) as error:
        # The OS entry has that file open as standard error, and on Windows it could not be replaced.
        if not (from_entry and sys.platform == "win32"):
            with suppress(OSError):
                home.write(os.path.join(store.home, "tick.err"), f"{store.explain(error)}\n")
        raise


def serve(store: Store, began: Callable[[], None], report: Callable[[Failure], None]) -> None:
    """Until matins is upgraded."""
    rules.outside_run("start other runs")
    loop.serve(store, began, report)
