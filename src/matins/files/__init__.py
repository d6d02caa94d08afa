"""Jobs as Markdown, and other tools' folders."""

import os
lazy import hashlib

from matins.store import Store, sources


def changed(store: Store) -> set[int]:
    """The keys of jobs whose file has changed, or gone, since it was applied."""
    return {
        key
        for key, stamps in sources.stamps(store)
        if not all(_is_same(path, *known) for path, known in stamps.items())
    }


def stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size}"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _is_same(path: str, known_stamp: str, known_digest: str) -> bool:
    try:
        now = stamp(os.stat(path))
        if now == known_stamp:
            return True
        if now.split()[-1] != known_stamp.split()[-1]:
            return False
        # A checkout rewrites files that it does not change.
        with open(path, "rb") as file:
            return digest(file.read()) == known_digest
    except OSError:
        return False
