"""The one entry that makes the OS run `matins tick` for a state folder once a minute."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from matins import home as state
lazy from matins.errors import BadInput, Failure, quote, suggest
lazy from matins.locks import Lock
lazy from matins.model.settings import TIMERS
lazy from matins.timers import absence, launchd
lazy from matins.timers.entry import Entry, Health, Timer, Unusable, for_folder, require_importable

# The first is there in any process of WSL 2, and the second in a terminal of WSL 1 too.
UNDER_WSL = sys.platform == "linux" and (os.path.isdir("/run/WSL") or "WSL_DISTRO_NAME" in os.environ)
# Each timer is the module of that name. `auto` tries those of this system from the top.
# cron comes before systemd because it fires after logout with no change to the user's account.
RUNS_HERE = {
    "launchd": sys.platform == "darwin",
    "windows": sys.platform == "win32",
    "wsl": UNDER_WSL,
    "cron": sys.platform != "win32",
    "systemd": sys.platform == "linux",
}
WITHOUT = 'keep "matins serve" running, which needs no timer'


class Installed(NamedTuple):
    kind: str
    since: int


@contextmanager
def installed(home: str, setting: str) -> Iterator[None]:
    """Make sure of the entry, and keep `release` off it until the caller has stored its change."""
    if setting == "none":
        yield
        return
    with _locked(home):
        _ensure(home, setting)
        absence.note_mount(_entry(home))
        yield


def release(home: str, is_idle: Callable[[], bool], *, search: bool = False, for_now: bool = False) -> None:
    """Remove the entry if nothing is pending.

    `search` finds one whose note has been lost. With `for_now`, launchd's is only switched off.
    """
    if not search and not os.path.exists(_note(home)):
        return
    with _locked(home):
        if not is_idle():
            return
        noted = None if search else current(home)
        if noted and noted.kind == "launchd" and for_now:
            launchd.switch_off(_entry(home))
        elif noted:
            _timer(noted.kind).remove(_entry(home))
        else:
            _sweep(_entry(home))
        absence.forget(_entry(home))
        with suppress(FileNotFoundError):
            os.remove(_note(home))


def is_abandoned(home: str, now: int) -> bool:
    """For each tick of an entry that finds no note: was its state folder deleted, and not merely away?"""
    return absence.has_lasted(_entry(home), now)


def current(home: str) -> Installed | None:
    """What was last installed, by our own note. The user may have removed it since."""
    try:
        with open(_note(home), encoding="utf-8") as file:
            kind, since = file.read().split()
        return Installed(kind, int(since)) if kind in _here() else None
    except FileNotFoundError, ValueError:
        return None


def last_error(home: str) -> str | None:
    """The last line that the newest tick wrote to its standard error."""
    try:
        with open(os.path.join(home, "tick.err"), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - 1000))
            lines = file.read(1000).decode(errors="replace").strip().splitlines()
    except FileNotFoundError:
        return None
    return lines[-1] if lines else None


def inspect(home: str, setting: str) -> Health:
    """Ask the OS. No entry is a problem only if the note says that there should be one."""
    if setting == "none":
        return Health("none", False, False, False)
    noted, entry = current(home), _entry(home)
    found = []
    for kind in [noted.kind] if noted else _candidates(setting, None):
        timer = _timer(kind)
        present = running = False
        try:
            present = timer.has(entry)
            timer.require_daemon()
            running = True
            if noted and not present:
                raise Unusable(
                    f"the {kind} entry is gone, is switched off, or is that of another install of matins",
                    'run "matins enable" on any enabled job to put it back',
                )
            return Health(kind, present, True, timer.survives_logout())
        except Unusable as fault:
            found.append(Health(kind, present, running, False, fault.problem, fault.fix))
    return found[0]


def _ensure(home: str, setting: str) -> None:
    noted, entry = current(home), _entry(home)
    faults = []
    for kind in _candidates(setting, noted):
        timer = _timer(kind)
        try:
            timer.require_daemon()
            if noted and noted.kind == kind and timer.has(entry):
                return
            require_importable(entry)
            # The note comes first: after a crash, an entry without one would never be removed.
            _write_note(home, Installed(kind, time.time_ns() // 1_000_000))
            timer.install(entry)
        except Unusable as fault:
            _write_note(home, noted)
            faults.append(fault)
            continue
        _sweep(entry, but=kind)
        with suppress(OSError):
            os.remove(os.path.join(home, "tick.err"))
        return
    problems = "; ".join(dict.fromkeys(fault.problem for fault in faults))
    raise Failure(f"no timer would start the job: {problems}. To fix it, {faults[0].fix}; or {WITHOUT}")


def _sweep(entry: Entry, but: str | None = None) -> None:
    for kind in _here():
        # A timer that this user cannot reach must not stand in the way of one that works.
        with suppress(Unusable):
            if kind != but:
                _timer(kind).remove(entry)


def _here() -> list[str]:
    return [kind for kind, here in RUNS_HERE.items() if here]


def _candidates(setting: str, noted: Installed | None) -> list[str]:
    if setting == "auto":
        # What works stays, so a shell with MATINS_TIMER set and one without do not take turns.
        # Under WSL, the others work only while a terminal is open.
        return sorted(_here(), key=lambda kind: (kind != "wsl", not (noted and noted.kind == kind)))
    if setting not in RUNS_HERE:
        hint = suggest(setting, TIMERS) or f"; use one of {', '.join(TIMERS)}"
        raise BadInput(f"unknown timer {quote(setting)}{hint}")
    if setting not in _here():
        raise Failure(f"this system has no {quote(setting)} timer; use auto, or {WITHOUT}")
    return [setting]


def _timer(kind: str) -> Timer:
    module: Timer = __import__(f"matins.timers.{kind}", fromlist=["install"])
    return module


def _entry(home: str) -> Entry:
    return for_folder(home)


def _note(home: str) -> str:
    return os.path.join(home, "timer")


def _write_note(home: str, note: Installed | None) -> None:
    if note:
        state.write(_note(home), f"{note.kind} {note.since}\n")
    else:
        with suppress(FileNotFoundError):
            os.remove(_note(home))


@contextmanager
def _locked(home: str) -> Iterator[None]:
    lock = Lock(os.path.join(state.make(home), "timer.lock"))
    lock.take()
    try:
        yield
    finally:
        lock.release()
