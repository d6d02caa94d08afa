"""Codex's stream, read into a report and shown as events."""

import os
import re
from collections.abc import Sequence
lazy import shlex

from matins import clock
from matins.agents import text
from matins.agents.codex import folders, rollout
from matins.agents.contract import Event, Fault, Launch, Record, Request
from matins.agents.text import as_record, as_records, as_text, text_of

# Codex obeys any retry-after in silence. Only this log has the delay.
RETRY_LOG = "codex_core::responses_retry"
# Only this log tells that the sandbox stopped a script's command, a subagent's, or one that ran for a while.
SANDBOX_LOG = "codex_sandboxing::violation"
# Only this log tells of an MCP server that did not start.
MCP_LOG = "codex_mcp::rmcp_client"
# It stands for the output of a command that the sandbox stopped at once (0.182.0).
_DENIED = "Command denied by sandbox"
_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call")


class Stream(Launch):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self.is_new = not request.session
        self.sessions = os.path.join(folders.folder(request.env), "sessions")
        self.rollout: rollout.Rollout | None = None
        self.calls: set[str] = set()
        self.commands: set[str] = set()
        """Those under way. One that is slow is left running while the model goes on."""
        self.items_shown = 0
        self.refusals: list[tuple[int, Record]] = []
        self.totals: Record = {}
        self.waits_for_network = 0
        self.sandbox_stopped = False

    def feed(self, record: Record) -> Sequence[Record]:
        report, kind = self.report, record.get("type")
        if kind == "thread.started":
            report.session_id = as_text(record.get("thread_id")) or None
            return (record,)
        if kind == "turn.started":
            report.closed = False
            return (record,)
        refusals = self._refusals_so_far()
        if kind in ("item.started", "item.completed"):
            self._item(as_record(record.get("item")), kind == "item.completed")
        elif kind == "error" and not report.hopeless:
            self._error(as_text(record.get("message")))
        elif kind == "turn.completed":
            report.closed, report.fault, report.hopeless = True, None, False
            report.ended_a_command = bool(self.commands)
            self.totals = as_record(record.get("usage"))
        elif kind == "turn.failed":
            report.closed = True
            if not report.hopeless:
                report.fault = _fault(as_text(as_record(record.get("error")).get("message")))
        return (*refusals, *self._with_sandbox_refusal(record))

    def _with_sandbox_refusal(self, record: Record) -> list[Record]:
        """A command that the sandbox stopped is in the stream as one that failed.

        If it ran for a while first, its record is kept for the output.
        """
        item = as_record(record.get("item"))
        output = as_text(item.get("aggregated_output"))
        if not item.get("exit_code"):
            return [record]
        if output == _DENIED:
            kept, words = [], _DENIED
        elif self.sandbox_stopped and rollout.SANDBOX_WORDS.search(output):
            kept, words = [record], "The sandbox stopped this command."
        else:
            return [record]
        self.report.deny("shell")
        return [*kept, {"type": "refused", "tool": "shell", "text": words}]

    def _item(self, item: Record, completed: bool) -> None:
        report, kind = self.report, item.get("type")
        if kind == "error":  # A warning, such as of an unknown model.
            return
        self.items_shown += completed and kind in rollout.STREAMED.values()
        report.answered = True
        # A command left running may end at any time, and standard error may be read ahead of this.
        if not (report.hopeless or (completed and kind == "command_execution")):
            report.fault, self.waits_for_network = None, 0
        if kind == "agent_message":
            report.answer = as_text(item.get("text")) or None
            # A command left running has no end in the stream, and must not hold off the idle timeout.
            self.calls.clear()
        elif kind in _TOOLS:
            (self.calls.discard if completed else self.calls.add)(as_text(item.get("id")))
            report.acted, report.answer = True, report.answer if completed else None
            if kind == "command_execution":
                (self.commands.discard if completed else self.commands.add)(as_text(item.get("id")))
        report.tools_open = len(self.calls)

    def _error(self, message: str) -> None:
        self.report.fault = _fault(message)
        # It would wait for ever. The fourth wait begins after about 35 s.
        self.waits_for_network += "waiting for network" in message
        self.report.hopeless = self.waits_for_network >= 4

    def feed_error(self, line: str) -> None:
        if f" {SANDBOX_LOG}: recorded sandbox violation" in line:
            self.sandbox_stopped = True
        if server := re.search(rf' WARN {MCP_LOG}: MCP server startup failed server_name="([^"]+)"', line):
            self.report.failed_servers[server[1]] = "failed"
        retry = re.search(
            rf" WARN {RETRY_LOG}: .* delay=(\d{{1,9}})[.\d]*s .*http_status_code=(\d{{3}})", line
        )
        if retry and int(retry[1]) > 120:
            seconds = int(retry[1]) + 1
            resets_at = clock.now() + seconds * 1000
            words = f"the API answered {retry[2]} and asked for a wait of {seconds} seconds"
            self.report.fault, self.report.hopeless = Fault(words, int(retry[2]), resets_at=resets_at), True

    def _refusals_so_far(self) -> list[Record]:
        """The file may be ahead of the stream, and a refusal must not come between a call and its result."""
        self._catch_up()
        due = [record for after, record in self.refusals if after <= self.items_shown and not self.calls]
        del self.refusals[: len(due)]
        return due

    def _catch_up(self) -> None:
        session = self.report.session_id
        if not self.rollout and session and (path := folders.find(session, self.sessions)):
            self.rollout = rollout.Rollout(path, 0, self.report)
        self.refusals += self.rollout.read() if self.rollout else []

    def finish(self, exit_code: int | None) -> Sequence[Record]:
        self._catch_up()
        report, refused = self.report, [record for _, record in self.refusals]
        if self.sandbox_stopped and "shell" not in report.denied:
            report.deny("shell")
            refused.append({"type": "error", "message": "The sandbox stopped one of the commands."})
        # The stream's totals run on across resumes, so they stand in only for a new session with no file.
        if report.tokens is None and self.totals and self.is_new:
            report.tokens = rollout.tokens_of(self.totals)
        if not self.rollout:
            report.session_id = None
            return refused
        report.session_file = self.rollout.path
        if report.fault and self.rollout.error.get("codex_error_info") == "usage_limit_exceeded":
            resets_at = self.rollout.resets_at
            report.fault = report.fault._replace(kind="quota" if resets_at else None, resets_at=resets_at)
        return refused


