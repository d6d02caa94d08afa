"""OpenCode's stream, read into a report and shown as events."""

import os
from collections.abc import Sequence

from matins.agents import errors, text
from matins.agents.contract import Event, Fault, Launch, Record, Tokens
from matins.agents.opencode import access
from matins.agents.text import as_count, as_number, as_record, as_text
from matins.errors import quote

_REFUSALS = ("The user rejected permission", "The user has specified a rule", "This call is not allowed")
_LONG_WAIT_MS = 60_000
_CUT = {
    "length": errors.CUT_OFF,
    "content-filter": errors.FILTERED,
    "error": Fault("the answer was cut off by an error"),
}
_TIMED_OUT = "<shell_metadata>\nshell tool terminated command after exceeding timeout"


class Stream(Launch):
    """OpenCode has no closing event. A step that asks for no other is one, once the session is idle.

    Before that it may be the summary of a compaction, after which the work goes on.
    """

    def __init__(self) -> None:
        super().__init__()
        self.first: list[Record] = []
        self.command = ""
        self.may_end = self.is_idle = False
        self.calls: set[str] = set()
        self.priced = True
        self.said: list[str] = []
        self.may_be_report = False
        """The latest step has called no tool, and is not known to be a summary."""

    def feed(self, record: Record) -> Sequence[Record]:
        report, kind, part = self.report, record.get("type"), as_record(record.get("part"))
        if kind == "delta":
            report.extend_draft(as_text(record.get("text")))
            return ()
        if kind == "printing":
            report.printing = as_text(record.get("text"))
            return ()
        if part.get("synthetic"):  # OpenCode's own words to the model.
            if as_record(part.get("metadata")).get("compaction_continue"):
                self.may_be_report = False
            return ()
        records, self.first = self.first, []
        report.session_id = report.session_id or as_text(record.get("sessionID")) or None
        if kind == "model":
            report.model = as_text(record.get("model")) or None
            report.provider = as_text(record.get("provider")) or None
        elif kind == "server_failed":
            report.failed_servers[as_text(record.get("name"))] = as_text(record.get("status"))
        elif kind == "no_variant":
            report.notes.append(
                f"the model has no variant {quote(as_text(record.get('name')))}, so --effort did nothing"
            )
        elif kind == "step_start":
            # A report that fills the context is followed by a summary, and by a request to go on.
            if self.may_end and self.may_be_report:
                report.keep_answer()
            self.may_be_report = not report.fault  # Only a compaction follows an error.
            report.answered, report.fault, self.said, self.may_end = True, None, [], False
        elif kind == "text":
            self.said.append(as_text(part.get("text")))
            report.answer, report.draft = "\n\n".join(self.said) or None, ""
        elif kind == "tool_start":
            self.calls.add(as_text(part.get("id")))
        elif kind == "tool_use":
            report.acted, report.printing, self.may_be_report = True, "", False
            report.ended_a_command |= _TIMED_OUT in as_text(as_record(part.get("state")).get("output"))[-400:]
            if as_text(part.get("id")) in self.calls:
                self.calls.remove(as_text(part.get("id")))
                record = record | {"announced": True}
            if _was_refused(part):
                report.deny(_tool(part), text.path_in(as_record(part.get("state")).get("input")))
        elif kind in ("step_finish", "subagent_step"):
            self._count(part)
            if kind == "step_finish":
                self._end_step(part.get("reason"))
        elif kind in ("idle", "busy"):
            self.is_idle = kind == "idle"
        elif kind == "retry":
            self._retry(record)
        elif kind == "error":
            self.may_end, report.fault = True, _fault(as_record(record.get("error")))
            # All it says of a command that it does not have is "Unexpected server error".
            if self.command and not report.model:
                words = f"OpenCode has no command {quote(self.command)}, or could not start it"
                report.fault = report.fault._replace(message=f"{words}: {report.fault.message}")
        report.tools_open, report.closed = len(self.calls), self.may_end and self.is_idle
        return (*records, record)

    def _end_step(self, reason: object) -> None:
        report = self.report
        self.may_end = reason not in ("tool-calls", "unknown")
        report.answer = "\n\n".join(self.said) or None
        report.fault = report.fault or _CUT.get(as_text(reason))

    def _count(self, step: Record) -> None:
        report, usage = self.report, as_record(step.get("tokens"))
        cache = as_record(usage.get("cache"))
        output = as_count(usage.get("output")) + as_count(usage.get("reasoning"))
        tokens = Tokens(
            as_count(usage.get("input")), output, as_count(cache.get("read")), as_count(cache.get("write"))
        )
        if any(tokens):
            report.tokens = tokens.plus(report.tokens or Tokens())
            # A model with no price in OpenCode's list costs 0 in the stream.
            self.priced &= bool(as_number(step.get("cost")))
            report.cost = (report.cost or 0.0) + as_number(step.get("cost")) if self.priced else None

    def _retry(self, retry: Record) -> None:
        report, words, at = self.report, as_text(retry.get("message")), as_count(retry.get("next"))
        report.draft = ""
        # Only a retry-after header makes it wait that long, and it would wait for days.
        if at - as_count(retry.get("timestamp")) > _LONG_WAIT_MS:
            report.fault, report.hopeless = Fault(words, kind="quota", resets_at=at), True

    def finish(self, exit_code: int | None) -> Sequence[Record]:
        report = self.report
        report.closed |= self.may_end and exit_code == 0
        if report.session_file and not os.path.exists(report.session_file):
            report.session_file = None
        return self.first + ([{"type": "text", "part": {"text": report.draft}}] if report.draft else [])


