"""Pi's stream, read into a report and shown as events."""

import json
import os
import re
from collections.abc import Sequence

from matins.agents import text
from matins.agents.contract import Event, Fault, Launch, Record, Request, Tokens
from matins.agents.text import as_count, as_number, as_record, as_records, as_text, text_of
lazy from matins.agents import errors
lazy from matins.agents.pi import access, folders
lazy from matins.errors import quote, suggest

_DIALOGS = ("select", "confirm", "input", "editor")
# These say again what `message_end` says.
_REPEATS = ("message_update", "message_start", "turn_start", "turn_end", "agent_end")
_REPEAT_LINES = tuple(b'{"type":"%s"' % kind.encode() for kind in _REPEATS)
_TIMED_OUT = r"Command timed out after [\d.]+ seconds\Z"
_MCP_NOTICE = "MCP servers need attention:"
_TEXT_DELTA = b'"assistantMessageEvent":{"type":"text_delta"'


class _Stream(Launch):
    """The events that both modes share."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
        self.response: Record = {}
        self.priced = True
        self.has_concluded = False

    def skip(self, line: bytes) -> bool:
        return line.startswith(_REPEAT_LINES) and _TEXT_DELTA not in line

    def feed(self, record: Record) -> Sequence[Record]:
        report, kind = self.report, record.get("type")
        if kind in _REPEATS:
            update = as_record(record.get("assistantMessageEvent"))
            if update.get("type") == "text_delta":
                report.extend_draft(as_text(update.get("delta")))
            return ()
        if kind == "tool_execution_update":
            report.printing = text_of(as_record(record.get("partialResult")).get("content"))
            return ()
        if kind == "message_end":
            message = as_record(record.get("message"))
            self._count(as_record(message.get("usage")))
            if message.get("role") == "assistant":
                self._reply(message)
            elif message.get("role") in ("system", "toolResult"):
                return ()
        elif kind == "tool_execution_start":
            report.tools_open += 1
            report.acted = True
        elif kind == "tool_execution_end":
            report.tools_open = max(0, report.tools_open - 1)
            report.printing = ""
            if _was_refused(record):
                report.deny(as_text(record.get("toolName")))
            elif record.get("isError") and re.search(_TIMED_OUT, _output(record)[-100:]):
                report.ended_a_command = True
        elif kind == "compaction_end":
            self._count(as_record(as_record(record.get("result")).get("usage")))
        elif kind == "entry_appended":
            entry = as_record(record.get("entry"))
            if entry.get("customType") == "matins-response":
                self.response = as_record(entry.get("data"))
            elif entry.get("customType") == "matins-notice":
                self._read_notice(as_text(entry.get("data")))
        elif kind == "extension_ui_request":
            self._read_notice(as_text(record.get("message")))
        return (record,)

    def _read_notice(self, notice: str) -> None:
        if notice.startswith(_MCP_NOTICE):
            self.report.failed_servers |= dict(re.findall(r"(?m)^  ([\w-]+): ((?:failed|needs).*)", notice))

    def _reply(self, message: Record) -> None:
        report, stop = self.report, message.get("stopReason")
        response, self.response = self.response, {}
        report.draft = ""
        report.model = as_text(message.get("responseModel") or message.get("model")) or report.model
        report.provider = as_text(message.get("provider")) or report.provider
        if stop in ("error", "aborted"):
            words = as_text(message.get("errorMessage")) or f"Pi's request ended as {stop}"
            status, resets_at = as_count(response.get("status")), as_count(response.get("resetsAt"))
            report.fault = Fault(words, status or None, resets_at=resets_at or None)
            return
        report.answered = True
        if self.has_concluded:
            report.keep_answer()
        report.answer, self.has_concluded = text_of(message.get("content"), "\n\n") or None, stop == "stop"
        report.fault = errors.CUT_OFF if stop == "length" else None

    def _count(self, usage: Record) -> None:
        report, cost = self.report, as_record(usage.get("cost"))
        tokens = Tokens(
            *(as_count(usage.get(name)) for name in ("input", "output", "cacheRead", "cacheWrite"))
        )
        if any(tokens):
            report.tokens = tokens.plus(report.tokens or Tokens())
            # A model with no price in Pi's list costs 0 in the stream.
            self.priced &= bool(as_number(cost.get("total")) or cost.get("totalFromProvider"))
            report.cost = (report.cost or 0.0) + as_number(cost.get("total")) if self.priced else None

    def finish(self, exit_code: int | None) -> Sequence[Record]:
        report = self.report
        if report.session_id and not report.session_file:
            report.session_file = folders.find(report.session_id, self.request.sessions)
        # Pi writes no file for a session in which nothing was said.
        if not (report.session_file and os.path.exists(report.session_file)):
            report.session_id = report.session_file = None
        return ({"type": "unfinished", "text": report.draft},) if report.draft else ()


class Prompt(_Stream):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.outbox = [text.encode(text.compose(request)), None]
        self.echoed = False

    def feed(self, record: Record) -> Sequence[Record]:
        kind = record.get("type")
        if kind == "session":
            self.report.session_id = as_text(record.get("id")) or None
        elif kind in ("agent_start", "agent_settled"):
            self.report.closed = kind == "agent_settled"
            if record.get("aborted") and not self.report.fault:
                self.report.fault = Fault("Pi stopped before it had finished")
        elif (
            kind == "message_end"
            and not self.echoed
            and as_record(record.get("message")).get("role") == "user"
        ):
            self.echoed = True
            return ()
        return super().feed(record)


class Command(_Stream):
    """In JSON mode Pi exits before the turn that an extension's command asks for."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.question: str | None = None
        self.notices: list[str] = []
        self._send(id="begin", type="get_state")
        self._send(id="commands", type="get_commands")

    def _send(self, **command: object) -> None:
        self.outbox.append(json.dumps(command).encode() + b"\n")

    def feed(self, record: Record) -> Sequence[Record]:
        kind, method = record.get("type"), record.get("method")
        if kind == "response":
            self._step(record.get("id"), as_record(record.get("data")), as_text(record.get("error")))
            return ()
        if kind == "extension_ui_request" and method in _DIALOGS:
            self.question = as_text(record.get("title"))
            self._send(type="extension_ui_response", id=record.get("id"), cancelled=True)
        elif kind == "extension_ui_request" and method == "notify":
            notice = as_text(record.get("message"))
            if not notice.startswith(_MCP_NOTICE):
                self.notices = [*self.notices[-20:], notice]
            if record.get("notifyType") == "error" and not self.report.answered:
                self.report.fault = Fault(notice)
        elif kind == "extension_error" and record.get("event") in ("command", "send_user_message"):
            self.report.fault = Fault(as_text(record.get("error")))
        return super().feed(record)

    def _step(self, step: object, data: Record, error: str) -> None:
        report = self.report
        if step in ("begin", "end"):
            report.session_id = as_text(data.get("sessionId")) or None
            report.session_file = as_text(data.get("sessionFile")) or None
        if error:
            self._end(Fault(error))
        elif step == "commands":
            known = ["/" + as_text(command.get("name")) for command in as_records(data.get("commands"))]
            name, *rest = self.request.prompt.strip().split(maxsplit=1)
            if name in known or os.path.exists(name):
                # Pi ends an extension command's name at a space, and not at a line break.
                self._send(id="prompt", type="prompt", message=" ".join([name, *rest]))
            else:
                hint = suggest(name, known) or "; a project's commands need the project to be trusted in Pi"
                self._end(Fault(f"Pi has no command {quote(name)}{hint}"))
        elif step == "prompt":
            self._send(id="settle", type="prompt", message="/matins-settle")
        elif step == "settle":
            self._send(id="end", type="get_state")
        elif step == "end":
            if not report.answered:
                report.answer, report.acted = "\n".join(self.notices) or None, True
                if self.question is not None:
                    report.fault = Fault(f"the command asked {quote(self.question)}, and nobody was there")
            self._end(report.fault)

    def _end(self, fault: Fault | None) -> None:
        self.report.fault, self.report.closed = fault, True
        self.outbox.append(None)


