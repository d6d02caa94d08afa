"""The command lines that start Codex for a run, and that reopen a session."""

import os

from matins.agents import text
from matins.agents.codex import access, folders, rollout, stream
from matins.agents.contract import Launch, Request
from matins.errors import Failure, quote


def start(request: Request) -> Launch:
    launch = stream.Stream(request)
    logs = request.env.get("RUST_LOG") or "error"
    launch.env["RUST_LOG"] = f"{logs},{stream.RETRY_LOG}=warn,{stream.SANDBOX_LOG}=warn,{stream.MCP_LOG}=warn"
    launch.outbox = [text.encode(text.compose(request, instructions=True)), None]
    args = launch.args = [request.program, "exec", *request.args, "--json", "--skip-git-repo-check"]
    # A resumed session keeps its folder unless told. A goal would set further turns going.
    args += ["--cd", request.cwd, "--disable", "goals", *access.arguments(request, launch)]
    if request.model:
        args.append(f"--model={request.model}")
    if request.effort:
        args += ["-c", f'model_reasoning_effort="{request.effort}"']
    if request.session:
        # Given a name that it does not know, Codex starts afresh.
        path = folders.find(request.session, launch.sessions)
        if not path:
            raise Failure(f"Codex's session {quote(request.session)} is gone")
        if not request.fork:
            launch.rollout = rollout.Rollout(path, os.path.getsize(path), launch.report)
        args += ["fork" if request.fork else "resume", request.session]
    args.append("-")
    return launch


def reopen(program: str, session: str, session_file: str | None) -> list[str]:
    return [program, "resume", session]
