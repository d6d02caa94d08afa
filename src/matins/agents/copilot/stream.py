"""Copilot's stream, read into a report and shown as events."""

import os
import re
from collections.abc import Sequence

from matins.agents import errors, text
from matins.agents.contract import Event, Fault, Launch, Record, Request, Tokens
from matins.agents.copilot import access, quota
from matins.agents.tail import Tail
from matins.agents.text import as_count, as_record, as_records, as_text

# Parts of what a later record says whole, and signals with no content.
_PASSING = (
    "assistant.message_start",
    "assistant.reasoning",
    "assistant.reasoning_delta",
    "assistant.tool_call_delta",
    "session.background_tasks_changed",
    "tool.shell_output",
    "user.message",
)
_CUT = {"length": errors.CUT_OFF, "content_filter": errors.FILTERED}
_PASSING_LINES = tuple(b'{"type":"%s"' % kind.encode() for kind in _PASSING)


class Stream(Launch):
    def __init__(self, request: Request, events: Tail) -> None:
        super().__init__()
        self.events = events
        self.calls: dict[str, Record] = {}
        self.failed_call: Record = {}
        self.has_concluded = False
        self.waits = False
        """For commands in the background, after which the model gets another turn."""
        self.deltas: list[str] = []
        self.cut_start = ""
        """Text that met the output limit. Copilot asks for the rest, and only that comes as a message."""
        self.cut: Fault | None = None
        """How the last reply was cut off, if it was."""
        self.report.provider = None if request.env.get("COPILOT_PROVIDER_BASE_URL") else "github-copilot"

    def skip(self, line: bytes) -> bool:
        return line.startswith(_PASSING_LINES)

    def feed(self, record: Record) -> Sequence[Record]:
        report, kind, data = self.report, record.get("type"), as_record(record.get("data"))
        is_main = not record.get("agentId")
        if kind in _PASSING:
            return ()
        if kind == "assistant.message_delta":
            if is_main:
                report.extend_draft(as_text(data.get("deltaContent")))
                self.deltas.append(as_text(data.get("deltaContent")))
            return ()
        if kind == "tool.execution_partial_result":
            report.printing = as_text(data.get("partialOutput"))
            return ()
        if kind == "assistant.message" and is_main:
            if self.has_concluded and not data.get("chunkIndex"):
                report.keep_answer()
            report.answered, report.draft, report.fault = True, "", None
            report.answer = self.cut_start + as_text(data.get("content")) or None
            record = record | {"data": data | {"content": report.answer}} if self.cut_start else record
            self.cut_start, self.deltas = "", []
            report.model = as_text(data.get("model")) or report.model
            self.has_concluded = not data.get("toolRequests")
        elif kind == "session.mcp_servers_loaded":
            for server in as_records(data.get("servers")):
                self._note_server(as_text(server.get("name")), server)
        elif kind == "session.mcp_server_status_changed":
            self._note_server(as_text(data.get("serverName")), data)
        elif kind == "model.call_final_result" and is_main and data.get("result") == "success":
            self.cut_start += "".join(self.deltas)
        elif kind == "model.call_start" and is_main:
            self.deltas, self.waits = [], False
            report.model, report.draft = as_text(data.get("model")) or report.model, ""
        elif kind == "tool.execution_start":
            self.calls[as_text(data.get("toolCallId"))] = data
            report.acted = True
        elif kind == "tool.execution_complete":
            report.printing = ""
            call = self.calls.pop(as_text(data.get("toolCallId")), {})
            tool = as_text(call.get("toolName"))
            record = record | {"data": data | {"toolName": tool}}
            if _was_refused(record["data"]):
                report.deny(tool, text.path_in(call.get("arguments")))
        elif kind == "model.call_failure" and is_main:
            self.failed_call = data
        elif kind == "session.error" and is_main:
            report.fault = _fault(data)._replace(model=quota.limited_model(data, self.failed_call))
        elif kind == "assistant.idle" and is_main:
            self.waits = True
        elif data.get("warningType") == "background_task_wait_timeout":
            report.ended_a_command = True
        elif kind == "abort" and is_main:
            report.fault = report.fault or Fault("Copilot stopped before it had finished")
        elif kind == "result":
            report.closed, self.waits = True, False
            if record.get("exitCode") and not report.fault:
                report.fault = Fault(f"Copilot ended with status {as_count(record['exitCode'])}")
        report.tools_open = len(self.calls) + self.waits
        self._count()
        return (record,)

    def _note_server(self, name: str, server: Record) -> None:
        if server.get("status") in ("failed", "needs-auth"):
            self.report.failed_servers[name] = server["status"]
        elif server.get("status") == "connected":
            self.report.failed_servers.pop(name, None)

    def _count(self) -> None:
        # --usage-output-file has the whole session's totals, and is not written when the run is killed.
        for record in self.events.records(b'"session.usage_record"'):
            if record.get("type") == "session.usage_record":
                usage = as_record(as_record(record.get("data")).get("usage"))
                if usage.get("interactionType") == "conversation-agent" and not record.get("agentId"):
                    self.cut = _CUT.get(as_text(usage.get("finishReason")))
                names = ("input", "output", "cacheRead", "cacheWrite")
                sent, output, read, written = (as_count(usage.get(f"{name}Tokens")) for name in names)
                tokens = Tokens(max(0, sent - read - written), output, read, written)
                if any(tokens):
                    self.report.tokens = tokens.plus(self.report.tokens or Tokens())

    def feed_error(self, line: str) -> None:
        if line.startswith("Error: No authentication information found"):
            self.report.fault = Fault("Copilot is not logged in: run copilot login", kind="auth")

    def finish(self, exit_code: int | None) -> Sequence[Record]:
        self._count()
        if self.report.closed:
            self.report.fault = self.report.fault or self.cut
        if not os.path.isfile(self.events.path):
            self.report.session_id = None
        return [{"type": "unfinished", "data": {"content": self.report.draft}}] if self.report.draft else ()


