"""The command lines that start Claude Code for a run, and that reopen a session."""

from matins.agents import text
from matins.agents.claude import access, folders, stream
from matins.agents.contract import Launch, Request
from matins.errors import Failure, quote

# These wait for a person, or arrange work for after the run.
_UNATTENDED = ["AskUserQuestion", "ScheduleWakeup", "RemoteTrigger", "Monitor"]
# A workflow's agents report their usage only at the end, so no budget could stop them.
_DISABLED = ("CRON", "BACKGROUND_TASKS", "WORKFLOWS")
_TOOL_LIMITS = ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT")


def start(request: Request) -> Launch:
    launch = stream.Stream(request)
    launch.env = {f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _DISABLED}
    launch.env |= {name: str(request.tool_limit_ms) for name in _TOOL_LIMITS if name not in request.env}
    args = launch.args = [
        request.program,
        *request.args,
        "--print",
        "--verbose",
        "--include-partial-messages",
    ]
    args += ["--input-format", "stream-json", "--output-format", "stream-json"]
    args += ["--disallowedTools", ",".join(_UNATTENDED), *access.arguments(request)]
    if request.model:
        args.append(f"--model={request.model}")
    if request.effort:
        args.append(f"--effort={request.effort}")
    if request.instructions:
        args += ["--append-system-prompt-file", text.scratch_file(request, "system.md", request.instructions)]
    if request.session:
        if not folders.session_file(request.session, request.env):
            raise Failure(f"Claude Code's session {quote(request.session)} is gone")
        # With the snapshot on, a resumed session keeps the instructions of its first run.
        args += [f"--resume={request.session}", "--system-prompt-snapshot", "off"]
        args += ["--fork-session"] if request.fork else []
    if text.is_command(request.prompt):
        args.append("--replay-user-messages")
    # With --print, Claude Code runs the hooks and servers of any folder.
    if not folders.is_trusted(request.cwd, request.env):
        args += ["--setting-sources", "user"]
        launch.left_out = folders.has_settings(request.cwd, request.env)
    # Only the last block is searched for `@` and `/`.
    blocks = [{"type": "text", "text": part} for part in (text.marked(request.data), request.prompt) if part]
    launch.send(type="user", message={"role": "user", "content": blocks})
    if not request.allow:
        launch.end_input()
    return launch


def reopen(program: str, session: str, session_file: str | None) -> list[str]:
    return [program, "--resume", session]
