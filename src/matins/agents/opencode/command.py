"""The command lines that start OpenCode for a run, and that reopen a session."""

import json
import os
from typing import Any
lazy from pathlib import Path

from matins.agents import private, text
from matins.agents.contract import Launch, Record, Request
from matins.agents.opencode import access, folders, stream
from matins.agents.text import as_record
from matins.errors import Failure

_TOOL_LIMIT = "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"


def start(request: Request) -> Launch:
    launch, tools = stream.Stream(), access.TOOLS.get(request.access)
    if tools and "--pure" in request.args:
        raise Failure(f"OpenCode cannot be held to {request.access} access with --pure in the profile")
    # Without --dir it prefers $PWD, and without a title it pays a model to write one.
    launch.args = [request.program, "run", *request.args, "--format=json", "--thinking"]
    launch.args += [f"--dir={request.cwd}", f"--title={folders.TITLE}"]
    if request.model:
        launch.args.append(f"--model={request.model}")
    if request.effort:
        launch.args.append(f"--variant={request.effort}")
    if request.session:
        launch.args += [f"--session={request.session}", *(["--fork"] if request.fork else [])]
    if request.access != "inherit":
        # This says yes to all that would be asked, so that the denials alone decide.
        launch.args += ["--auto", *(["--agent=matins"] if tools else [])]
    if database := folders.database(request):
        launch.env["OPENCODE_DB"] = launch.report.session_file = database

    prompt, instructions = text.compose(request), request.instructions
    if text.is_command(request.prompt) and not os.path.exists(request.prompt.split()[0]):
        name, *rest = request.prompt.split(maxsplit=1)
        launch.args.append(f"--command={name[1:]}")
        launch.command = name
        # In a command's arguments, @path attaches a file and !`line` runs in a shell.
        prompt, instructions = "".join(rest), f"{instructions}\n\n{text.marked(request.data)}".strip()
    launch.outbox = [text.encode(prompt), None]
    files = [text.scratch_file(request, "instructions.md", instructions)] if instructions else []
    if ignored := folders.untrusted_settings(request):
        launch.env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        launch.env |= access.project_restrictions(request, ignored)
        launch.first = [{"type": "ignored_settings", "path": ignored[0]}]
        files += folders.instruction_files(request)
    launch.env |= _environment(request, files)
    return launch


def _environment(request: Request, instructions: list[str]) -> dict[str, str]:
    tools = access.TOOLS.get(request.access)
    try:
        settings = as_record(json.loads(request.env.get("OPENCODE_CONFIG_CONTENT") or "{}"))
    except ValueError as error:
        raise Failure(f"OPENCODE_CONFIG_CONTENT is not plain JSON: {error}") from None
    ours: Record = {
        "plugin": [Path(__file__).with_name("run.js").as_uri()],
        "instructions": instructions,
        # Otherwise a refusal ends the run on the spot, with no answer.
        "experimental": {"continue_loop_on_deny": True},
    }
    # The last rule that matches wins, and a key that the user also has would take that key's place.
    allowed = dict.fromkeys(request.allow, "allow")
    if tools:
        ours["agent"] = {"matins": {"mode": "primary", "permission": access.rules(request.access, allowed)}}
    elif request.access == "full":
        ours["permission"] = {"**": "allow"}
    for name, value in ours.items():
        theirs: Any = settings.get(name)
        if type(theirs) is type(value):
            value = theirs + value if isinstance(value, list) else theirs | value
        elif name == "permission" and theirs:
            value = {"*": theirs} | value
        settings[name] = value
    limits = {
        "tools": tools and [*tools, *(["bash"] if allowed else [])],
        "allow": list(allowed),
        "effort": request.effort,
        "hidden": private.paths(request) if tools else [],
    }
    env = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "MATINS_OPENCODE_RUN": text.scratch_file(request, "opencode.json", json.dumps(limits)),
    }
    if _TOOL_LIMIT not in request.env:
        env[_TOOL_LIMIT] = str(request.tool_limit_ms)
    if tools:
        env["OPENCODE_PURE"] = "0"
    # With any plugin, OpenCode waits for a library that ours does not need: 70 s if npm cannot be reached.
    config = request.env.get("XDG_CONFIG_HOME") or os.path.join(text.home(request.env), ".config")
    if not os.path.isdir(os.path.join(config, "opencode", "node_modules")):
        env["npm_config_fetch_retries"] = "0"
    return env


def reopen(program: str, session: str, session_file: str | None) -> list[str]:
    return [*(["env", f"OPENCODE_DB={session_file}"] if session_file else []), program, "--session", session]
