"""Where Codex keeps its settings and sessions."""

import os
from collections.abc import Mapping
lazy import tomllib

from matins.agents import text
from matins.errors import Failure, quote
lazy from matins.agents.contract import Record


def folder(env: Mapping[str, str]) -> str:
    return env.get("CODEX_HOME") or os.path.join(text.home(env), ".codex")


def settings(folder: str) -> Record:
    path = os.path.join(folder, "config.toml")
    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomllib.loads(file.read())
    except OSError:
        return {}
    except ValueError as error:
        raise Failure(f"cannot read Codex's settings in {quote(path)}: {error}") from None


def find(session: str, folder: str, depth: int = 3) -> str | None:
    """Sessions are filed by year, month and day. The newest are looked at first."""
    for name in sorted(os.listdir(folder), reverse=True) if os.path.isdir(folder) else ():
        path = os.path.join(folder, name)
        if depth and (found := find(session, path, depth - 1)):
            return found
        if name[len("rollout-2000-01-01T00-00-00-") :] == f"{session}.jsonl":
            return path
    return None
