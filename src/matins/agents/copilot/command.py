"""The command lines that start Copilot for a run, and that reopen a session."""

import os
lazy import uuid

from matins.agents import text
from matins.agents.contract import Launch, Request
from matins.agents.copilot import access, folders, stream
from matins.agents.tail import Tail
from matins.errors import Failure, quote

_WAIT_LIMIT = "COPILOT_TASK_WAIT_TIMEOUT_SECONDS"


def start(request: Request) -> Launch:
    if request.session and request.fork:
        raise Failure(f"Copilot cannot go on in a copy of the session {quote(request.session)}")
    session = request.session or str(uuid.uuid4())
    events = folders.events_file(session, request.env)
    # Checked here, since --resume also takes the start of another id, or a session's name.
    if request.session and not os.path.isfile(events):
        raise Failure(f"Copilot's session {quote(session)} is gone")
    launch = stream.Stream(request, Tail(events, os.path.getsize(events) if request.session else 0))
    launch.report.session_id = session
    launch.outbox = [text.encode(text.compose(request, instructions=True)), None]
    launch.args = [request.program, *request.args, "--output-format=json", "--no-ask-user"]
    launch.args += ["-C", request.cwd, f"--{'resume' if request.session else 'session-id'}={session}"]
    if request.model:
        launch.args.append(f"--model={request.model}")
    if request.effort:
        launch.args.append(f"--reasoning-effort={request.effort}")
    if _WAIT_LIMIT not in request.env:
        launch.env[_WAIT_LIMIT] = str(request.tool_limit_ms // 1000 + 1)
    access.apply(request, launch)
    return launch


def reopen(program: str, session: str, session_file: str | None) -> list[str]:
    return [program, f"--resume={session}"]
