"""The user's Copilot sessions: finding one, and whether it is open."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from matins.agents import session_files
from matins.agents.contract import Caller, Found, Presence
from matins.agents.copilot import folders
from matins.agents.text import as_name, as_record, as_text
from matins.locks import is_held


def by_id(session: str, cwd: str, env: Mapping[str, str]) -> Found | None:
    return session_files.by_id(session, _paths(session, env), _identify)


def newest_first(cwd: str, env: Mapping[str, str]) -> Iterator[Found]:
    return session_files.newest_first(cwd, _paths("*", env), _identify)


def _paths(session: str, env: Mapping[str, str]) -> Iterator[str]:
    return session_files.matching(folders.folder(env), "session-state", session, "events.jsonl")


def _identify(path: str) -> tuple[str, str | None]:
    data = as_record(session_files.head(path).get("data"))
    return as_text(data.get("sessionId")), as_text(as_record(data.get("context")).get("cwd"))


def presence(session: str, session_file: str | None, env: Mapping[str, str]) -> Presence:
    # Each process that has the session locks a file of its own (1.0.102).
    folder = os.path.dirname(folders.events_file(session, env))
    names = os.listdir(folder) if os.path.isdir(folder) else ()
    is_open = any(name.startswith("inuse.") and is_held(os.path.join(folder, name)) for name in names)
    return "unreachable" if is_open else "closed"


def send(session: str, text: str, env: Mapping[str, str]) -> bool:
    return False


def caller(meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Caller:
    session = as_name(env.get("COPILOT_AGENT_SESSION_ID"))
    if not (session and with_model):
        return session, None
    file = partial(folders.events_file, session, env)
    return session, session_files.last_model(
        file, b'"type":"session.start"', b'"selectedModel":"', b'"newModel":"'
    )
