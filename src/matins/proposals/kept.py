"""Keeping, with the run, what it wrote that no commit holds."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from matins import home
from matins.proposals import journal, submodules, worktree
from matins.proposals.git import Git

_MOST_MASKED_BYTES = 16 * 1024 * 1024
_MOST_EDITS = 200
"""More files than this, written in a folder of dependencies, are an installation and not the run's work."""

type _File = tuple[str, os.stat_result]


class Keeper:
    """Copies files of one worktree into one folder."""

    def __init__(self, tree: Git, folder: str, room_bytes: int, secrets: Sequence[str]) -> None:
        self._top, self.folder, self._room_bytes, self._secrets = tree.folder, folder, room_bytes, secrets
        self.names: list[str] = []
        self.left: list[str] = []
        """Ignored files that stay in the worktree alone: dependencies, and what there is no room for."""

    def keep(self, found: worktree.Status, noted: journal.Journal, prefix: str = "") -> None:
        """What is not ignored is about to be removed, so that is kept whatever its size."""
        since_ns, given = noted.began_ns or 0, {*noted.included, *noted.set_up, *noted.ignored}
        for path in (prefix + each for each in (*found.changed, *found.untracked)):
            # The files of a folder that was moved here have their old times.
            is_given = path in given or not given.isdisjoint(worktree.folders_above(path))
            self._copy(_Written.of(self._top, path, since_ns if is_given else 0))
        ignored = (prefix + path for path in found.ignored)
        groups = [_Written.of(self._top, path, since_ns) for path in ignored if not self._is_cache(path)]
        for group in sorted(groups, key=lambda group: group.size):
            is_installation = len(group.files) > _MOST_EDITS and self._holds_dependencies(group.path)
            if group.files and (is_installation or group.size > self._room_bytes):
                self.left.append(group.path)
            else:
                self._copy(group)

    def keep_submodule(self, path: str, inner: Git, recorded: str | None, noted: journal.Journal) -> None:
        """Its files, and beside them its commits as a bundle and all that git tracks in it as a patch."""
        found = worktree.status(inner, ignored=noted.began_ns is not None)
        # A submodule inside it is kept in its own turn.
        changed = [each for each in found.changed if f"{path}/{each}" not in noted.submodules]
        self.keep(found._replace(changed=changed), noted, f"{path}/")
        start = os.path.join(self.folder, path)
        has_commits = submodules.has_commits(inner, recorded)
        if recorded and (found.changed or has_commits):
            home.make(os.path.dirname(start))
            inner("diff-index", "--patch", "--binary", f"--output={start}.patch", recorded)
            self._mask(f"{start}.patch")
            self.names.append(f"{path}.patch")
        if has_commits:
            home.make(os.path.dirname(start))
            inner("bundle", "create", "--quiet", f"{start}.bundle", "HEAD", "--not", "--remotes")
            self.names.append(f"{path}.bundle")

    def _copy(self, group: _Written) -> None:
        for path, status in group.files:
            copy = os.path.join(self.folder, path)
            if not worktree.is_inside(self.folder, copy):
                continue
            home.make(os.path.dirname(copy))
            worktree.remove(copy)
            shutil.copy2(os.path.join(self._top, path), copy, follow_symlinks=False)
            if stat.S_ISREG(status.st_mode):
                self._mask(copy)
        self._room_bytes -= group.size
        if group.files:
            self.names += [path for path, _ in group.files] if len(group.files) <= 3 else [group.path]

    def _mask(self, path: str) -> None:
        if not self._secrets or os.path.getsize(path) > _MOST_MASKED_BYTES:
            return
        with open(path, "rb") as file:
            masked = content = file.read()
        for secret in self._secrets:
            masked = masked.replace(os.fsencode(secret), b"***")
        if masked != content:
            os.chmod(path, 0o600)
            with open(path, "wb") as file:
                file.write(masked)

    def _is_cache(self, path: str) -> bool:
        """Python's bytecode, and hidden folders that call themselves caches, as those of linters do."""
        parts = path.split("/")
        hidden = ("/".join(parts[: at + 1]) for at, part in enumerate(parts) if part.startswith("."))
        return "__pycache__" in parts or any(self._has(folder, "CACHEDIR.TAG") for folder in hidden)

    def _holds_dependencies(self, path: str) -> bool:
        parts = path.split("/")
        folders = ("/".join(parts[:at]) for at in range(1, len(parts) + 1))
        marks = ("pyvenv.cfg", "CACHEDIR.TAG")
        return "node_modules" in parts or any(self._has(each, mark) for each in folders for mark in marks)

    def _has(self, folder: str, name: str) -> bool:
        return os.path.exists(os.path.join(self._top, folder, name))


class _Written(NamedTuple):
    """The files that were written at or under one path."""

    path: str
    files: list[_File]
    size: int

    @classmethod
    def of(cls, top: str, path: str, since_ns: int) -> _Written:
        inside = worktree.is_inside(top, os.path.join(top, path.rstrip("/")))
        every = walk(top, [path.rstrip("/")] if inside else [])
        files = [(name, status) for name, status in every if journal.written_ns(status) >= since_ns]
        return cls(path, files, sum(status.st_size for _, status in files))


def walk(top: str, paths: Iterable[str]) -> Iterator[_File]:
    """The files and links at or under those paths. No link is followed."""
    waiting = list(paths)
    while waiting:
        path = waiting.pop()
        with suppress(OSError):
            status = os.lstat(f"{top}/{path}")
            if stat.S_ISDIR(status.st_mode):
                waiting += [f"{path}/{name}" for name in os.listdir(f"{top}/{path}")]
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                yield path, status


def size(folder: str) -> int:
    return sum(status.st_size for _, status in walk(folder, ["."]))
