"""What an agent with read or edit access is kept from reading: matins' store, and the usual places of keys."""

import os
from collections.abc import Iterator

from matins import agents
from matins.agents import logins, text
from matins.agents.contract import Request

_IN_HOME = (
    ".ssh .aws .gnupg .azure .kube .docker/config.json .config/gcloud .config/gh .netrc .git-credentials "
    ".npmrc .pypirc"
)


def paths(request: Request) -> list[str]:
    """Those that exist, by their real names. One that holds the job's own folder is left out."""
    env, cwd = request.env, os.path.realpath(request.cwd)
    found = [os.path.join(text.home(env), *name.split("/")) for name in _IN_HOME.split()]
    found += [path for agent in logins.AGENTS for path in agents.login(agent).files(env)]
    if state := env.get("MATINS_HOME"):
        # A worker's store is two folders below its owner's.
        above = os.path.dirname(state)
        found += _around(
            os.path.realpath(os.path.dirname(above) if os.path.basename(above) == "worker" else state), cwd
        )
    real = dict.fromkeys(map(os.path.realpath, found))
    return [path for path in real if os.path.exists(path) and not is_under(cwd, path)]


def inside(request: Request, folder: str) -> list[str]:
    """For an agent that reads nothing outside that folder anyway. They are relative to it."""
    root = os.path.realpath(folder)
    return [
        os.path.relpath(path, root).replace(os.sep, "/") for path in paths(request) if is_under(path, root)
    ]


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def _around(folder: str, cwd: str) -> Iterator[str]:
    """The folder, or all of it but the worktrees, if the job works in one of those."""
    if not is_under(cwd, folder):
        yield folder
    elif folder != cwd and os.path.basename(folder) != "worktrees":
        for name in os.listdir(folder):
            yield from _around(os.path.join(folder, name), cwd)
