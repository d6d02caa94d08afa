"""Placeholders for protected paths that do not exist, as Linux can make only an existing path read-only.

A placeholder is an empty folder, which git does not see, or a `commondir` that points at its own folder. Its mode
tells it from the person's own files, so that one left by a crash can be removed. Runs that share one
each hold a lock on it, and the last to end removes it: removing it sooner would undo the others' protection.
"""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
lazy import fcntl

from matins.errors import Failure, quote

_MODE = 0o500
_MODE_OF_PARENT = 0o1700
_TRIES = 200


@contextmanager
def hold(path: str) -> Iterator[None]:
    """Keeps a placeholder at the path, unless something else is there or nothing can be."""
    handle = _lock(path)
    try:
        yield
    finally:
        if handle is not None:
            os.close(handle)
            remove_if_unused(path)


def remove_if_unused(path: str) -> None:
    with suppress(OSError):
        if _is_placeholder(path):
            handle = os.open(path, os.O_RDONLY)
            try:
                _flock(handle, exclusive=True)
                if os.path.samestat(os.fstat(handle), os.lstat(path)):
                    _remove(path)
            finally:
                os.close(handle)


def _lock(path: str) -> int | None:
    if os.path.realpath(path) != path:
        return None
    for _ in range(_TRIES):
        try:
            _make(path)
        except FileExistsError:
            pass
        except FileNotFoundError:
            if not os.path.isdir(os.path.dirname(os.path.dirname(path))):
                return None
            continue  # Another run has just removed the parent.
        except OSError:
            return None
        with suppress(FileNotFoundError):
            if not _is_placeholder(path):
                return None
            handle = os.open(path, os.O_RDONLY)
            with suppress(OSError):
                _flock(handle, exclusive=False)
                if os.path.samestat(os.fstat(handle), os.lstat(path)):
                    return handle
            os.close(handle)
        time.sleep(0.01)
    raise Failure(f"the sandbox cannot protect {quote(path)}, as another process keeps it locked")


def _make(path: str) -> None:
    if os.path.basename(path) == "commondir":
        # Linked into place, as git stops at an empty one.
        draft = f"{path}.{os.getpid()}"
        with open(draft, "x", opener=lambda name, flags: os.open(name, flags, _MODE)) as file:
            file.write(".\n")
        try:
            os.link(draft, path)
        finally:
            os.unlink(draft)
        return
    with suppress(FileExistsError):
        os.mkdir(os.path.dirname(path), _MODE_OF_PARENT)
    os.mkdir(path, _MODE)


def _is_placeholder(path: str) -> bool:
    found = os.lstat(path)
    is_right_kind = stat.S_ISREG if os.path.basename(path) == "commondir" else stat.S_ISDIR
    return is_right_kind(found.st_mode) and found.st_mode & 0o777 == _MODE


def _remove(path: str) -> None:
    if os.path.basename(path) == "commondir":
        os.unlink(path)
        return
    os.rmdir(path)
    parent = os.path.dirname(path)
    if os.lstat(parent).st_mode & 0o1777 == _MODE_OF_PARENT:
        kept = os.listdir(parent)
        if not kept:
            os.rmdir(parent)
        elif not any(_is_placeholder(os.path.join(parent, name)) for name in kept):
            os.chmod(parent, stat.S_IMODE(os.stat(os.path.dirname(parent)).st_mode))


def _flock(handle: int, *, exclusive: bool) -> None:
    if sys.platform != "win32":
        fcntl.flock(handle, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
