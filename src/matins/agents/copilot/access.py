"""What Copilot may do at each access level, and with `--allow`."""

from collections.abc import Sequence

from matins.agents import private
from matins.agents.contract import Launch, Request

# The names differ by model. A list of what is there, unlike a denial, also leaves out MCP tools and subagents.
_READ = ("view", "glob", "grep", "rg", "skill")
_TOOLS = {"read": _READ, "edit": (*_READ, "create", "edit", "apply_patch")}
BUILT_IN = (*_TOOLS["edit"], "bash", "powershell", "task", "web_fetch")
# A hook or a server written to one of these would be a shell in the next run.
_SETTINGS = (
    ".git .git/** .github/hooks/** .github/copilot/** .github/extensions/** .github/mcp.json .github/lsp.json "
    ".mcp.json .vscode/mcp.json .claude/settings.json .claude/settings.local.json"
)


def refuse(access: str, allow: Sequence[str]) -> str | None:
    if allow:
        return (
            "once Copilot has a shell it also runs every command that was ever approved in that folder, so it"
            " cannot be held to a list; leave out --allow, or approve the command in Copilot and use inherit"
        )
    return None


def apply(request: Request, launch: Launch) -> None:
    if tools := _TOOLS.get(request.access):
        # It reads nothing outside the folder. A search from above a denied path would go through it.
        hidden = private.inside(request, request.cwd)
        tools = tuple(tool for tool in tools if not (hidden and tool in ("grep", "rg")))
        launch.args += [f"--available-tools={','.join(tools)}", "--deny-tool=shell", "--disallow-temp-dir"]
        for path in hidden:
            launch.args += [
                f"--deny-tool={kind}({path}{below})" for kind in ("read", "write") for below in ("", "/**")
            ]
        launch.env["COPILOT_ALLOW_ALL"] = "false"
    launch.args += {
        "read": ["--deny-tool=write"],
        "edit": [
            "--allow-tool=write",
            *(f"--deny-tool=write({path})" for path in _SETTINGS.split()),
        ],
        # Unlike COPILOT_ALLOW_ALL, the flag does not trust the folder's hooks.
        "full": ["--allow-all"],
    }.get(request.access, [])
