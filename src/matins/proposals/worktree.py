"""The folder that a job works in. It is kept from run to run, with its ignored files, and holds no branch."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from matins import home
from matins.errors import Failure
from matins.proposals.git import Git

_LEFT_AT = "refs/worktree/matins"
_INCLUDE_FILE = ".worktreeinclude"
_IN_PROGRESS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "sequencer": "cherry-pick",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Status(NamedTuple):
    """How a folder differs from its HEAD. The name of a whole folder ends in a slash."""

    changed: list[str]
    untracked: list[str]
    """A folder here is a repository of its own."""
    ignored: list[str]

    @property
    def is_clean(self) -> bool:
        return not self.changed and not self.untracked


def root(state_folder: str) -> str:
    return os.path.join(state_folder, "worktrees")


def path_for(state_folder: str, job_key: int, job_id: str, folder: str) -> str:
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]
    return os.path.join(root(state_folder), f"{job_key}-{job_id}-{digest}")


def is_ours(state_folder: str, path: str) -> bool:
    return os.path.realpath(os.path.dirname(path)) == os.path.realpath(root(state_folder))


def find(repository: Git, path: str) -> Git | None:
    """The worktree at that path, by the repository's own list and never by the `.git` file in it."""
    listing = os.path.join(repository.common_dir(), "worktrees")
    if not os.path.isdir(path) or not os.path.isdir(listing):
        return None
    for name in os.listdir(listing):
        git_dir = os.path.join(listing, name)
        with suppress(OSError), open(os.path.join(git_dir, "gitdir"), "rb") as file:
            marker = os.path.join(git_dir, os.fsdecode(file.read()).removesuffix("\n"))
            if os.path.realpath(os.path.dirname(marker)) == os.path.realpath(path):
                return repository._replace(folder=path, git_dir=git_dir)
    return None


def create(repository: Git, path: str, commit: str) -> Git:
    """An empty worktree, which `check_out` fills."""
    home.make(os.path.dirname(path))
    # The second --force is for an entry that a killed `worktree add` left locked.
    repository("worktree", "add", "--quiet", "--force", "--force", "--no-checkout", "--detach", path, commit)
    if tree := find(repository, path):
        return tree
    raise Failure(f"git did not list the new worktree {path}")


def repair(tree: Git) -> None:
    """Undo what a killed git, or the run, did to the worktree's own plumbing."""
    assert tree.git_dir
    for name in ("index.lock", "HEAD.lock"):
        with suppress(FileNotFoundError):
            os.remove(os.path.join(tree.git_dir, name))
    marker, line = os.path.join(tree.folder, ".git"), f"gitdir: {tree.git_dir}\n"
    if os.path.isdir(marker) and not os.path.islink(marker):
        os.rename(marker, unused_name(os.path.join(tree.folder, "replaced.git")))
    with suppress(OSError), open(marker, "rb") as file:
        if file.read(8192) == os.fsencode(line):
            os.utime(marker)  # It tells when the worktree was last used.
            return
    home.write(marker, line)


def quit_operations(tree: Git) -> None:
    """Forget a merge or rebase that was left half done. The files stay as they are."""
    for name, operation in _IN_PROGRESS.items():
        if os.path.exists(os.path.join(tree.git_dir or "", name)):
            tree.attempt(operation, "--quit")


def status(tree: Git, *, ignored: bool = True) -> Status:
    options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all"]
    options += ["--ignored=matching"] if ignored else []
    found = Status([], [], [])
    for entry in tree.fields("status", *options, "--ignore-submodules=dirty"):
        {"??": found.untracked, "!!": found.ignored}.get(entry[:2], found.changed).append(entry[3:])
    return found


def ignored(tree: Git) -> list[str]:
    """In a third of the time of `status`. A folder that holds nothing else stands for its files."""
    return tree.fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")


def detach(tree: Git, commit: str) -> None:
    tree("update-ref", "--no-deref", "HEAD", commit)


