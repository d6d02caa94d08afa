"""Agents that run and do not say which session they have."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress

import psutil

from matins.agents import text

STARTING_SECONDS = 15
"""How long a new process may yet load the extension and take its session's lock."""


def ages(agent: str, env: Mapping[str, str], folder: str | None) -> list[float]:
    """In seconds, of the user's processes of that agent that are neither a run's nor have the extension."""
    found = []
    for process in psutil.process_iter():
        # Another user's process cannot be read, and cannot have this user's session either.
        with suppress(psutil.Error):
            if _is(agent, process.cmdline()) and _may_have_session(process, env, folder):
                found.append(time.time() - process.create_time())
    return found


def _is(agent: str, command: list[str]) -> bool:
    program = command[:1]
    if program and re.match("node|bun", os.path.basename(program[0])):
        program = [word for word in command[1:] if not word.startswith("-")][:1]
    name = rf"(^|[/\\])\.?{agent}(\.\w+)?$|[/\\]{agent}-(cli|coding-agent)[/\\]"
    return any(re.search(name, word.strip()) for word in program)


def _may_have_session(process: psutil.Process, env: Mapping[str, str], folder: str | None) -> bool:
    theirs = process.environ()
    if "MATINS_RUN_ID" in theirs or os.path.realpath(text.home(theirs)) != os.path.realpath(text.home(env)):
        return False
    if folder and os.path.realpath(process.cwd()) != os.path.realpath(folder):
        return False
    return not any(map(_is_bridge, process.children()))


def _is_bridge(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return "matins.pi" in process.cmdline()
    return False
