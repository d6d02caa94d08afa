"""The user's Pi sessions: finding one, and whether it is open."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from matins.agents import session_files
from matins.agents.contract import Caller, Found, Presence
from matins.agents.pi import folders
from matins.agents.text import as_text


def by_id(session: str, cwd: str, env: Mapping[str, str]) -> Found | None:
    if os.path.isfile(session):
        found, _ = _identify(path := os.path.abspath(session))
        return (found, path) if found else None
    return session_files.by_id(session, _paths(session, cwd, env), _identify)


def newest_first(cwd: str, env: Mapping[str, str]) -> Iterator[Found]:
    return session_files.newest_first(cwd, _paths("*", cwd, env), _identify)


def _paths(session: str, cwd: str, env: Mapping[str, str]) -> Iterator[str]:
    root = folders.folder(env)
    settings = session_files.read(os.path.join(root, "settings.json"), whole=True)
    if moved := env.get("PI_CODING_AGENT_SESSION_DIR") or as_text(settings.get("sessionDir")):
        yield from session_files.matching(os.path.join(cwd, os.path.expanduser(moved)), f"*_{session}.jsonl")
    yield from session_files.matching(root, "sessions", "*", f"*_{session}.jsonl")


def _identify(path: str) -> tuple[str, str | None]:
    head = session_files.head(path)
    return as_text(head.get("id")) if head.get("type") == "session" else "", as_text(head.get("cwd"))


def presence(session: str, session_file: str | None, env: Mapping[str, str]) -> Presence:
    """Pi leaves no mark. The extension holds the lock of an open session, and delivers to it."""
    return "closed"


def send(session: str, text: str, env: Mapping[str, str]) -> bool:
    return False


def caller(meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Caller:
    return None, None
