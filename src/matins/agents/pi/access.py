"""What Pi may do at each access level, and with `--allow`."""

from collections.abc import Sequence

from matins.agents.allow import expression, reason, refusal
from matins.agents.contract import (
    Record,
    Request,
)

_TOOLS = {"read": ["read", "grep", "find", "ls"], "edit": ["read", "grep", "find", "ls", "edit", "write"]}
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
        return ["--tools", ",".join(tools), "--no-mcp"]
    return ["--tools", "+read,+bash,+edit,+write"] if request.access == "full" else []


def _tools(request: Request) -> list[str] | None:
    tools = _TOOLS.get(request.access)
    return [*tools, "bash"] if tools and request.allow else tools
