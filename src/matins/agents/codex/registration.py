"""What `matins setup` changes in Codex's settings."""

import json
import os
import re
from collections.abc import Sequence

from matins.agents import logins, mcp_entry, user_settings
from matins.agents.offer import Done, Offer
from matins.errors import Failure


def register(offer: Offer) -> Done:
    names = variables(offer.own_variables, offer.job_variables)
    entry = mcp_entry.usual(offer.server) | {"env_vars": names}
    return mcp_entry.register(_place(), entry, after_adding=lambda: _forward(names))


def remove() -> Done:
    return mcp_entry.remove(_place())


def variables(own: Sequence[str], of_jobs: Sequence[str]) -> list[str]:
    return [*own, *of_jobs, *logins.names("codex", os.environ)]


def _place() -> mcp_entry.Place:
    file = os.path.join(user_settings.folder("CODEX_HOME", ".codex"), "config.toml")
    return mcp_entry.Place("codex", [file], "mcp_servers", add_flags=(), remove_flags=())


def _forward(names: list[str]) -> None:
    """Codex gives a server only a few variables and those in `env_vars`, for which `mcp add` has no flag."""
    [path] = _place().files
    header = rf"(?m)^\[mcp_servers\.{mcp_entry.NAME}\](\r?\n)"
    text, count = re.subn(header, rf"\g<0>env_vars = {json.dumps(names)}\1", user_settings.read(path))
    if count != 1:
        raise Failure(f'add env_vars = {json.dumps(names)} to the server "{mcp_entry.NAME}" in {path}')
    user_settings.rewrite(path, text)
