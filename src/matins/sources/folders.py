"""`--folders PATTERN`: each matching folder, at each slot."""

import glob
import os

from matins.errors import Failure, quote
from matins.model.item import Event, Finds
from matins.sources import Look


def look(given: Look) -> Finds:
    """Under `--worktree`, a folder that a wildcard found and that is no repository is passed over."""
    found: dict[str, str] = {}
    for pattern in given.job.spec.folders:
        paths = [pattern] if os.path.isdir(pattern) else sorted(filter(os.path.isdir, glob.glob(pattern)))
        if given.job.spec.worktree and paths != [pattern]:
            paths = [path for path in paths if _is_in_a_repository(os.path.realpath(path))]
        if not paths and glob.has_magic(pattern):
            raise Failure(
                f"no {'repository' if given.job.spec.worktree else 'folder'} matches {quote(pattern)}"
            )
        # One that was named and is gone fails by itself, and stops no other.
        for path in paths or [pattern]:
            found.setdefault(os.path.realpath(path), path)
    return Finds([Event(path, path) for path in found.values()])


def _is_in_a_repository(path: str) -> bool:
    above = os.path.dirname(path)
    return os.path.exists(os.path.join(path, ".git")) or (above != path and _is_in_a_repository(above))