def _fault(error: Record) -> Fault:
    data = as_record(error.get("data"))
    words = as_text(data.get("message")) or as_text(error.get("name")) or "OpenCode failed"
    status = as_count(data.get("statusCode")) or None
    return Fault(words, status, "auth" if error.get("name") == "ProviderAuthError" else None)


def _tool(part: Record) -> str:
    meant = as_record(as_record(part.get("state")).get("input")).get("tool")
    return as_text(meant if part.get("tool") == "invalid" else part.get("tool"))


def _was_refused(part: Record) -> bool:
    state = as_record(part.get("state"))
    if part.get("tool") == "invalid":
        # A tool that is denied outright is hidden from the model. MCP tools have an underscore.
        missing = "unavailable tool" in as_text(as_record(state.get("input")).get("error"))
        return missing and (_tool(part) in access.BUILT_IN or "_" in _tool(part))
    return as_text(state.get("error")).startswith(_REFUSALS)


def view(record: Record) -> Sequence[Event]:
    kind, part = record.get("type"), as_record(record.get("part"))
    if kind in ("text", "reasoning") and (words := as_text(part.get("text"))):
        return [Event("said" if kind == "text" else "thought", words)]
    if kind in ("tool_start", "tool_use"):
        state, tool, invalid = as_record(part.get("state")), _tool(part), part.get("tool") == "invalid"
        call = Event("call", "" if invalid else text.one_line(state.get("input")), tool)
        if kind == "tool_start":
            return [call]
        error = as_text(state.get("error"))
        failed = invalid or bool(error or as_record(state.get("metadata")).get("exit"))
        result = Event("result", error or as_text(state.get("output")), tool, failed)
        if _was_refused(part):
            result = Event("denied", "This call is not allowed in this run.", tool, True)
        return [result] if record.get("announced") else [call, result]
    if kind == "error":
        return [Event("notice", _fault(as_record(record.get("error"))).message, failed=True)]
    if kind == "retry":
        return [Event("notice", as_text(record.get("message")), failed=True)]
    if kind == "ignored_settings":
        path = quote(as_text(record.get("path")))
        return [Event("notice", f"Left out {path}, since you have not used OpenCode in this project.")]
    return ()
