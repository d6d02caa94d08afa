"""The user's Claude Code sessions. An open one has a record by process id, and an inbox socket."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any
lazy import socket

lazy import psutil

from matins.agents import session_files
from matins.agents.claude import folders
from matins.agents.contract import Caller, Found, Presence, Record
from matins.agents.text import as_count, as_name, as_text
from matins.errors import Failure


def by_id(session: str, cwd: str, env: Mapping[str, str]) -> Found | None:
    return session_files.by_id(session, _paths("*", session, env), _identify)


def newest_first(cwd: str, env: Mapping[str, str]) -> Iterator[Found]:
    # Claude Code cuts a longer name here, and adds a hash.
    name = re.sub("[^A-Za-z0-9]", "-", cwd)
    project = name if len(name) <= 200 else name[:200] + "*"
    return session_files.newest_first(cwd, _paths(project, "*", env), _identify)


def _paths(project: str, session: str, env: Mapping[str, str]) -> Iterator[str]:
    return session_files.matching(folders.folder(env), "projects", project, f"{session}.jsonl")


def _identify(path: str) -> tuple[str, str | None]:
    return os.path.basename(path).removesuffix(".jsonl"), None


def presence(session: str, session_file: str | None, env: Mapping[str, str]) -> Presence:
    record = _record(session, env)
    if not record:
        return "closed"
    path = folders.session_file(session, env)
    if sys.platform == "win32" or not (path and record.get("messagingSocketPath")):
        return "unreachable"
    if not _accepts(record, path, env):
        return "unreachable"
    return "idle" if record.get("status") == "idle" else "busy"


def send(session: str, text: str, env: Mapping[str, str]) -> bool:
    """False if nothing was sent."""
    path, inbox = folders.session_file(session, env), _record(session, env).get("messagingSocketPath")
    if sys.platform == "win32" or not path:
        return False
    offset = os.path.getsize(path)
    message = {"type": "user", "session_id": session, "message": {"role": "user", "content": text}}
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(5)
            connection.connect(as_text(inbox))
            connection.sendall(json.dumps(message).encode() + b"\n")
    except OSError:
        return False
    # The socket gives no answer. A held message can still be approved, so it is not sent twice.
    if not session_files.comes(path, offset, text):
        raise Failure(
            f"the open Claude Code session did not take up the message in {session_files.TAKE_UP_SECONDS} s; "
            'it may hold it for your approval, which "crossSessionInbound": "accept" in its settings ends'
        )
    return True


def _record(session: str, env: Mapping[str, str]) -> Record:
    folder = os.path.join(folders.folder(env), "sessions")
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        record = session_files.read(os.path.join(folder, name), whole=True) if name.endswith(".json") else {}
        if record.get("sessionId") == session and _lives(record):
            return record
    return {}


def _lives(record: Record) -> bool:
    """A killed Claude Code leaves its record, and a later process may get its id."""
    try:
        process = psutil.Process(as_count(record.get("pid")))
        is_older = process.create_time() * 1000 < as_count(record.get("startedAt")) + 5000
        is_same = is_older or "claude" in process.name()
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _accepts(record: Record, path: str, env: Mapping[str, str]) -> bool:
    project = os.path.join(as_text(record.get("cwd")), ".claude")
    places = (
        os.path.join(project, "settings.local.json"),
        os.path.join(project, "settings.json"),
        os.path.join(folders.folder(env), "settings.json"),
    )
    chosen = [
        value
        for place in places
        if (value := session_files.read(place, whole=True).get("crossSessionInbound"))
    ]
    if chosen:
        return all(value == "accept" for value in chosen)
    # A session that asks for no permissions holds messages from outside.
    mark = b'"permissionMode":"'
    return not session_files.last(path, mark).startswith(mark + b"bypassPermissions")


def caller(meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Caller:
    # The variable is stale after /clear and /resume; Claude Code 2.1's note of its process is not.
    note = session_files.read(
        os.path.join(folders.folder(env), "sessions", f"{os.getppid()}.json"), whole=True
    )
    session = as_name(note.get("sessionId")) or as_name(env.get("CLAUDE_CODE_SESSION_ID"))
    if not (session and with_model):
        return session, None
    file = partial(folders.session_file, session, env)
    return session, session_files.last_model(
        file, b'"type":"assistant"', b'"requestedModel":"', b'"identity":{"modelId":"'
    )
