"""What is in OpenCode's own database, and which projects it may load (as seen in 1.19.5)."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
lazy import sqlite3
lazy from contextlib import closing
lazy from pathlib import Path

from matins.agents import text
from matins.agents.contract import Request
from matins.errors import Failure, quote

TITLE = "Scheduled run (matins)"


def data_folder(env: Mapping[str, str]) -> str:
    base = env.get("XDG_DATA_HOME") or os.path.join(text.home(env), ".local", "share")
    return os.path.join(base, "opencode")


def users_database(env: Mapping[str, str]) -> str:
    return os.path.join(data_folder(env), env.get("OPENCODE_DB") or "opencode.db")


def _has_row(database: str, query: str, *values: str) -> bool:
    try:
        with closing(
            sqlite3.connect(Path(database).absolute().as_uri() + "?mode=ro", uri=True)
        ) as connection:
            return connection.execute(query, values).fetchone() is not None
    except sqlite3.Error:
        return False


def has_account(env: Mapping[str, str]) -> bool:
    """Most logins are in auth.json, but some are in the database."""
    return any(_has_row(users_database(env), f"SELECT 1 FROM {each}") for each in ("account", "credential"))


def database(request: Request) -> str | None:
    """The job's database for this start, or None for the user's."""
    if not request.session:
        # On Windows no single command could open such a session again.
        if sys.platform == "win32" or has_account(request.env):
            return None
        return os.path.join(request.sessions, f"{os.urandom(8).hex()}.db")
    for path in _databases(request):
        if _has_row(path, "SELECT 1 FROM session WHERE id = ?", request.session):
            return None if path == users_database(request.env) else path
    raise Failure(f"OpenCode's session {quote(request.session)} is gone")


def _databases(request: Request) -> Iterator[str]:
    yield from filter(None, [request.session_file, users_database(request.env)])
    for name in os.listdir(request.sessions) if os.path.isdir(request.sessions) else ():
        if name.endswith(".db"):
            yield os.path.join(request.sessions, name)


def untrusted_settings(request: Request) -> list[str]:
    """The project's settings, unless the user has worked in it with OpenCode, which never asks for trust.

    Raises `Failure` if they hold plugins, which OpenCode runs even when told to leave the project out.
    """
    places = _up_to_root(os.path.realpath(request.cwd))
    home = os.path.realpath(text.home(request.env))
    names = ("opencode.json", "opencode.jsonc", ".opencode")
    paths = [os.path.join(place, name) for place in places if place != home for name in names]
    found = [path for path in paths if os.path.exists(path)]
    if not found or _was_opened(request.env, places):
        return []
    if plugin := next(filter(None, map(_plugin_in, found)), None):
        raise Failure(
            f"OpenCode would run the plugins in {quote(plugin)}, and you have not used OpenCode in this"
            f" project; if you trust it, start opencode in {quote(request.cwd)} and send one message"
        )
    return found


def instruction_files(request: Request) -> list[str]:
    """Plain words from the project, which OpenCode leaves out along with its settings."""
    places = _up_to_root(os.path.realpath(request.cwd))
    for name in ("AGENTS.md", "CLAUDE.md"):
        if found := list(filter(os.path.isfile, (os.path.join(place, name) for place in places))):
            return found
    return []


def _up_to_root(place: str) -> list[str]:
    places = [place]
    while not os.path.exists(os.path.join(place, ".git")) and place != (place := os.path.dirname(place)):
        places.append(place)
    return places


def _was_opened(env: Mapping[str, str], places: list[str]) -> bool:
    git = os.path.join(places[-1], ".git")
    query = "SELECT 1 FROM session WHERE parent_id IS NULL AND title != ? AND "
    if not os.path.exists(git):
        return _has_row(users_database(env), query + "directory = ?", TITLE, places[0])
    # A worktree is trusted along with its repository.
    linked = re.match(r"gitdir: (.+)/\.git/worktrees/", _read(git))
    root = os.path.realpath(os.path.join(places[-1], linked[1])) if linked else places[-1]
    query += "(directory IN (?, ?) OR project_id IN (SELECT id FROM project WHERE worktree = ?))"
    return _has_row(users_database(env), query, TITLE, places[0], root, root)


def _plugin_in(path: str) -> str | None:
    if not os.path.isdir(path):
        # An escape could spell the key another way.
        return path if re.search(r'"plugins?"|\\u00[4-7]', _read(path)) else None
    for name in ("plugin", "plugins"):
        if os.path.exists(inner := os.path.join(path, name)):
            return inner
    files = filter(os.path.isfile, (os.path.join(path, name) for name in ("opencode.json", "opencode.jsonc")))
    return next(filter(None, map(_plugin_in, files)), None)


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
