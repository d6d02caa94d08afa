"""The user's Gemini sessions: finding one, and whether it is open."""

import glob
import os
from collections.abc import Iterator, Mapping
from typing import Any

from matins.agents import session_files
from matins.agents.contract import Caller, Found, Presence
from matins.agents.gemini import folders
from matins.agents.text import as_record, as_text


def by_id(session: str, cwd: str, env: Mapping[str, str]) -> Found | None:
    return session_files.by_id(session, _paths("*", session, env), _identify)


def newest_first(cwd: str, env: Mapping[str, str]) -> Iterator[Found]:
    projects = as_record(folders.read_json(env, "projects.json").get("projects"))
    project = glob.escape(as_text(projects.get(os.path.normcase(cwd))))
    return session_files.newest_first(cwd, _paths(project, "*", env), _identify)


def _paths(project: str, session: str, env: Mapping[str, str]) -> Iterator[str]:
    return session_files.matching(
        folders.folder(env), "tmp", project, "chats", f"session-*-{session[:8]}.json*"
    )


def _identify(path: str) -> tuple[str, str | None]:
    head = session_files.head(path)
    return as_text(head.get("sessionId")) if head.get("kind") != "subagent" else "", None


def presence(session: str, session_file: str | None, env: Mapping[str, str]) -> Presence:
    return "closed"


def send(session: str, text: str, env: Mapping[str, str]) -> bool:
    return False


def caller(meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Caller:
    return None, None
