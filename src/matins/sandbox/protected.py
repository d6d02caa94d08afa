"""The paths that would run outside the sandbox later, unasked."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from matins.agents import needs
from matins.model.agent import NAMES
from matins.sandbox import git, paths

_EDITORS = (".vscode", ".idea")
HOOK_MANAGERS = (".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml")
# These matter when --write names a folder that holds one, or when one is a link into the job's folder.
_IN_HOME = (
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshenv .zshrc .zprofile .zlogin "
    ".gitconfig .ssh .npmrc .vimrc .tmux.conf Library/LaunchAgents .local/share/systemd .local/share/applications"
)
_IN_CONFIG = "git fish zsh nvim systemd autostart environment.d pip uv go"
_IN_SYSTEM = ("/etc", "/var/spool/cron", "/var/at")
# With the agents, these are what matins itself looks for on a job's PATH.
_PROGRAMS = ("git", "gh", "ssh", "gpg", "node", "sh", "systemd-inhibit", "caffeinate")
_REPOSITORY_DEPTH = 3


def in_home(home: str, env: Mapping[str, str]) -> list[str]:
    config = paths.config_home(home, env)
    own = [os.path.join(home, name) for name in _IN_HOME.split()]
    own += [os.path.join(config, name) for name in _IN_CONFIG.split()]
    return [*own, *needs.every_users_folder(env), *_IN_SYSTEM]


def in_project(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in (*needs.every_project_setting(), *_EDITORS)]


def on_path(env: Mapping[str, str], folder: str) -> Iterator[str]:
    """A project's own programs, as in .venv/bin, must stay open to installers."""
    for each in paths.search_path(env):
        if paths.passes_through(each, [folder]):
            yield from (os.path.join(each, name) for name in (*NAMES, *_PROGRAMS))
        else:
            yield each


def of_hook_managers(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in HOOK_MANAGERS]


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
