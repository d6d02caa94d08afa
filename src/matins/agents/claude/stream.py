"""Claude Code's stream, read into a report and shown as events."""

import json
import os
import re
from collections.abc import Sequence

from matins import clock
from matins.agents import text
from matins.agents.claude import access, folders, quota
from matins.agents.contract import Event, Fault, Launch, Record, Request, Tokens
from matins.agents.text import as_count, as_name, as_number, as_record, as_records, as_text, text_of
from matins.errors import quote, suggest
lazy from matins.agents import errors

_API_TOKENS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_RESULT_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
_CONCLUDED = ("end_turn", "stop_sequence")
_TIMED_OUT = r"Exit code \d+\nCommand timed out after "
_UNTRUSTED = (
    "This folder's Claude Code settings and CLAUDE.md were left out. To trust it, start claude there once."
)


class Stream(Launch):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
        self.left_out = False
        self.listening = True
        self.commands: list[str] = []
        self.calls: dict[str, str] = {}
        self.limits: Record = {}
        self.message_id = ""
        self.stop_reason: object = None
        """Why the last message ended, until the next one comes."""
        self.cut_start = ""
        """The start of an answer that met the output limit. Claude Code asks for the rest, and gives only that."""
        self.messages: dict[str, Tokens] = {}
        """The usage of each message since the last `result`, which gives the exact sum."""
        self.settled = Tokens()
        self.settled_cost: float | None = 0.0

    def send(self, **line: object) -> None:
        if self.listening:
            self.outbox.append(json.dumps(line).encode() + b"\n")

    def end_input(self) -> None:
        if self.listening:
            self.listening = False
            self.outbox.append(None)

    def feed(self, record: Record) -> Sequence[Record]:
        kind = record.get("type")
        if kind == "stream_event":
            event = as_record(record.get("event"))
            self._delta(event)
            if event.get("type") == "message_delta" and not record.get("parent_tool_use_id"):
                # An empty message has no record, and must not hide how the one before it ended.
                self.stop_reason = self.stop_reason or as_record(event.get("delta")).get("stop_reason")
            return ()
        if kind == "control_request":
            self._permit(record.get("request_id"), as_record(record.get("request")))
            return ()
        if kind == "system":
            return self._system(record)
        if kind == "user":
            return self._user(record)
        if kind == "assistant":
            self._assistant(record, as_record(record.get("message")))
        elif kind == "result":
            self._result(record)
        elif kind == "rate_limit_event":
            self.limits = as_record(record.get("rate_limit_info"))
            quota.take_limits(self.report, self.limits, clock.now())
        return (record,)

    def _delta(self, event: Record) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self.report.extend_draft(as_text(as_record(event.get("delta")).get("text")))
        elif kind == "message_start":
            message = as_record(event.get("message"))
            self.message_id, self.report.draft = as_text(message.get("id")), ""
            self._count(self.message_id, as_record(message.get("usage")))
        elif kind == "message_delta":  # Only this has the true output tokens.
            self._count(self.message_id, as_record(event.get("usage")))

    def _count(self, message_id: str, usage: Record) -> None:
        before = self.messages.get(message_id, Tokens())
        more = Tokens(
            *(max(0, as_count(usage.get(name)) - n) for name, n in zip(_API_TOKENS, before, strict=True))
        )
        if any(more):
            self.messages[message_id] = before.plus(more)
            self.report.tokens, self.report.cost = more.plus(self.report.tokens or Tokens()), None

    def _permit(self, request_id: object, ask: Record) -> None:
        answer = access.answer(self.request.allow, ask)
        response = {"subtype": "success", "request_id": request_id, "response": answer}
        self.send(type="control_response", response=response)

    def _system(self, record: Record) -> Sequence[Record]:
        report, subtype = self.report, record.get("subtype")
        if subtype in ("status", "thinking_tokens"):
            return ()
        if subtype == "init":
            report.closed = False
            report.session_id = as_text(record.get("session_id")) or None
            report.model = as_text(record.get("model")) or None
            quota.take_start(report, record)
            for server in as_records(record.get("mcp_servers")):
                # Each connector of a claude.ai account needs a login until the user wants it.
                name, state = as_text(server.get("name")), as_text(server.get("status"))
                if state == "failed" or (state == "needs-auth" and not name.startswith("claude.ai ")):
                    report.failed_servers[name] = state
            names = record.get("slash_commands")
            self.commands = [f"/{name}" for name in names] if isinstance(names, list) else []
            if self.left_out:
                self.left_out = False
                return (record, {"type": "system", "subtype": "untrusted", "message": _UNTRUSTED})
        elif subtype == "api_retry":
            status = as_count(record.get("error_status"))
            report.fault = self._fault(_retry_words(record), status)
            if not status:
                report.fault = report.fault._replace(kind="network")
            # A refused key is retried for three minutes. The first tries let a token be refreshed.
            refused = status in (401, 403) and as_count(record.get("attempt")) >= 3
            report.hopeless |= refused or as_number(record.get("retry_delay_ms")) > 120_000
        return (record,)

    def _fault(self, words: str, status: int) -> Fault:
        return quota.fault(words, status, self.limits, self.request.env)

    def _assistant(self, record: Record, message: Record) -> None:
        report = self.report
        if message.get("model") == "<synthetic>":  # Claude Code's own words; `result` repeats them.
            return
        self._count(as_text(message.get("id")), as_record(message.get("usage")))
        report.answered, report.closed, report.draft = True, False, ""
        if not report.hopeless:
            report.fault = None
        for block in as_records(message.get("content")):
            if block.get("type") == "tool_use":
                self.calls[as_text(block.get("id"))] = as_text(block.get("name"))
                report.acted = True
        report.tools_open = len(self.calls)
        if not record.get("parent_tool_use_id"):
            self._speak(message)

    def _speak(self, message: Record) -> None:
        report = self.report
        report.model = as_name(message.get("model")) or report.model  # A fallback model may have answered.
        if self.stop_reason == "max_tokens":
            self.cut_start = report.answer or ""
        elif self.stop_reason:
            if self.stop_reason in _CONCLUDED:
                report.keep_answer()
            self.cut_start, report.answer = "", None
        self.stop_reason = message.get("stop_reason")
        if words := text_of(message.get("content")):
            report.answer = self.cut_start + words

    def _user(self, record: Record) -> Sequence[Record]:
        content = as_record(record.get("message")).get("content")
        if record.get("isReplay"):
            self._check_command(content)
            return ()
        record = dict(record)
        for block in as_records(content):
            if tool := self.calls.pop(as_text(block.get("tool_use_id")), ""):
                block["tool_name"] = tool  # For `view`, which has not seen the call.
                if _was_refused(block, record):
                    self.report.deny(tool)
                elif block.get("is_error") and re.match(_TIMED_OUT, text_of(block.get("content"))):
                    self.report.ended_a_command = True
        self.report.tools_open = len(self.calls)
        return (record,)

    def _check_command(self, echo: object) -> None:
        """A command that Claude Code does not have goes to the model as it was typed."""
        name = "".join(self.request.prompt.split(maxsplit=1)[:1])
        as_typed = self.request.prompt in (echo, *(block.get("text") for block in as_records(echo)))
        if as_typed and name not in self.commands and not os.path.exists(name):
            hint = suggest(name, self.commands) or "; a project's commands need the project to be trusted"
            self.report.fault = Fault(f"Claude Code has no command {quote(name)}{hint}")
            self.report.hopeless = True

    def _result(self, record: Record) -> None:
        report, words = self.report, as_text(record.get("result"))
        report.closed, report.tools_open = True, 0
        self.end_input()
        self._settle(as_record(record.get("model_usage_since_last_result")))
        for denial in as_records(record.get("permission_denials")):
            report.deny(as_text(denial.get("tool_name")), text.path_in(denial.get("tool_input")))
        if report.hopeless:
            return
        # The subtype of a failure can be "success".
        if record.get("is_error") or record.get("subtype") != "success":
            listed = record.get("errors")
            words = words or "; ".join(map(str, listed if isinstance(listed, list) else ()))
            status = as_count(record.get("api_error_status"))
            report.fault = self._fault(words or f"Claude Code ended with {record.get('subtype')}", status)
        elif not report.answered and words.endswith("isn't available in this environment."):
            report.fault = Fault(words)
        elif not words and (self.stop_reason == "max_tokens" or self.cut_start):
            report.fault = errors.CUT_OFF
        else:
            if not words and self.stop_reason in _CONCLUDED:
                report.keep_answer()
            report.fault, report.answer = None, self.cut_start + words or None
            report.acted |= text.is_command(self.request.prompt) and not report.tokens

    def _settle(self, by_model: Record) -> None:
        """The result's other totals run on across resumes."""
        if not by_model:
            return
        for usage in map(as_record, by_model.values()):
            self.settled = self.settled.plus(Tokens(*(as_count(usage.get(name)) for name in _RESULT_TOKENS)))
            # A model that Claude Code does not know is priced as if it were one that it does.
            cost = usage.get("costBasis") != "unknown" and as_number(usage.get("costUSD"))
            self.settled_cost = self.settled_cost + cost if cost and self.settled_cost is not None else None
        self.messages.clear()
        self.report.tokens, self.report.cost = self.settled, self.settled_cost

    def finish(self, exit_code: int | None) -> Sequence[Record]:
        report = self.report
        report.session_file = report.session_id and folders.session_file(report.session_id, self.request.env)
        if not report.session_file:
            report.session_id = None
        return ({"type": "unfinished", "text": report.draft},) if report.draft else ()


