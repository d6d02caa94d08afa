"""The user's OpenCode sessions: finding one, and whether it is open."""

from collections.abc import Iterator, Mapping
from typing import Any
lazy import sqlite3
lazy from contextlib import closing
lazy from pathlib import Path

from matins.agents import session_files
from matins.agents.contract import Caller, Found, Presence
from matins.agents.opencode import folders


def by_id(session: str, cwd: str, env: Mapping[str, str]) -> Found | None:
    return next(_query(env, "id = ?", session), None) if session_files.is_id(session) else None


def newest_first(cwd: str, env: Mapping[str, str]) -> Iterator[Found]:
    return _query(env, "directory = ?", cwd)


def _query(env: Mapping[str, str], where: str, value: str) -> Iterator[Found]:
    path = Path(folders.users_database(env)).absolute()
    query = f"SELECT id FROM session WHERE {where} AND parent_id IS NULL ORDER BY time_updated DESC"
    try:
        with closing(sqlite3.connect(path.as_uri() + "?mode=ro", uri=True)) as database:
            rows = database.execute(query, (value,)).fetchall()
    except sqlite3.Error:
        return
    yield from ((row[0], None) for row in rows)


def presence(session: str, session_file: str | None, env: Mapping[str, str]) -> Presence:
    return "closed"


def send(session: str, text: str, env: Mapping[str, str]) -> bool:
    return False


def caller(meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Caller:
    return None, None
