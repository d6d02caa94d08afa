"""What Codex may do at each access level, and with `--allow`."""

import json
import os
from collections.abc import Sequence

from matins.agents import private, text
from matins.agents.codex import folders
from matins.agents.contract import Launch, Request
from matins.agents.text import as_record, as_text

_SANDBOXES = {"read": "read-only", "edit": "workspace-write", "full": "danger-full-access"}
# All that reaches past the sandbox: saved approvals, connectors, and the user's widenings of it.
_CONFINED = (
    *("--ignore-rules", "--disable", "apps", "--disable", "plugins", "-c", "web_search='disabled'"),
    *("-c", "sandbox_workspace_write={network_access=false,writable_roots=[]}"),
    *("-c", "sandbox_workspace_write.exclude_slash_tmp=true"),
    *("-c", "sandbox_workspace_write.exclude_tmpdir_env_var=true"),
)


def refuse(access: str, allow: Sequence[str]) -> str | None:
    if allow:
        return "Codex confines every command to its sandbox, and cannot admit some by name; leave out --allow"
    return None


def arguments(request: Request, launch: Launch) -> list[str]:
    sandbox = _SANDBOXES.get(request.access)
    if sandbox is None and not request.carry.get("sandboxed"):
        return []
    launch.report.carry = {"sandboxed": True}
    if sandbox is None:
        # A session keeps its last sandbox, so one that ran with --access must be set back to the user's.
        return [
            "--sandbox",
            as_text(folders.settings(folders.folder(request.env)).get("sandbox_mode")) or "read-only",
        ]
    args = ["-c", "approval_policy='never'"]
    if request.access == "full":
        return ["--sandbox", sandbox, *args]
    return [*_permissions(request), *args, *_CONFINED, "-c", _servers_off(request)]


def _permissions(request: Request) -> list[str]:
    """Unlike --sandbox, a permission profile can keep paths from being read."""
    rules = dict.fromkeys(private.paths(request), "deny")
    if request.access == "edit":
        rules |= {":tmpdir": "read", ":slash_tmp": "read"}
    listed = ",".join(f'{json.dumps(path, ensure_ascii=False)}="{rule}"' for path, rule in rules.items())
    base = ":workspace" if request.access == "edit" else ":read-only"
    return [
        "-c",
        "default_permissions='matins'",
        "-c",
        f"permissions.matins={{extends='{base}',filesystem={{{listed}}}}}",
    ]


def _servers_off(request: Request) -> str:
    """MCP servers run outside the sandbox, and can be switched off only by name."""
    projects = [os.path.join(folder, ".codex") for folder in text.upwards(os.path.realpath(request.cwd))]
    entries: dict[str, str] = {}
    for folder in ("/etc/codex", folders.folder(request.env), *reversed(projects)):
        for name, server in as_record(folders.settings(folder).get("mcp_servers")).items():
            # An untrusted project's entry is not loaded, and ours must then be whole by itself.
            transport = "url='http://localhost'" if "url" in as_record(server) else "command='off'"
            entries.setdefault(name, f"{json.dumps(name)}={{enabled=false,{transport}}}")
    return "mcp_servers={" + ",".join(entries.values()) + "}"