def _retry_words(record: Record) -> str:
    status = as_count(record.get("error_status"))
    return (
        f"{status} {as_text(record.get('error')).replace('_', ' ')}" if status else "no connection to the API"
    )


def _was_refused(result: Record, record: Record) -> bool:
    notes = (
        note
        for note in as_records(record.get("tool_result_meta"))
        if note.get("id") == result.get("tool_use_id")
    )
    return any(
        as_record(note.get("permission_decision")).get("decision") == "reject"
        or (
            note.get("call_ended") == "target_unavailable" and "is disabled" in text_of(result.get("content"))
        )
        for note in notes
    )


def view(record: Record) -> Sequence[Event]:
    kind, subtype = record.get("type"), record.get("subtype")
    content = as_record(record.get("message")).get("content")
    if kind == "assistant" and record.get("is_api_error_message"):
        return [Event("notice", text_of(content), failed=True)]
    if kind in ("assistant", "user"):
        return [event for block in as_records(content) if (event := _view_block(block, record))]
    if kind == "unfinished":
        return [Event("said", as_text(record.get("text")))]
    if subtype == "api_retry":
        return [Event("notice", f"Trying again after: {_retry_words(record)}", failed=True)]
    if subtype == "compact_boundary":
        return [Event("notice", "Claude Code compacted the session.")]
    if subtype == "untrusted":
        return [Event("notice", as_text(record.get("message")))]
    return ()


def _view_block(block: Record, record: Record) -> Event | None:
    if block.get("type") == "tool_use":
        return Event("call", text.one_line(block.get("input")), as_text(block.get("name")))
    if block.get("type") == "tool_result":
        output = (
            text_of(block.get("content")).removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
        )
        tool, failed = as_text(block.get("tool_name")), bool(block.get("is_error"))
        return Event("denied" if _was_refused(block, record) else "result", output, tool, failed)
    if words := as_text(block.get("thinking")):
        return Event("thought", words)
    if record.get("type") == "assistant" and (words := as_text(block.get("text"))):
        return Event("said", words)
    return None
