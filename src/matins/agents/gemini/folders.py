"""Where Gemini keeps its settings and sessions."""

import json
import os
import re
from collections.abc import Mapping

from matins.agents import text
from matins.agents.text import as_record, as_text
lazy from matins.agents.contract import Record, Request


def folder(env: Mapping[str, str]) -> str:
    return os.path.join(env.get("GEMINI_CLI_HOME") or text.home(env), ".gemini")


def read_json(env: Mapping[str, str], name: str) -> Record:
    """One of the user's files, which may have comments."""
    try:
        with open(os.path.join(folder(env), name), encoding="utf-8-sig") as file:
            pattern = r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/'
            return as_record(json.loads(re.sub(pattern, r"\1", file.read(), flags=re.S)))
    except OSError, ValueError:
        return {}


def chats(request: Request) -> str | None:
    """Where Gemini keeps the sessions of the job's folder, once it has run there."""
    projects = as_record(read_json(request.env, "projects.json").get("projects"))
    name = as_text(projects.get(os.path.normcase(os.path.realpath(request.cwd))))
    return os.path.join(folder(request.env), "tmp", name, "chats") if name else None


def find(session: str, *folders: str | None) -> str | None:
    for folder in folders:
        for name in os.listdir(folder) if folder and os.path.isdir(folder) else ():
            if name.endswith((f"-{session[:8]}.jsonl", f"-{session[:8]}.json")):
                return os.path.join(folder or "", name)
    return None