def _fault(message: str) -> Fault:
    status = re.search(r"(?:unexpected status|last status:) (\d{3})\b", message)
    return Fault(message or "Codex failed without a message", int(status[1]) if status else None)


def view(record: Record) -> Sequence[Event]:
    kind, item = record.get("type"), as_record(record.get("item"))
    if kind == "error":
        return [Event("notice", as_text(record.get("message")), failed=True)]
    if kind == "refused":
        tool, call = as_text(record.get("tool")), record.get("call")
        denied = Event("denied", as_text(record.get("text")), tool, True)
        return [denied] if call is None else [Event("call", text.one_line(call), tool), denied]
    if item.get("type") in _TOOLS and kind in ("item.started", "item.completed"):
        tool, arguments, output = _tool_parts(item)
        if kind == "item.started":
            return [Event("call", text.one_line(arguments), tool)]
        return [Event("result", output, tool, item.get("status") in ("failed", "declined"))]
    if kind == "item.completed" and item.get("type") in ("agent_message", "reasoning"):
        return [Event("thought" if item["type"] == "reasoning" else "said", as_text(item.get("text")))]
    if kind == "item.completed" and item.get("type") == "error":
        return [Event("notice", as_text(item.get("message")))]
    return ()


def _tool_parts(item: Record) -> tuple[str, object, str]:
    """A tool item's name, arguments and output."""
    kind = item["type"]
    if kind == "command_execution":
        return "shell", _unwrap(as_text(item.get("command"))), as_text(item.get("aggregated_output"))
    if kind == "file_change":
        return "apply_patch", " ".join(as_text(c.get("path")) for c in as_records(item.get("changes"))), ""
    if kind == "mcp_tool_call":
        error = as_text(as_record(item.get("error")).get("message"))
        output = error or text_of(as_record(item.get("result")).get("content"))
        return (
            f"mcp__{as_text(item.get('server'))}__{as_text(item.get('tool'))}",
            item.get("arguments"),
            output,
        )
    return as_text(item.get("tool")) or kind, item.get("query") or item.get("prompt"), ""


def _unwrap(command: str) -> str:
    """What the model asked for, out of `/bin/bash -lc '…'`."""
    try:
        _, flag, script = shlex.split(command[:4096])
    except ValueError:
        return command
    return script if flag in ("-c", "-lc") else command
