"""What Gemini may do in a run, and what it may load from the project."""

import json
import os
import re
from collections.abc import Sequence

from matins.agents import private, text
from matins.agents.allow import refusal
from matins.agents.contract import Request
from matins.agents.gemini import folders
from matins.errors import Failure, quote

# With nobody to ask, leaving plan mode turns on yolo, so a model can promote itself.
_PLAN = ["enter_plan_mode", "exit_plan_mode"]
_WRITE = ["write_file", "replace"]
_OTHER = ["run_shell_command", "web_fetch", "discovered_tool_*", "mcp_*"]
GUARDED = (*_PLAN, *_WRITE, "run_shell_command", "web_fetch", "activate_skill")
"""Gemini hides a tool that is denied outright, and then reports a call of it as a call of no tool."""
_MODES = {"read": "default", "edit": "auto_edit", "full": "yolo"}
POLICY = "matins.toml"
# A rule sees a call's arguments as JSON, with a NUL on each side of each one. Gemini drops a rule that has a
# quantifier on a group.
_ANY = r"[^\x00]*"


def refuse(access: str, allow: Sequence[str]) -> str | None:
    return refusal(allow)


def arguments(request: Request) -> list[str]:
    # Headless Gemini stops in a folder that is not trusted. --skip-trust takes effect after the settings are
    # read, so the project's hooks and servers stay out, but before its .env is, which can name a program to
    # run or a host to get the API key. Where there is one, Gemini's own record of trust must decide.
    args = [] if env_file(request) else ["--skip-trust"]
    if mode := _MODES.get(request.access):
        args.append(f"--approval-mode={mode}")
    if request.access == "full":
        return args
    if request.access != "inherit":
        args.append("--allowed-mcp-server-names=none-for-matins")
    policy = text.scratch_file(request, POLICY, _policy(request))
    if "," in policy:
        raise Failure(f"Gemini cannot read its rules from {quote(policy)}, as the path has a comma")
    # Any --policy replaces the user's own. Between rules of one priority the first wins.
    own = folders.read_json(request.env, "settings.json").get("policyPaths")
    paths = own if own and isinstance(own, list) else [os.path.join(folders.folder(request.env), "policies")]
    return args + [f"--policy={path}" for path in (policy, *paths)]


def env_file(request: Request) -> str | None:
    """The file of variables that Gemini would load, unless it is the user's own."""
    place, home = (
        os.path.realpath(request.cwd),
        os.path.realpath(os.path.dirname(folders.folder(request.env))),
    )
    while True:
        for path in (os.path.join(place, ".gemini", ".env"), os.path.join(place, ".env")):
            if os.path.exists(path):
                return None if place == home else path
        if place == (place := os.path.dirname(place)):
            return None


def _policy(request: Request) -> str:
    """Only denials, besides --allow, so that what the user has denied stays denied."""
    # `git log *` admits a bare `git log`.
    patterns = {each for pattern in request.allow for each in (pattern, pattern.removesuffix(" *"))}
    rules = [_rule("allow", ["run_shell_command"], argsPattern=_command_pattern(each)) for each in patterns]
    denied = {"read": _WRITE + _OTHER, "edit": _OTHER}.get(request.access, [])
    rules.append(_rule("deny", _PLAN + denied))
    if request.access == "edit":
        # A hook or a variable written to one of these would be a shell in the next run.
        path = rf'(?i)\x00"file_path":(?:"|"{_ANY}[/\\])\.(?:gemini|git|env)[/\\"]'
        rules.append(_rule("deny", _WRITE, argsPattern=path))
    if hidden := private.inside(request, request.cwd):
        # By name, since a call may spell the path in many ways. A search would go through them all.
        names = "|".join(_literal(os.path.basename(path)) for path in hidden)
        path = rf'(?i)\x00"(?:file|dir)_path":(?:"|"{_ANY}[/\\])(?:{names})[/\\"]'
        rules.append(_rule("deny", ["read_file", "list_directory", *_WRITE], argsPattern=path))
        rules.append(_rule("deny", ["grep_search", "read_many_files"]))
    if request.access != "inherit":
        rules.append(_rule("allow", ["activate_skill"]))
    return "\n".join(rules)


def _command_pattern(pattern: str) -> str:
    """Gemini matches each command of a line by itself."""
    return r'\x00"command":"' + _ANY.join(map(_literal, pattern.split("*"))) + r'"\x00'


def _literal(part: str) -> str:
    """Gemini's expressions (RE2) allow a backslash only before punctuation."""
    return re.sub(r"[\\.+*?^$|(){}\[\]]", r"\\\g<0>", json.dumps(part, ensure_ascii=False)[1:-1])


def _rule(decision: str, tools: list[str], **more: str) -> str:
    fields = {"toolName": tools, "decision": decision, "priority": 999, **more}
    lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
    return "[[rule]]\n" + "".join(lines)
