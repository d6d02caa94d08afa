"""Keeps a command from writing what would run outside later, unasked.

What is known beforehand is read-only inside. What cannot be made so (a new repository, a link, a name that a
stand-in would get in the way of) is looked at when the command has ended, and renamed.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress

from matins.agents import needs
from matins.sandbox import git, paths, placeholders

SET_ASIDE = ".from-sandbox"

_EDITORS = (".vscode", ".idea")
_HOOK_MANAGERS = (".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml")
# These matter when --write names a folder that holds one, or when one is a link into the job's folder.
_IN_HOME = (
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshenv .zshrc .zprofile .zlogin "
    ".gitconfig .ssh .npmrc .vimrc .tmux.conf Library/LaunchAgents .local/share/systemd .local/share/applications"
)
_IN_CONFIG = "git fish zsh nvim systemd autostart environment.d pip uv go"
_IN_SYSTEM = ("/etc", "/var/spool/cron", "/var/at")
_REPOSITORY_DEPTH = 2


def in_home(home: str, env: Mapping[str, str]) -> list[str]:
    config = paths.config_home(home, env)
    own = [os.path.join(home, name) for name in _IN_HOME.split()]
    own += [os.path.join(config, name) for name in _IN_CONFIG.split()]
    return [*own, *needs.every_users_folder(env), *_IN_SYSTEM]


def in_project(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in (*needs.every_project_setting(), *_EDITORS)]


def of_hook_managers(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in _HOOK_MANAGERS]


def in_repositories(folder: str, depth: int = _REPOSITORY_DEPTH) -> Iterator[str]:
    """Of the repository in the folder, and of those near its top."""
    mark = os.path.join(folder, ".git")
    if os.path.isdir(mark):
        yield from in_git_folder(os.path.realpath(mark))
    if os.path.isfile(mark) or os.path.islink(mark):
        yield mark
    if depth:
        with suppress(OSError), os.scandir(folder) as entries:
            inner = [each for each in entries if each.is_dir(follow_symlinks=False)]
            for each in inner:
                if each.name not in (".git", "node_modules"):
                    yield from in_repositories(each.path, depth - 1)


def in_git_folder(folder: str) -> Iterator[str]:
    if os.path.exists(os.path.join(folder, "HEAD")):
        yield from (os.path.join(folder, name) for name in git.RUNNABLE)
        yield from filter(os.path.islink, paths.names_in(os.path.join(folder, "hooks")))
        inner = [
            path for name in ("modules", "worktrees") for path in paths.names_in(os.path.join(folder, name))
        ]
    else:
        inner = paths.names_in(folder)  # A submodule's name may have slashes.
    for path in inner:
        if os.path.isdir(path) and not os.path.islink(path):
            yield from in_git_folder(path)


class Protection:
    """Of some paths within the writable folders, for the time of one command."""

    def __init__(self, protected: Iterable[str], writable: Sequence[str], held: ExitStack) -> None:
        named = dict.fromkeys(protected)
        real = dict.fromkeys(map(os.path.realpath, named))
        inside = [path for path in real if paths.is_under(path, writable) and path not in writable]
        for path in filter(_can_have_stand_in, inside):
            held.enter_context(placeholders.hold(path))
        self.read_only = list(filter(os.path.exists, inside))
        self._absent = [path for path in inside if path not in self.read_only]
        links = (link for path in named for link in paths.links_on_the_way(path).items())
        self._links = {link: target for link, target in links if paths.is_under(link, writable)}

    def set_aside_new(self, folders: Sequence[str], since_ns: int, git_program: str | None) -> list[str]:
        """Once no process of the command is left. Returns the paths that were renamed."""
        moved = []
        for link, target in self._links.items():
            if not os.path.islink(link) or os.readlink(link) != target:
                moved += _set_aside(link)
                with suppress(OSError):
                    os.symlink(target, link)
        # The config of a new worktree or submodule is judged below, by its content.
        for path in self._absent:
            if _name(path) not in git.RUNNABLE:
                moved += _set_aside(path)
        for path in list(_runnable_by_git(folders)):
            if not paths.is_under(path, self.read_only) and _is_new(path, since_ns):
                moved += [] if _is_harmless(path, folders, git_program) else _set_aside(path)
        return moved


def _can_have_stand_in(path: str) -> bool:
    """Not where a glob would find it, or where a program would take an empty folder for a broken file."""
    parent, name = os.path.split(path)
    if _name(parent) == ".git":
        return name in ("hooks", "commondir")
    is_hidden = name.startswith(".") or _name(parent).startswith(".")
    return is_hidden and name not in (*_HOOK_MANAGERS, *needs.NEVER_EMPTY)


def _runnable_by_git(folders: Sequence[str]) -> Iterator[str]:
    for top in folders:
        for folder, inner, files in os.walk(top):
            for path in (os.path.join(folder, name) for name in inner):
                _make_listable(path)
            mark = os.path.join(folder, ".git")
            if ".git" in files or (".git" in inner and os.path.islink(mark)):
                yield mark
            if git.is_git_folder(inner + files):
                for path in (os.path.join(folder, name) for name in git.RUNNABLE):
                    yield from (
                        paths.names_in(path) if os.path.isdir(path) and not os.path.islink(path) else [path]
                    )


def _make_listable(folder: str) -> None:
    """git can use a folder that cannot be listed, and nothing in one that is read-only could be renamed."""
    if not os.access(folder, os.R_OK) and os.access(folder, os.X_OK) and not os.path.islink(folder):
        with suppress(OSError):
            os.chmod(folder, stat.S_IMODE(os.stat(folder).st_mode) | stat.S_IRUSR)


def _is_new(path: str, since_ns: int) -> bool:
    """No program can set a ctime back. Renaming a folder changes its own, and not those of its files."""
    if not os.path.lexists(path):
        return False
    parent = os.path.dirname(path)
    was_moved = _name(parent) == "hooks" and os.lstat(parent).st_ctime_ns >= since_ns
    return was_moved or os.lstat(path).st_ctime_ns >= since_ns


def _is_harmless(path: str, folders: Sequence[str], git_program: str | None) -> bool:
    if os.path.islink(path):
        return False
    if _name(os.path.dirname(path)) == "hooks":
        return path.endswith((".sample", SET_ASIDE))
    if _name(path) in (".git", "commondir"):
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
