"""What Claude Code may do at each access level, and with `--allow`."""

import json
from collections.abc import Sequence

from matins.agents import text
from matins.agents.allow import admits, reason, refusal
from matins.agents.contract import (
    Record,
    Request,
)
from matins.agents.text import as_record, as_text

_READERS = ["Read", "Grep", "Glob"]
_TOOLS = {"read": _READERS, "edit": [*_READERS, "Edit", "Write", "NotebookEdit"]}
_MODES = {"read": "default", "edit": "acceptEdits", "full": "bypassPermissions"}


def refuse(access: str, allow: Sequence[str]) -> str | None:
    return refusal(allow)


def arguments(request: Request) -> list[str]:
    args = ["--permission-mode", _MODES[request.access]] if request.access in _MODES else []
    if request.allow:
        args += ["--permission-prompt-tool", "stdio"]
    if tools := _TOOLS.get(request.access):
        # The ask rule outranks the user's allow rules and the built-in list of harmless commands, so every
        # command comes to `answer`.
        rules = {"allow": _READERS, "ask": ["Bash"]}
        settings = {"permissions": rules, "sandbox": {"autoAllowBashIfSandboxed": False}}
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
