"""What Claude Code may do at each access level, and with `--allow`."""

import json
import os
import re
from collections.abc import Sequence

from matins.agents import private, text
from matins.agents.allow import admits, reason, refusal
from matins.agents.claude import folders
from matins.agents.contract import Record, Request
from matins.agents.text import as_record, as_text

_READERS = ["Read", "Grep", "Glob", "Skill"]
_TOOLS = {"read": _READERS, "edit": [*_READERS, "Edit", "Write", "NotebookEdit"]}
_MODES = {"read": "default", "edit": "acceptEdits", "full": "bypassPermissions"}


def refuse(access: str, allow: Sequence[str]) -> str | None:
    return refusal(allow)


def arguments(request: Request) -> list[str]:
    args = ["--permission-mode", _MODES[request.access]] if request.access in _MODES else []
    if request.allow:
        args += ["--permission-prompt-tool", "stdio"]
    if restrictions := _project_restrictions(request):
        args += ["--disallowedTools", *restrictions]
    if tools := _TOOLS.get(request.access):
        # The ask rule outranks the user's allow rules and the built-in list of harmless commands, so every
        # command comes to `answer`.
        rules = {
            "allow": _READERS,
            "ask": ["Bash"],
            "deny": [f"Read({_rooted(path)})" for path in (*private.paths(request), "/proc")],
        }
        settings = {
            "permissions": rules,
            "sandbox": {"autoAllowBashIfSandboxed": False},
            "disableSkillShellExecution": True,
        }
        args += ["--settings", text.scratch_file(request, "settings.json", json.dumps(settings))]
        args += ["--tools", ",".join([*tools, "Bash"] if request.allow else tools), "--strict-mcp-config"]
    return args


def answer(named: Sequence[str], ask: Record) -> Record:
    """The reply to Claude Code's question whether a call may go ahead."""
    if ask.get("tool_name") != "Bash":
        return {"behavior": "deny", "message": "Nobody is there to allow this."}
    call = as_record(ask.get("input"))
    if admits(named, as_text(call.get("command"))):
        return {"behavior": "allow", "updatedInput": call}
    return {"behavior": "deny", "message": reason(named)}


def _project_restrictions(request: Request) -> list[str]:
    """An untrusted project's settings are left out, and its rules that restrict must not go with them."""
    if folders.is_trusted(request.cwd, request.env):
        return []
    found = []
    for place in folders.project_places(request.cwd):
        for name in ("settings.json", "settings.local.json"):
            rules = as_record(folders.settings(os.path.join(place, ".claude", name)).get("permissions"))
            # Nobody is there to answer an ask.
            lists = (rules.get(kind) for kind in ("deny", "ask"))
            found += [as_text(rule) for each in lists if isinstance(each, list) for rule in each]
    # What is no rule could pass for a flag.
    return [rule for rule in dict.fromkeys(found) if re.fullmatch(r"[A-Za-z*][\w*-]*(\([^\0]*\))?", rule)]


def _rooted(path: str) -> str:
    """As a rule spells an absolute path. On Windows that is //c/Users."""
    drive, rest = os.path.splitdrive(path)
    posix = (f"/{drive[0].lower()}" if drive else "") + rest.replace(os.sep, "/")
    return "/" + re.sub(r"[\[\]*?\\]", r"\\\g<0>", posix) + ("/**" if os.path.isdir(path) else "")
