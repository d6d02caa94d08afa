"""What Pi may do at each access level, and with `--allow`."""

import json
import os
from collections.abc import Sequence

from matins.agents import text
from matins.agents.allow import expression, reason, refusal
from matins.agents.contract import Record, Request
lazy from matins.agents import private

_TOOLS = {"read": ["read", "grep", "find", "ls"], "edit": ["read", "grep", "find", "ls", "edit", "write"]}
_EXTENSION = os.path.join(os.path.dirname(__file__), "private.js")
BUILT_IN = (*_TOOLS["edit"], "bash", "powershell")


def refuse(access: str, allow: Sequence[str]) -> str | None:
    return refusal(allow)


def covers(tools: Sequence[str], access: str) -> bool:
    """Can a session with these tools do all that a run with that access can?"""
    if "bash" in tools or "powershell" in tools:
        return True
    return "read" in tools and (access == "read" or (access == "edit" and "write" in tools))


def extension_settings(request: Request) -> Record:
    """The limits that run.js enforces."""
    return {
        "tools": _tools(request),
        "allow": {"expression": expression(request.allow), "reason": reason(request.allow)},
    }


def arguments(request: Request) -> list[str]:
    if tools := _tools(request):
        text.scratch_file(request, "private.json", json.dumps([*private.paths(request), "/proc"]))
        return ["--tools", ",".join(tools), "--no-mcp", "--extension", _EXTENSION]
    return ["--tools", "+read,+bash,+edit,+write"] if request.access == "full" else []


def _tools(request: Request) -> list[str] | None:
    tools = _TOOLS.get(request.access)
    return [*tools, "bash"] if tools and request.allow else tools
