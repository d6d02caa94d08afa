"""The user's Codex sessions. The writer of an open one locks a file, and reads a queue of messages."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any
lazy import shutil

from matins.agents import session_files
from matins.agents.codex import folders
from matins.agents.contract import Caller, Found, Presence
from matins.agents.text import as_name, as_record, as_text, ask
from matins.errors import Failure
from matins.locks import is_held

_BEGUN = b'"type":"task_started"'
# An interrupted turn has no such mark, and rightly: Codex then leaves its queue alone until the next turn.
_ENDED = b'"type":"task_complete"'
# `codex queue` takes its message as an argument only, and Linux allows one 128 KiB.
_MOST_BYTES = 120_000


def by_id(session: str, cwd: str, env: Mapping[str, str]) -> Found | None:
    return session_files.by_id(session, _paths(session, env), _identify)


def newest_first(cwd: str, env: Mapping[str, str]) -> Iterator[Found]:
    return session_files.newest_first(cwd, _paths("*", env), _identify)


def _paths(session: str, env: Mapping[str, str]) -> Iterator[str]:
    return session_files.matching(
        folders.folder(env), "sessions", "*", "*", "*", f"rollout-*-{session}.jsonl"
    )


def _identify(path: str) -> tuple[str, str | None]:
    head = as_record(session_files.head(path).get("payload"))
    is_users = "subagent" not in as_record(head.get("source"))
    return as_text(head.get("id")) if is_users else "", as_text(head.get("cwd"))


def presence(session: str, session_file: str | None, env: Mapping[str, str]) -> Presence:
    """Codex's background server keeps the lock for about a minute after the terminal has closed."""
    if not is_held(os.path.join(folders.folder(env), "thread-writer-locks", f"{session}.lock")):
        return "closed"
    if sys.platform == "win32":
        # There the argument would pass through a batch file, and be read as a command line.
        return "unreachable"
    latest = session_files.last(session_file or _file(session, env), _BEGUN, _ENDED)
    return "busy" if latest.startswith(_BEGUN) else "idle"


def send(session: str, text: str, env: Mapping[str, str]) -> bool:
    """False if nothing was sent."""
    path, program = _file(session, env), shutil.which("codex", path=env.get("PATH"))
    if not (path and program):
        return False
    if len(text.encode()) > _MOST_BYTES:
        raise Failure("an open Codex session takes at most 120 kB; put the bulk of the prompt in a file")
    offset = os.path.getsize(path)
    # It may start Codex's background server, which must not pass for a part of this run.
    outside = {name: value for name, value in env.items() if name not in ("MATINS_RUN_ID", "MATINS_JOB")}
    code, said = ask([program, "queue", f"--thread={session}", f"--message={text}"], outside)
    if code != 0:
        raise Failure(f"codex queue failed: {said.strip()[-300:] or 'it did not end'}")
    if not session_files.comes(path, offset, text):
        raise Failure(
            f"the message is in Codex's queue, and was not taken up in {session_files.TAKE_UP_SECONDS} s"
        )
    return True


def _file(session: str, env: Mapping[str, str]) -> str | None:
    return folders.find(session, os.path.join(folders.folder(env), "sessions"))


def caller(meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Caller:
    return as_name(meta.get("threadId")), as_name(as_record(meta.get("x-codex-turn-metadata")).get("model"))
