"""What Claude Code keeps on disk: its sessions, and the folders that the user trusts."""

import json
import os
from collections.abc import Mapping
lazy import glob

from matins.agents import text
from matins.agents.text import as_record
lazy from matins.agents.contract import Record


def folder(env: Mapping[str, str]) -> str:
    return env.get("CLAUDE_CONFIG_DIR") or os.path.join(text.home(env), ".claude")


def state_file(env: Mapping[str, str]) -> str:
    return os.path.join(env.get("CLAUDE_CONFIG_DIR") or text.home(env), ".claude.json")


def settings(path: str) -> Record:
    """Empty if the file is missing or broken, as it is to Claude Code."""
    try:
        with open(path, "rb") as file:
            return as_record(json.load(file))
    except OSError, ValueError:
        return {}


def session_file(session: str, env: Mapping[str, str]) -> str | None:
    pattern = os.path.join(glob.escape(folder(env)), "projects", "*", glob.escape(session) + ".jsonl")
    return next(glob.iglob(pattern), None)


def is_trusted(cwd: str, env: Mapping[str, str]) -> bool:
    """Trust is recorded for a repository's main checkout, or else the folder. A parent's does not count."""
    projects = as_record(settings(state_file(env)).get("projects"))
    folder = os.path.realpath(cwd)
    keys = (key.replace(os.sep, "/") for key in (folder, _main_checkout(folder)))
    return any(as_record(projects.get(key)).get("hasTrustDialogAccepted") is True for key in keys)


def has_settings(cwd: str, env: Mapping[str, str]) -> bool:
    found = any(os.path.exists(os.path.join(cwd, name)) for name in (".claude", ".mcp.json", "CLAUDE.md"))
    return found and os.path.realpath(cwd) != os.path.realpath(text.home(env))


def project_places(cwd: str) -> list[str]:
    """Where it looks for a project's settings. A worktree lacks the main checkout's settings.local.json."""
    folder = os.path.realpath(cwd)
    return list(dict.fromkeys((folder, _main_checkout(folder))))


def _main_checkout(folder: str) -> str:
    root = next((p for p in text.upwards(folder) if os.path.exists(os.path.join(p, ".git"))), folder)
    mark = os.path.join(root, ".git")
    try:
        private = _follow(mark)
        # Any folder can claim to be a worktree of a trusted repository; a real one is pointed back at.
        is_worktree = _follow(os.path.join(private, "gitdir")) == mark
        owner = os.path.dirname(os.path.dirname(private))
    except OSError, ValueError:
        return root
    return os.path.dirname(owner) if is_worktree and os.path.basename(owner) == ".git" else root


def _follow(pointer: str) -> str:
    with open(pointer, encoding="utf-8") as file:
        target = file.readline(4096).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(os.path.dirname(pointer), target))
