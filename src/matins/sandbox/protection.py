"""Keeps a command from writing what would run outside later, unasked.

What is known beforehand is read-only inside. What cannot be made so (a new repository, a link, a name that a
placeholder would get in the way of) is looked at when the command has ended, and renamed.
"""

import json
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from matins import home
from matins.agents import needs
from matins.sandbox import git, paths, placeholders, protected

SET_ASIDE = ".from-sandbox"
RECORD = "protection"
"""The name of the file that holds a `Protection` while its command runs."""
_POINTERS = (".git", "commondir")


class Protection(NamedTuple):
    """The protected paths as they were when a command began."""

    read_only: list[str]
    hard_linked: list[str]
    """Those of them that could be written by another name."""
    absent: list[str]
    links: dict[str, str]
    folders: list[str]
    """Those to search for new repositories."""
    git_program: str | None
    found: Mapping[str, list[int]] = {}
    """The stamp of each file that git could already run, even in a repository that is bare or far down."""


def begin(
    named: Iterable[str],
    writable: Sequence[str],
    folders: list[str],
    git_program: str | None,
    record: str,
    held: ExitStack,
) -> Protection:
    """Placeholders last as long as `held`. `record` is for `end`, which another process calls after a crash."""
    real = {path: os.path.realpath(path) for path in named}
    inside = [
        path
        for path in dict.fromkeys(real.values())
        if paths.is_under(path, writable) and path not in writable
    ]
    for path in filter(_can_have_placeholder, inside):
        held.enter_context(placeholders.hold(path))
    # srt cannot be told a name that is not UTF-8.
    read_only = [
        path for path in inside if os.path.exists(path) and path == os.fsencode(path).decode(errors="replace")
    ]
    hard_linked = [path for path in read_only if os.path.isfile(path) and os.stat(path).st_nlink > 1]
    absent = [path for path in inside if not os.path.exists(path)]
    every_link = (
        link for path in real if real[path] != path for link in paths.links_on_the_way(path).items()
    )
    links = {link: target for link, target in every_link if paths.is_under(link, writable)}
    found = {path: _stamp(path) for path, *_ in _runnable_by_git(folders) if _name(path) not in _POINTERS}
    begun = Protection(read_only, hard_linked, absent, links, folders, git_program, found)
    home.write(record, json.dumps(begun))
    with open(record, "rb") as file:
        os.fsync(file.fileno())  # After a power cut, an empty record would leave what was planted in place.
    return begun


def end(record: str) -> list[str]:
    """Once no process of the command is left. Returns the paths that were renamed."""
    with open(record, encoding="utf-8") as file:
        before, since_ns = Protection(*json.load(file)), os.fstat(file.fileno()).st_ctime_ns
    moved = []
    for link, target in before.links.items():
        if not os.path.islink(link) or os.readlink(link) != target:
            moved += _set_aside(link)
            with suppress(OSError):
                os.symlink(target, link)
    for path in before.absent:
        # What is new in a git folder is judged below, by its content.
        if _name(path) not in git.RUNNABLE and os.path.lexists(path):
            moved += _set_aside(next(iter(paths.links_on_the_way(path)), path))
    for path, *deciding in list(_runnable_by_git(before.folders)):
        if path in before.hard_linked:
            deciding = []
        elif not os.path.lexists(path) or paths.is_under(path, before.read_only):
            continue
        elif before.found.get(path) == _stamp(path):
            continue
        is_new = any(_has_changed(each, since_ns) for each in (path, *deciding))
        if is_new and not _is_harmless(path, before.folders, before.git_program):
            moved += _set_aside(path)
    os.remove(record)
    for path in before.read_only:
        placeholders.remove_if_unused(path)
    return moved


def _can_have_placeholder(path: str) -> bool:
    """Not where a glob would find it, or where a program would take an empty folder for a broken file."""
    parent, name = os.path.split(path)
    if _name(parent) == ".git":
        return name in ("hooks", "commondir")
    # A project's own folder may be a hidden one, and an installer must be able to remove node_modules/.bin.
    is_hidden = name.startswith(".") or (
        _name(parent).startswith(".")
        and _name(parent) != ".bin"
        and name not in needs.every_project_setting()
    )
    return is_hidden and name not in (*protected.HOOK_MANAGERS, *needs.NEVER_EMPTY)


def _runnable_by_git(folders: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Each file, followed by the folders and links whose change could have put it to use."""
    for top in folders:
        _make_listable(top)
        for folder, inner, files in os.walk(top):
            for name in inner:
                _make_listable(os.path.join(folder, name))
            mark = os.path.join(folder, ".git")
            if ".git" in files or (".git" in inner and os.path.islink(mark)):
                yield (mark, *paths.links_on_the_way(git.named_by(mark)))
            if git.is_git_folder(inner + files):
                for path in (os.path.join(folder, name) for name in git.RUNNABLE):
                    if os.path.isdir(path) and not os.path.islink(path):
                        yield from ((hook, path, folder) for hook in paths.names_in(path))
                    elif _name(path) == "commondir":
                        yield (path, folder, *paths.links_on_the_way(git.named_by(path)))
                    else:
                        yield (path, folder)


def _make_listable(folder: str) -> None:
    """git can use a folder that cannot be listed."""
    if not os.access(folder, os.R_OK) and os.access(folder, os.X_OK) and not os.path.islink(folder):
        with suppress(OSError):
            os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode) | stat.S_IRUSR)


def _has_changed(path: str, since_ns: int) -> bool:
    """No program can set a ctime back."""
    return not os.path.lexists(path) or os.lstat(path).st_ctime_ns >= since_ns


def _stamp(path: str) -> list[int]:
    """It differs once the file has been written or replaced."""
    with suppress(OSError):
        found = os.lstat(path)
        return [found.st_ino, found.st_ctime_ns]
    return []


def _is_harmless(path: str, folders: Sequence[str], git_program: str | None) -> bool:
    if os.path.islink(path):
        return False
    if _name(os.path.dirname(path)) == "hooks":
        return path.endswith((".sample", SET_ASIDE))
    if _name(path) in _POINTERS:
        return paths.is_under(git.follow(path), folders)
    return git.is_harmless(git_program, path)


def _set_aside(path: str) -> list[str]:
    if not os.path.lexists(path) or os.path.realpath(parent := os.path.dirname(path)) != parent:
        return []
    if not os.access(parent, os.W_OK):
        os.chmod(parent, stat.S_IMODE(os.stat(parent).st_mode) | stat.S_IWUSR)
    aside = path + SET_ASIDE
    while os.path.lexists(aside):
        aside += SET_ASIDE
    os.rename(path, aside)
    return [path]


def _name(path: str) -> str:
    return os.path.basename(path)
