"""Where Copilot keeps its settings and sessions."""

import os
from collections.abc import Mapping

from matins.agents import text


def folder(env: Mapping[str, str]) -> str:
    return env.get("COPILOT_HOME") or os.path.join(text.home(env), ".copilot")


def events_file(session: str, env: Mapping[str, str]) -> str:
    return os.path.join(folder(env), "session-state", session, "events.jsonl")
