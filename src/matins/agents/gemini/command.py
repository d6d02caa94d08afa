"""The command lines that start Gemini for a run, and that reopen a session."""

import os
lazy import binascii
lazy import glob
lazy import shutil

from matins.agents import text
from matins.agents.contract import Launch, Request
from matins.agents.gemini import access, folders, stream
from matins.errors import Failure, quote


def start(request: Request) -> Launch:
    launch = stream.Stream(request)
    launch.outbox = [text.encode(text.compose(request, instructions=True, mentions=True)), None]
    launch.args = [request.program, *request.args, "--output-format=stream-json"]
    launch.args += [*access.arguments(request), *_session_args(request, launch)]
    if request.model:
        launch.args.append(f"--model={request.model}")
    # A lapsed login would otherwise open a browser, and take the prompt as the answer to its question.
    launch.env["NO_BROWSER"] = "true"
    launch.env["NODE_OPTIONS"] = f"{request.env.get('NODE_OPTIONS', '')} --import={_preload()}".lstrip()
    launch.env["GEMINI_DEBUG_LOG_FILE"] = launch.debug_log
    return launch


def _preload() -> str:
    """run.js as an address that holds it, since a wrapper's container would not have the file."""
    with open(os.path.join(os.path.dirname(__file__), "run.js"), "rb") as file:
        return "data:text/javascript;base64," + binascii.b2a_base64(file.read(), newline=False).decode()


def _session_args(request: Request, launch: stream.Stream) -> list[str]:
    session = request.session or ""
    if not (session or request.session_file):
        return []
    chats, given = folders.chats(request), request.session_file
    # One that is still with Gemini is the newer, if a runner died before it could fetch it back.
    here = folders.find(session, chats)
    kept = folders.find(session, request.sessions) or (given if given and os.path.isfile(given) else None)
    everywhere = os.path.join(glob.escape(folders.folder(request.env)), "tmp", "*", "chats")
    path = here or kept or folders.find(session, *glob.glob(everywhere))
    if not path:
        raise Failure(f"Gemini's session {quote(session or given or '')} is gone")
    is_own = bool(kept) and os.path.dirname(kept or "") == os.path.normpath(request.sessions)
    if request.fork or not (session and chats and (here or is_own)):
        # This makes a copy under a new id, and is the only way to a session of another folder.
        return [f"--session-file={path}"]
    launch.is_own = is_own
    if not here:
        os.makedirs(chats, exist_ok=True)
        shutil.copy(path, chats)
    launch.report.session_id = session
    return [f"--resume={session}"]


def reopen(program: str, session: str, session_file: str | None) -> list[str]:
    return [program, "--session-file", session_file] if session_file else [program, "--resume", session]