def park(tree: Git, commit: str) -> None:
    """Detach HEAD until the next run, and remember where."""
    tree("update-ref", "--no-deref", "--stdin", feed=f"update {_LEFT_AT} {commit}\nupdate HEAD {commit}\n")


def parked_at(tree: Git) -> str:
    return tree.commit(_LEFT_AT) or "HEAD"


def stray_head(tree: Git) -> str | None:
    """HEAD, if someone has committed here since `park` and no branch has that commit."""
    head, left_at = tree.commits("HEAD", _LEFT_AT)
    if head is None or head == left_at:
        return None
    kept = tree("rev-parse", "--branches", "--glob=refs/matins").split()
    return head if tree.unpublished(head, kept) else None


def check_out(tree: Git, commit: str) -> None:
    """Make the files those of a commit, with HEAD detached. Only ignored files survive."""
    tree("checkout", "--quiet", "--force", "--detach", commit)
    tree("clean", "--quiet", "--force", "--force", "-d")


def attach(tree: Git, branch: str) -> None:
    """Put HEAD on a branch, with a reflog that starts here."""
    tree("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    tree.attempt("reflog", "expire", "--expire=all", "HEAD")


def copy_included(repository: Git, tree: Git) -> list[str]:
    """Copy the person's ignored files that `.worktreeinclude` lists. Returns their paths."""
    top = repository._replace(folder=repository.maybe("rev-parse", "--show-toplevel") or repository.folder)
    # The person's list, and never the proposal's: a run must not choose what the next one is given.
    patterns = os.path.join(top.folder, _INCLUDE_FILE)
    if not os.path.isfile(patterns):
        return []
    matching = top.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
    ignored = top.attempt("check-ignore", "-z", "--stdin", feed="".join(f"{path}\0" for path in matching))
    tracked = set(tree.fields("ls-files", "-z"))
    copied = []
    for path in ignored.out.split("\0")[:-1]:
        source, copy = os.path.join(top.folder, path), os.path.join(tree.folder, path)
        if path in tracked or not is_inside(tree.folder, copy) or not os.path.exists(source):
            continue
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        remove(copy)
        # A link to a file is copied as that file, since a relative one would lead nowhere from here.
        if os.path.isfile(source):
            shutil.copy2(source, copy)
        elif os.path.islink(source):
            os.symlink(os.readlink(source), copy)
        copied.append(path)
    return copied


def remove_included(tree: Git, paths: Iterable[str]) -> None:
    """git ignores them, so a key would otherwise stay for later runs after the person has withdrawn it."""
    for copy in (os.path.join(tree.folder, path) for path in paths):
        if is_inside(tree.folder, copy):
            remove(copy)


def digest(tree: Git, path: str) -> str:
    whole = os.path.join(tree.folder, path)
    if not os.path.isfile(whole):
        return ""
    with open(whole, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_inside(folder: str, path: str) -> bool:
    """False if a link on the way to the path leads out of the folder."""
    parent = os.path.realpath(os.path.dirname(path))
    return os.path.join(parent, "").startswith(os.path.join(os.path.realpath(folder), ""))


def folders_above(path: str) -> list[str]:
    """Each with a slash at its end, as in a `Status`."""
    return [path[: at + 1] for at, character in enumerate(path) if character == "/"]


def unused_name(path: str) -> str:
    number, name = 1, path
    while os.path.lexists(name):
        number += 1
        name = f"{path}-{number}"
    return name


def remove(path: str) -> None:
    """A file, a link or a folder, if it is there. Go's module cache is one of the folders that are read-only."""
    if os.path.isdir(path) and not os.path.islink(path):
        for folder, _, names in os.walk(path):
            os.chmod(folder, stat.S_IRWXU)
            for name in names if os.name == "nt" else ():
                os.chmod(os.path.join(folder, name), stat.S_IWRITE)
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.remove(path)
