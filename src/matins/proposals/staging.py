"""What goes into a commit, and what never does: stored secrets, included files and what set-up made."""

import mmap
import os
import tempfile
from collections.abc import Callable, Sequence
from typing import NamedTuple

from matins.errors import Failure
from matins.proposals import submodules, worktree
from matins.proposals.git import SUBMODULE_MODE, Git
from matins.proposals.journal import Journal, written_ns


class Staged(NamedTuple):
    tree: str
    with_secrets: list[str]
    """The files that were left out for that reason."""
    is_whole: bool
    """Nothing was left out."""


def stage(tree: Git, journal: Journal, found: worktree.Status, secrets: Sequence[str]) -> Staged:
    """Put the run's changes in the index."""
    is_given = _given_files(tree, journal)
    new = [path for path in found.untracked if not path.endswith("/") and not is_given(path)]
    # A tracked file that has become a folder can only be dropped from the index by force.
    folders = {path for path in found.changed if _is_plain_folder(tree, journal, path)}
    files = [path for path in found.changed if path not in folders] + new
    for options, paths in ((["--force-remove"], folders), (["--add", "--remove", "--replace"], files)):
        if paths:
            tree("update-index", *options, "-z", "--stdin", feed="".join(f"{path}\0" for path in paths))
    staged = withhold(tree, journal, secrets)
    return staged._replace(is_whole=staged.is_whole and new == found.untracked)


def withhold(tree: Git, journal: Journal, secrets: Sequence[str]) -> Staged:
    """Take out of the index what must not be committed, whoever put it there."""
    fields = tree.fields("diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none", journal.start)
    is_given, unwanted, blobs = _given_files(tree, journal), [], {}
    for entry, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, name, change = entry.split()
        if is_given(path):
            unwanted.append(path)
        elif mode == SUBMODULE_MODE:
            unwanted += [] if _can_be_fetched(tree, journal, path, name) else [path]
        elif change != "D":
            blobs[path] = name
    leaking = _holding_secrets(tree, journal, list(blobs.values()), secrets)
    with_secrets = [path for path, name in blobs.items() if name in leaking]
    if paths := unwanted + with_secrets:
        reset = ("reset", "--quiet", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul")
        tree("--literal-pathspecs", *reset, journal.start, feed="\0".join(paths))
    return Staged(tree("write-tree"), with_secrets, not paths)


def is_fit(tree: Git, journal: Journal, commit: str, secrets: Sequence[str]) -> bool:
    """Whether the commits that the run itself made under this one hold nothing that `withhold` takes out."""
    if commit == journal.start:
        return True
    lines = tree.unpublished(commit, [journal.start, *journal.known], "--objects")
    objects = {name: path for name, _, path in (line.partition(" ") for line in lines)}
    if any(map(_given_files(tree, journal), objects.values())):
        return False
    return not _holding_secrets(tree, journal, list(objects), secrets)


def _given_files(tree: Git, journal: Journal) -> Callable[[str], bool]:
    """Tells the files that were copied in or that set-up made from the run's own."""
    included, ignored = set(journal.included), set(journal.ignored)

    def is_given(path: str) -> bool:
        if path in included:
            return True
        if path in journal.set_up:
            return journal.set_up[path] in (None, worktree.digest(tree, path))
        # The run may have stopped git from ignoring them.
        if path not in ignored and ignored.isdisjoint(worktree.folders_above(path)):
            return False
        whole = os.path.join(tree.folder, path)
        return os.path.lexists(whole) and written_ns(os.lstat(whole)) < (journal.began_ns or 0)

    return is_given


def _is_plain_folder(tree: Git, journal: Journal, path: str) -> bool:
    whole = os.path.join(tree.folder, path)
    if not worktree.is_inside(tree.folder, whole):
        return True  # A folder above it has become a link.
    is_folder = os.path.isdir(whole) and not os.path.islink(whole)
    return is_folder and path not in journal.submodules and not os.path.exists(os.path.join(whole, ".git"))


def _can_be_fetched(tree: Git, journal: Journal, path: str, commit: str) -> bool:
    """A link to a commit that only this worktree has would be of no use to anyone."""
    if inner := dict(submodules.each(tree, journal.submodules)).get(path):
        return not inner.unpublished(commit, inner("rev-parse", "--tags").split())
    declared = tree.maybe("config", "-z", "--blob", ":.gitmodules", "--get-regexp", r"\.path$") or ""
    return f"\n{path}\0" in declared


def _holding_secrets(tree: Git, journal: Journal, objects: list[str], secrets: Sequence[str]) -> set[str]:
    if not objects or not secrets:
        return set()
    found: dict[str, set[str]] = {}
    with tempfile.TemporaryFile() as file:
        done = tree.attempt("cat-file", "--batch", feed="".join(f"{name}\n" for name in objects), into=file)
        if done.code:
            raise Failure(f"git could not read the run's changes: {done.complaint}")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            while header := contents.readline().split():
                start = contents.tell()
                end = start + int(header[2])
                for secret in secrets:
                    if contents.find(os.fsencode(secret), start, end) >= 0:
                        found.setdefault(secret, set()).add(header[0].decode())
                contents.seek(end + 1)
    # A stored value that the repository already holds, such as a host's name, is no secret from it.
    return {
        name for secret, names in found.items() if not _is_in(tree, journal.start, secret) for name in names
    }


def _is_in(tree: Git, commit: str, text: str) -> bool:
    search = ("grep", "--quiet", "--fixed-strings", "-f", "-", commit)
    return "\n" not in text and tree.attempt(*search, feed=text).code == 0
