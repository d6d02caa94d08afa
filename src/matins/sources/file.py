"""`on file PATTERN`: each new or changed file, once two looks in a row have found it the same."""

import glob
import os
import time
from contextlib import suppress
from stat import S_ISREG

from matins.errors import Failure, quote
from matins.model.intake import digest
from matins.model.item import Event, Finds
from matins.sources import Look

_HALF_WRITTEN = (".part", ".crdownload", ".download")


def look(given: Look) -> Finds:
    pattern = os.path.expanduser(given.job.plan().schedule.file or "")
    before = given.state
    if given.asked:
        before = _stamps(given.job.spec.cwd, pattern)
        time.sleep(1)
    now = _stamps(given.job.spec.cwd, pattern)
    if not before:
        return Finds(None, now)
    settled = sorted((stamp, path) for path, stamp in now.items() if path and before.get(path) == stamp)
    return Finds([Event(path, path, digest("file", path, stamp)) for stamp, path in settled], now)


def _stamps(folder: str, pattern: str) -> dict[str, str]:
    """By path. They sort by age. The empty path shows that there has been a look."""
    fixed = pattern
    while glob.has_magic(fixed):
        fixed = os.path.dirname(fixed)
    root = os.path.join(folder, os.path.dirname(fixed) if fixed == pattern else fixed)
    try:
        os.scandir(root).close()  # glob would take a folder that cannot be read for an empty one.
    except OSError as error:
        raise Failure(f"cannot look in {quote(root)}: {error.strerror}") from None
    if fixed == pattern and os.path.isdir(os.path.join(folder, pattern)):
        pattern = os.path.join(pattern, "*")
    stamps = {"": ""}
    for name in glob.iglob(pattern, root_dir=folder, recursive=True):
        with suppress(FileNotFoundError):
            found = os.stat(path := os.path.normpath(os.path.join(folder, name)))
            if S_ISREG(found.st_mode) and not name.endswith(_HALF_WRITTEN):
                stamps[path] = f"{found.st_mtime_ns:020} {found.st_size}"
    return stamps
