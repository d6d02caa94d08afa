"""Finding and looking into agents' session files, which may be large and may be growing."""

import glob
import json
import mmap
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator

from matins.agents.contract import Found, Record
from matins.agents.text import as_name, as_record

_LINE = 1 << 20
TAKE_UP_SECONDS = 30
_FLUSH_SECONDS = 5

type Identify = Callable[[str], tuple[str, str | None]]
"""Gives the id of the user's session in a file ("" if none), and its folder where the path does not tell it."""


def is_id(session: str) -> bool:
    return re.fullmatch(r"\w[\w.-]{0,199}", session) is not None


def matching(root: str, *pattern: str) -> Iterator[str]:
    return glob.iglob(os.path.join(glob.escape(root), *pattern))


def by_id(session: str, paths: Iterable[str], identify: Identify) -> Found | None:
    if not is_id(session):
        return None
    return next(((session, path) for path in paths if identify(path)[0] == session), None)


def newest_first(cwd: str, paths: Iterable[str], identify: Identify) -> Iterator[Found]:
    for path in sorted(paths, key=os.path.getmtime, reverse=True):
        session, folder = identify(path)
        if session and (folder is None or os.path.realpath(folder) == cwd):
            yield session, path


def head(path: str) -> Record:
    """The first record, also of a file that spreads one record over many lines."""
    return read(path) or read(path, whole=True)


def read(path: str, *, whole: bool = False) -> Record:
    """The first record, or the whole file as one. Empty if there is none."""
    try:
        with open(path, "rb") as file:
            return as_record(json.loads(file.read(_LINE) if whole else file.readline(_LINE)))
    except OSError, ValueError:
        return {}


def last(path: str | None, *marks: bytes) -> bytes:
    """The last of those marks in the file, with the rest of its line. A line half written does not count."""
    try:
        with open(path or "", "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            written = content.rfind(b"\n") + 1
            place = max(content.rfind(mark, 0, written) for mark in marks)
            return content[place : content.find(b"\n", place + 1)] if place >= 0 else b""
    except OSError, ValueError:
        return b""


def comes(path: str, offset: int, message: str) -> bool:
    """Wait for a message to be written past `offset`."""
    mark = json.dumps(message.strip()[:200], ensure_ascii=False)[1:-1].encode()
    deadline = time.monotonic() + TAKE_UP_SECONDS
    while time.monotonic() < deadline:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(mark, offset) >= 0:
                return True
        time.sleep(0.05)
    return False


def last_model(session_file: Callable[[], str | None], begun: bytes, *marks: bytes) -> str | None:
    """The last that the session's file names, which it does by the line marked `begun` or not at all.

    Agents write in batches, and some lines jump the queue, so a first call can find the file half written.
    """
    deadline = time.monotonic() + _FLUSH_SECONDS
    while not (found := last(path := session_file(), *marks)):
        if last(path, begun) or time.monotonic() > deadline:
            found = last(path, *marks)  # The batch may have come between the two looks.
            break
        time.sleep(0.02)
    return as_name(found.partition(b'":"')[2].partition(b'"')[0].decode(errors="replace"))