def _output(record: Record) -> str:
    return text_of(as_record(record.get("result")).get("content"))


def _was_refused(record: Record) -> bool:
    """A tool that did not run has no duration. That is a refusal unless the call itself was malformed."""
    if not record.get("isError") or "durationMs" in record:
        return False
    words = _output(record)
    if re.match(r"Tool \S+ not found", words):
        return record.get("toolName") in access.BUILT_IN
    return not words.startswith(("Validation failed", "Operation aborted", "Tool call "))


def view(record: Record) -> Sequence[Event]:
    kind, tool = record.get("type"), as_text(record.get("toolName"))
    if kind == "message_end":
        return _view_message(as_record(record.get("message")))
    if kind == "tool_execution_start":
        return [Event("call", text.one_line(record.get("args")), tool)]
    if kind == "tool_execution_end":
        output = _output(record)
        return [
            Event("denied" if _was_refused(record) else "result", output, tool, bool(record.get("isError")))
        ]
    if kind == "unfinished":
        return [Event("said", as_text(record.get("text")))]
    if kind == "compaction_end" and record.get("result"):
        return [Event("notice", "Pi compacted the session.")]
    if kind == "extension_error":
        return [Event("notice", as_text(record.get("error")), failed=True)]
    if kind == "extension_ui_request" and record.get("method") == "notify":
        return [Event("notice", as_text(record.get("message")), failed=record.get("notifyType") == "error")]
    if kind == "extension_ui_request" and record.get("method") in _DIALOGS:
        return [Event("notice", f"Cancelled a question: {as_text(record.get('title'))}")]
    return ()


def _view_message(message: Record) -> list[Event]:
    role, content = message.get("role"), message.get("content")
    if role == "user":
        return [Event("prompt", text_of(content))]
    if role == "custom" and message.get("display") and message.get("customType") != "matins-data":
        return [Event("notice", text_of(content))]
    if role != "assistant":
        return []
    events = []
    for block in as_records(content):
        if words := as_text(block.get("thinking")):
            events.append(Event("thought", words))
        elif words := as_text(block.get("text")):
            events.append(Event("said", words))
    if error := as_text(message.get("errorMessage")):
        events.append(Event("notice", error, failed=True))
    return events
