"""Keeping the worktrees within the setting `worktree-size`."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from matins import home, locks
from matins.errors import Failure
from matins.proposals import journal, kept, submodules, worktree
from matins.proposals.git import Git


class Stuck(NamedTuple):
    """A folder that is in the way of the limit, and that only the person may remove."""

    path: str
    size_bytes: int
    why: str


def trim(state_folder: str, most_bytes: int, env: Mapping[str, str], in_use: Collection[str]) -> list[Stuck]:
    """Remove the worktrees that have gone unused the longest while all together are over the limit."""
    root = worktree.root(state_folder)
    if not os.path.isdir(root):
        return []
    paths = [entry.path for entry in os.scandir(root) if entry.is_dir(follow_symlinks=False)]
    sizes = {path: _size(path) for path in paths}
    total, stuck = sum(sizes.values()), []
    for path in sorted(paths, key=_last_used):
        lock = locks.Lock(journal.file_about(path, "lock"))
        if total <= most_bytes or path in in_use or not lock.take(wait=False):
            continue
        try:
            if why := _remove(Git(path, env)):
                stuck.append(Stuck(path, sizes[path], why))
            else:
                total -= sizes[path]
        finally:
            lock.release()
    return stuck if total > most_bytes else []


def forget(path: str) -> None:
    """The worktree has been used, so its size is measured again."""
    with suppress(FileNotFoundError):
        os.remove(journal.file_about(path, "size"))


def _size(path: str) -> int:
    """A walk through a folder of dependencies is slow, so each is measured once for each use."""
    with suppress(OSError, ValueError), open(journal.file_about(path, "size"), encoding="ascii") as file:
        return int(file.read())
    size = kept.size(path)
    if not locks.is_held(journal.file_about(path, "lock")):
        home.write(journal.file_about(path, "size"), str(size))
    return size


def _last_used(path: str) -> float:
    """Each run touches the `.git` file."""
    with suppress(OSError):
        return os.lstat(os.path.join(path, ".git")).st_mtime
    return 0


def _remove(folder: Git) -> str | None:
    """Returns why it has to stay, if it does."""
    try:
        repository = folder._replace(folder=folder.common_dir())
        tree = worktree.find(repository, folder.folder)
    except Failure:
        tree = None
    if tree is None:
        return "its repository has moved, is gone or does not know it"
    try:
        noted = journal.read(tree.folder)
        if noted is None or noted.began_ns is not None:
            found = worktree.status(tree)
            if nested := [path for path in found.untracked if path.endswith("/")]:
                return f"it holds the repository {nested[0]}"
            if not found.is_clean:
                return "it holds changes that are not committed"
            if worktree.stray_head(tree):
                return "it holds commits that are on no branch"
            if nested := _unknown_repositories(tree):
                return f"it holds the repository {nested[0]}"
            unfilled = submodules.unfilled_with_files(tree, submodules.filled_in(tree))
            if changed := [*submodules.changed_since_parked(tree), *unfilled]:
                return f"it holds changes in the submodule {changed[0]}"
        journal.mark_disposable(tree.folder)
        worktree.remove(tree.folder)
        repository("worktree", "remove", "--force", "--force", tree.folder)
    except (Failure, OSError) as error:
        return str(error)
    journal.remove(tree.folder)
    forget(tree.folder)
    return None


def _unknown_repositories(tree: Git) -> list[str]:
    """Clones that were committed as links. Their commits are nowhere else."""
    links = submodules.linked(tree)
    return [path for path in links if os.path.isdir(os.path.join(tree.folder, path, ".git"))]
