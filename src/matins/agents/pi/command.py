"""The command lines that start Pi for a run, and that reopen a session."""

import json
import os

from matins.agents import text
from matins.agents.contract import Launch, Request
from matins.agents.pi import access, folders, stream
from matins.agents.text import as_text
from matins.errors import Failure, quote

_EXTENSION = os.path.join(os.path.dirname(__file__), "run.js")


def start(request: Request) -> Launch:
    is_command = text.is_command(request.prompt)
    launch = stream.Command(request) if is_command else stream.Prompt(request)
    # Text after a slash command is its arguments, so there the data goes in a message of its own.
    data = text.marked(request.data) if is_command else ""
    settings = {"instructions": request.instructions, **access.extension_settings(request), "data": data}
    launch.env["MATINS_PI_RUN"] = text.scratch_file(request, "pi.json", json.dumps(settings))
    launch.args = [request.program, "--mode", "rpc" if is_command else "json", *request.args]
    launch.args += ["--extension", _EXTENSION, *_session_args(request, launch)]
    if request.model:
        launch.args += ["--model", request.model]
    if request.effort:
        launch.args += ["--thinking", request.effort]
    launch.args += access.arguments(request)
    return launch


def _session_args(request: Request, launch: Launch) -> list[str]:
    if not (request.session or request.session_file):
        return ["--session-dir", request.sessions]
    # Always by path, and checked here: given a missing path Pi starts afresh, and given the id of another
    # folder's session it exits 0 without running.
    path = request.session_file or folders.find(
        request.session or "", request.sessions, *folders.of_users_sessions(request.env)
    )
    header = folders.header(path) if path else {}
    if not path or header.get("type") != "session":
        raise Failure(f"Pi's session {quote(request.session_file or request.session or '')} is gone")
    # Pi resumes a session in the folder where it began. The job's own must follow the job.
    is_own = os.path.realpath(os.path.dirname(path)) == os.path.realpath(request.sessions)
    moved = os.path.realpath(as_text(header.get("cwd"))) != os.path.realpath(request.cwd)
    if request.fork or (is_own and moved):
        return ["--session-dir", request.sessions, "--fork", path]
    launch.report.session_file = path
    return ["--session", path]


def reopen(program: str, session: str, session_file: str | None) -> list[str]:
    return [program, "--session", session_file or session]