def _fault(data: Record) -> Fault:
    fault = Fault(as_text(data.get("message")) or "Copilot failed", as_count(data.get("statusCode")) or None)
    if data.get("errorType") == "authentication":
        return fault._replace(kind="auth")
    return fault._replace(kind="quota") if data.get("errorType") in ("quota", "rate_limit") else fault


def _was_refused(data: Record) -> bool:
    error = as_record(data.get("error"))
    withheld = re.match(r"Tool '\S+' does not exist", as_text(error.get("message")))
    return error.get("code") == "denied" or bool(withheld and data.get("toolName") in access.BUILT_IN)


def view(record: Record) -> Sequence[Event]:
    kind, data = record.get("type"), as_record(record.get("data"))
    tool = as_text(data.get("toolName"))
    # What a subagent says comes back as the result of the call that started it.
    if kind in ("assistant.message", "unfinished") and not record.get("agentId"):
        events = (
            Event("thought", as_text(data.get("reasoningText"))),
            Event("said", as_text(data.get("content"))),
        )
        return [event for event in events if event.text]
    if kind == "tool.execution_start":
        return [Event("call", text.one_line(data.get("arguments")), tool)]
    if kind == "tool.execution_complete":
        if error := as_text(as_record(data.get("error")).get("message")):
            return [Event("denied" if _was_refused(data) else "result", error, tool, True)]
        failed = not data.get("success") or bool(as_record(data.get("shellExecution")).get("exitCode"))
        output = as_text(as_record(data.get("result")).get("content"))
        output = re.sub(r"<shellId: \S+ completed with exit code 0>\Z", "", output)
        return [Event("result", output, tool, failed)]
    if kind in ("session.error", "session.warning") or data.get("infoType") == "model_retry":
        return [Event("notice", as_text(data.get("message")), failed=kind == "session.error")]
    return ()
