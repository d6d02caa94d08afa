"""Is anything looking at the clock? Answered from our own notes, so that `list` can afford to ask."""

import os
from typing import NamedTuple

from matins import clock, locks, plain, timers
from matins.engine import idle, wake
from matins.store import Store, pending

_STOPPED_AFTER = 3 * clock.MINUTE


class Health(NamedTuple):
    kind: str | None
    """The timer whose entry is installed."""
    last_tick: int | None
    serving: bool
    problem: str | None


def health(store: Store, now: int) -> Health:
    entry, last = timers.current(store.home), _modified(idle.stamp_path(store))
    serving = locks.is_held(wake.serve_lock(store))
    problem = None
    error = timers.last_error(store.home)
    if error and (_modified(os.path.join(store.home, "tick.err")) or 0) >= (last or 0):
        problem = f"the last tick failed: {plain.line(error.removeprefix('matins: '), 400)}"
    elif now - max(last or 0, entry.since if entry else 0) > _STOPPED_AFTER:
        if pending.has_enabled(store):
            when = f"the last tick was {plain.span(now - last)} ago" if last else "there has been no tick"
            fix = (
                '"matins doctor" says why' if entry else 'with no timer, run "matins serve" or "matins tick"'
            )
            if serving:
                fix = '"matins serve" is running and does not tick, so start it again'
            elif os.path.exists(wake.uninstalled(store)):
                fix = '"matins uninstall" removed the timer, and enabling any job puts it back'
            problem = f"jobs are enabled, but {when}; {fix}"
    return Health(entry.kind if entry else None, last, serving, problem)


def _modified(path: str) -> int | None:
    return os.stat(path).st_mtime_ns // 1_000_000 if os.path.exists(path) else None
