"""Where Pi keeps its settings and sessions."""

import json
import os
from collections.abc import Mapping
lazy import glob

from matins.agents import text
from matins.agents.text import as_record
lazy from matins.agents.contract import Record


def folder(env: Mapping[str, str]) -> str:
    return env.get("PI_CODING_AGENT_DIR") or os.path.join(text.home(env), ".pi", "agent")


def of_users_sessions(env: Mapping[str, str]) -> list[str]:
    folders = glob.glob(os.path.join(glob.escape(folder(env)), "sessions", "*"))
    return [*filter(None, [env.get("PI_CODING_AGENT_SESSION_DIR")]), *folders]


def find(session: str, *folders: str) -> str | None:
    for place in filter(os.path.isdir, folders):
        for name in os.listdir(place):
            if name.partition("_")[2] == f"{session}.jsonl":
                return os.path.join(place, name)
    return None


def header(path: str) -> Record:
    try:
        with open(path, "rb") as file:
            return as_record(json.loads(file.readline(65536)))
    except OSError, ValueError:
        return {}


def of_user() -> str:
    """The folder as this shell names it."""
    return os.path.abspath(os.path.expanduser(folder(os.environ)))
