"""Telling a state folder that was deleted from one whose disk is away, when an entry finds neither."""

import os
from contextlib import suppress

from matins import clock, home
from matins.timers.entry import Entry
from matins.timers.system import account_home

GRACE_TICKS = 10
_LONGEST_GAP_MS = 3 * clock.MINUTE


def note_mount(entry: Entry) -> None:
    """If the folder is on a disk of its own, note which, in a place that is there when that disk is not."""
    mount = _mount_point(entry.home)
    if mount not in (_mount_point(os.path.realpath(account_home())), os.sep):
        with suppress(OSError):  # With a home that cannot be written, the grace still holds.
            home.make(os.path.dirname(_mount_note(entry)))
            home.write(_mount_note(entry), mount)


def forget(entry: Entry) -> None:
    for path in (_mount_note(entry), _missing_note(entry)):
        with suppress(OSError):
            os.remove(path)


def has_lasted(entry: Entry, now: int) -> bool:
    """Count one more tick that missed the folder. True after ten in a row, with its disk in place."""
    mount = _read(_mount_note(entry))
    if mount and not os.path.ismount(mount):
        return False
    noted = [int(word) for word in _read(_missing_note(entry)).split() if word.isdecimal()]
    # The note of an earlier absence is still there, under the mount that came back.
    ticks = noted[0] + 1 if noted and 0 <= now - noted[-1] <= _LONGEST_GAP_MS else 1
    home.make(entry.home)
    home.write(_missing_note(entry), f"{ticks} {now}\n")
    return ticks >= GRACE_TICKS


def _mount_point(path: str) -> str:
    while not os.path.ismount(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path


def _mount_note(entry: Entry) -> str:
    return os.path.join(account_home(), ".config", f"{entry.name}.mount")


def _missing_note(entry: Entry) -> str:
    return os.path.join(entry.home, "missing")


def _read(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="surrogateescape") as file:
        return file.read()
    return ""
