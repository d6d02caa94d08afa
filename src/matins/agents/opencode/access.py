"""What OpenCode may do at each access level, and with `--allow`."""

from collections.abc import Sequence

from matins.agents.allow import refusal
from matins.agents.contract import (
    Record,
)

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
