"""What OpenCode may do at each access level, and with `--allow`."""

import json
import os
from collections.abc import Sequence

from matins.agents import user_settings
from matins.agents.allow import refusal
from matins.agents.contract import Record, Request
from matins.agents.text import as_record
from matins.errors import Failure

# "invalid" is where a call of a missing tool is sent.
_READ = ("read", "glob", "grep", "list", "lsp", "skill", "todowrite", "invalid")
TOOLS = {"read": _READ, "edit": (*_READ, "edit", "write", "apply_patch")}
BUILT_IN = (*TOOLS["edit"], "bash", "task", "webfetch", "websearch")


def refuse(access: str, allow: Sequence[str]) -> str | None:
    return refusal(allow)


def rules(access: str, allowed: dict[str, str]) -> Record:
    """Only denials, besides --allow, so that what the user has denied stays denied."""
    # A hook or a plugin written to one of these would be a shell in the next run.
    settings = ("*.opencode/*", "*opencode.json", "*opencode.jsonc", "*.git/*", "*.git")
    return {
        # "*_*" is every MCP tool, and all paths outside the project.
        **dict.fromkeys(("*_*", "task", "webfetch", "websearch"), "deny"),
        "read": {"*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"},
        "edit": dict.fromkeys(settings, "deny") if access == "edit" else "deny",
        "bash": {"*": "deny"} | allowed,
    }


def project_restrictions(request: Request, left_out: Sequence[str]) -> dict[str, str]:
    """Variables that keep the denials of a project whose settings are left out."""
    names = ("opencode.json", "opencode.jsonc")
    files = [file for path in left_out for file in (path, *(os.path.join(path, name) for name in names))]
    # Under inherit, nobody is there to answer an ask.
    refused = ("deny", "ask") if request.access == "inherit" else ("deny",)
    found: dict[str, dict[str, str]] = {}
    for settings in map(user_settings.settings, filter(os.path.isfile, files)):
        given = settings.get("permission")
        off = {tool: "deny" for tool, is_on in as_record(settings.get("tools")).items() if is_on is False}
        for tool, rule in (off | ({"*": given} if isinstance(given, str) else as_record(given))).items():
            for pattern, action in (as_record(rule) or {"*": rule}).items():
                if action in refused:
                    # A key of its own, so that it comes last and replaces none of the user's.
                    found.setdefault(("edit" if tool == "write" else tool) + "***", {})[pattern] = "deny"
    try:
        own = as_record(json.loads(request.env.get("OPENCODE_PERMISSION") or "{}"))
    except ValueError as error:
        raise Failure(f"OPENCODE_PERMISSION is not plain JSON: {error}") from None
    return {"OPENCODE_PERMISSION": json.dumps(own | found)} if found else {}
