"""Will anything start the jobs that fall due?"""

import os
from collections.abc import Iterator

from matins import clock, plain, timers
from matins.doctor.finding import Finding, Status, from_failure
from matins.engine import detach
from matins.service.health import health
from matins.store import Store, pending, settings
from matins.timers.entry import Health

PUT_BACK = 'run "matins enable" on any enabled job'


def examine(store: Store, now: int) -> Iterator[Finding]:
    setting, ticks = settings.text(store, "timer"), health(store, now)
    last = f"last ticked {plain.span(now - ticks.last_tick)} ago" if ticks.last_tick else "has not ticked yet"
    error = timers.last_error(store.home) if ticks.problem else None
    if error:
        said = f"the last tick failed: {error.removeprefix('matins: ')}"
        yield from_failure("timer", said, f"mend that; if matins has moved, {PUT_BACK}")
    has_stopped = bool(ticks.problem and not error)
    if ticks.serving:
        yield Finding("timer", "ok", '"matins serve" is running')
    elif setting == "none":
        fix = 'keep "matins serve" running, run "matins tick" every minute, or choose a timer'
        yield Finding(
            "timer", "problem" if has_stopped else "note", f"the timer is none, and matins {last}", fix
        )
    else:
        yield from _entry(store, timers.inspect(store.home, setting), last, has_stopped)
    yield from _background(store, now)


def _entry(store: Store, entry: Health, last: str, has_stopped: bool) -> Iterator[Finding]:
    kind = entry.kind
    if entry.problem:
        yield Finding("timer", "problem", entry.problem, f"{entry.fix}; or {timers.WITHOUT}")
    elif pending.is_idle(store):
        yield Finding("timer", "ok", f"{kind} is running, and gets its entry when a job is enabled")
    elif not entry.installed:
        # A manual run asks for an entry only once it has gone on for a while.
        status: Status = "problem" if pending.has_enabled(store) else "note"
        yield Finding("timer", status, f"work is pending, and {kind} has no entry for it", PUT_BACK)
    elif has_stopped:
        yield Finding("timer", "problem", f"the {kind} entry is in place, but {last}", silent(kind))
    else:
        yield Finding("timer", "ok", f"the {kind} entry is in place, and {last}")
    if timers.UNDER_WSL and kind != "wsl" and not entry.problem:
        said = f"WSL stops with its last terminal, and {kind} with it"
        fix = 'run "matins config set timer wsl", which fires from a Windows task'
        yield Finding("timer", "problem" if entry.installed else "note", said, fix)
    elif entry.installed and not entry.problem and not entry.survives_logout:
        fix = 'run "sudo loginctl enable-linger $USER"' if kind == "systemd" else "lock the screen instead"
        yield Finding("timer", "note", "no job starts while you are logged out", fix)


def silent(kind: str) -> str:
    """The fix for a timer that has its entry and does not fire it."""
    return f'see the log of {kind}, or try another timer with "matins config set timer"'


def _background(store: Store, now: int) -> Iterator[Finding]:
    path = detach.log(store)
    if os.path.exists(path) and os.path.getsize(path):
        age = now - int(os.path.getmtime(path) * 1000)
        if age < clock.DAY:
            said = f"a runner or a dispatcher reported an error {plain.span(age)} ago"
            yield Finding("timer", "note", said, f"read {path}")
