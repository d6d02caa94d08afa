"""Gemini's stream, read into a report and shown as events."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
lazy import shutil

from matins.agents import errors, text
from matins.agents.contract import Event, Fault, Launch, Record, Request, Tokens
from matins.agents.gemini import access, folders, quota
from matins.agents.tail import Tail
from matins.agents.text import as_count, as_record, as_records, as_text
from matins.errors import quote

_NOT_LOGGED_IN, _NOT_TRUSTED = 41, 55
# Gemini tries ten times, over four minutes. That is worth the wait only when there is work to lose.
_FIRST_ATTEMPTS = 4
_HELD_CHARACTERS = 1 << 20
_NOT_SENT = Fault("Gemini asked the model nothing, as it does when its context window would overflow")
_BROKE_OFF = Fault("the answer broke off before its end")
_SERVER_FAILED = r"\[MCP error\] Error (?:during discovery for|connecting to) MCP server '([^']+)': (.*)"
# 0.72.0 prints the error's words without its name.
_INELIGIBLE = r"IneligibleTierError|(?:no longer supported|not eligible) for Gemini Code Assist"
_TIMED_OUT = "Command was automatically cancelled because it exceeded the timeout"


class Stream(Launch):
    """Gemini cannot be told where to keep a session, so the job's own is moved there and back."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self.request = request
        self.is_own = True
        self.chat: Tail | None = None
        self.began = ""
        self.replies: dict[str, Tokens] = {}
        self.answers: dict[str, str] = {}
        """The text of each reply that called no tool, as the session has it."""
        self.calls: dict[str, Record] = {}
        self.held: list[str] = []
        self.held_size = 0
        self.status: int | None = None
        self.last_error = ""
        self.awaits_reply = True
        self.hears_ends = self.awaits_end = False
        """After a tool's result, Gemini takes a reply that has no end for whole (0.72.0)."""
        self.cut: dict[int, Fault] = {}
        """The replies that were cut off, by their total of tokens. Some are not of the conversation."""
        self.last_total = 0
        self.outputs: dict[str, str] = {}
        """What the session's file has as the results of the latest calls."""
        self.blank_results: list[Record] = []
        self.debug_log = os.path.join(request.sessions, "debug.log")
        """Only this names an MCP server that failed. A sandbox lets Gemini write in that folder."""
        self.report.provider = "google"

    def feed(self, record: Record) -> Sequence[Record]:
        kind = record.get("type")
        if kind == "message" and record.get("role") == "user":
            return ()
        if kind == "finish":  # From run.js.
            self.awaits_reply, self.awaits_end, self.hears_ends = False, False, True
            if record.get("reason") != "STOP":
                fault = errors.CUT_OFF if record.get("reason") == "MAX_TOKENS" else errors.FILTERED
                self.cut[as_count(record.get("total"))] = fault
            return ()
        results = self._filled_results() if kind != "tool_result" else []
        return (*results, *self._take(record))

    def _take(self, record: Record) -> Sequence[Record]:
        report, kind = self.report, record.get("type")
        if kind == "message":
            delta = as_text(record.get("content"))
            self._answered()
            report.extend_draft(delta)
            self.held.append(delta)
            self.held_size += len(delta)
            return self._said() if self.held_size > _HELD_CHARACTERS else ()
        if kind not in ("init", "tool_use", "tool_result", "error", "result"):
            return (record,)
        said = self._said()
        if kind == "init":
            report.session_id = as_text(record.get("session_id")) or None
            report.model = as_text(record.get("model")) or None
            self.began = as_text(record.get("timestamp"))
        elif kind == "tool_use":
            self._answered()
            self.calls[as_text(record.get("tool_id"))] = record
            report.acted = True
        elif kind == "tool_result":
            report.answer, self.awaits_reply, self.awaits_end = None, True, self.hears_ends
            report.ended_a_command |= as_text(record.get("output")).startswith(_TIMED_OUT)
            call = self.calls.pop(as_text(record.get("tool_id")), {})
            record = record | {"tool_name": as_text(call.get("tool_name"))}
            if _was_refused(record):
                report.deny(record["tool_name"], text.path_in(call.get("parameters")))
            self._count_so_far()
            if self.blank_results or not (record.get("output") or record.get("error")):
                self.blank_results.append(record)
                report.tools_open = len(self.calls)
                return said
        elif kind == "error":
            if as_text(record.get("message")).startswith("Agent execution blocked"):
                self._count_so_far()
                self._drop_broken_tries()
                report.keep_answer()
            # Even a warning, since a loop or a hook's veto ends the work and the result still says success.
            report.fault = Fault(as_text(record.get("message")) or "Gemini failed")
        else:
            self._close(record)
        report.tools_open = len(self.calls)
        return (*said, record)

    def _filled_results(self) -> list[Record]:
        """The stream has no result for a tool that shows nothing, such as read_file. The session gets it later."""
        results, self.blank_results = self.blank_results, []
        if results and not self.report.closed:
            self._count_so_far()
        outputs, self.outputs = self.outputs, {}
        return [
            each | {"output": each.get("output") or outputs.get(as_text(each.get("tool_id")), "")}
            for each in results
        ]

    def _answered(self) -> None:
        self.report.answered, self.awaits_reply = True, False
        if not self.report.hopeless:
            self.report.fault = None

    def _said(self) -> list[Record]:
        words, self.held, self.held_size, self.report.draft = "".join(self.held), [], 0, ""
        if not words:
            return []
        self.report.answer = ((self.report.answer or "") + words)[: 4 * _HELD_CHARACTERS]
        return [{"type": "message", "role": "assistant", "content": words}]

    def _drop_broken_tries(self) -> None:
        """Gemini asks again if a reply breaks off, and streams both as one. The session has only the whole one."""
        said, answers = (self.report.answer or "").rstrip(), tuple(self.answers.values())
        whole = max(filter(said.endswith, answers), key=len, default="")
        start = said.removesuffix(whole).rstrip()
        if whole and start and not start.endswith(answers):
            self.report.answer = whole

    def _close(self, result: Record) -> None:
        report, stats = self.report, as_record(result.get("stats"))
        self._count_so_far()
        self._drop_broken_tries()
        report.closed = True
        if result.get("status") != "success":
            words = as_text(as_record(result.get("error")).get("message"))
            report.fault = Fault(words, self.status) if words else report.fault or Fault("Gemini failed")
        elif not report.fault:
            cut = _BROKE_OFF if self.awaits_end else self.cut.get(self.last_total)
            report.fault = _NOT_SENT if self.awaits_reply else cut
        tokens = _tokens(stats.get("input_tokens"), stats.get("cached"), stats.get("total_tokens"))
        report.tokens = tokens if any(tokens) else None
        # Under "auto" a small model picks the one that does the work.
        models = as_record(stats.get("models")).items()
        used = {name: as_count(as_record(each).get("total_tokens")) for name, each in models}
        report.model = max(used, key=used.__getitem__, default=report.model)

    def _count_so_far(self) -> None:
        """Only the result has tokens, and a run that is ended has no result. Subagents' are not in here."""
        report = self.report
        if not self.chat and (path := self._file()):
            self.chat = Tail(path)
        for message in self.chat.records(b'"tokens"') if self.chat else ():
            usage = as_record(message.get("tokens"))
            if usage and as_text(message.get("timestamp")) >= self.began:
                # A reply is written again each time that one of its calls changes.
                tokens = _tokens(usage.get("input"), usage.get("cached"), usage.get("total"))
                if as_text(message.get("id")) not in self.replies:
                    self.last_total = as_count(usage.get("total"))
                self.replies[as_text(message.get("id"))] = tokens
                if message.get("toolCalls"):
                    self.answers.pop(as_text(message.get("id")), None)
                elif words := as_text(message.get("content")).strip():
                    self.answers[as_text(message.get("id"))] = words
                self.outputs |= _outputs(message)
                report.tokens = Tokens(*map(sum, zip(*self.replies.values(), strict=True)))
                report.model = as_text(message.get("model")) or report.model

    def _file(self) -> str | None:
        return (
            folders.find(self.report.session_id, folders.chats(self.request))
            if self.report.session_id
            else None
        )

    def feed_error(self, line: str) -> None:
        self.last_error = re.sub(r"\x1b\[\d+m", "", line).strip() or self.last_error
        if status := re.fullmatch(r"  status: (\d{3}),?\s*", line):
            self.status = int(status[1])
        if re.search(_INELIGIBLE, line):
            words = f"Google does not serve this login, so give the job GEMINI_API_KEY: {self.last_error}"
            self.report.fault, self.report.hopeless = Fault(words, kind="auth"), True
        if line.rstrip().endswith(f"Policy file error in {access.POLICY}:"):
            # It would go on without the rule.
            self.report.fault = Fault(
                "Gemini cannot read the rules that hold it to this job's access; upgrade it"
            )
            self.report.hopeless = True
        retry = re.match(r"Attempt (\d{1,3}) failed(?: with status (\d{3}))?.*Retrying", line)
        if retry and int(retry[1]) >= _FIRST_ATTEMPTS and not (self.report.answered or self.report.closed):
            self.report.fault = Fault(line.strip(), int(retry[2]) if retry[2] else None)
            self.report.hopeless = True

    def finish(self, exit_code: int | None) -> Sequence[Record]:
        report, said = self.report, [*self._filled_results(), *self._said()]
        self._read_debug_log()
        if not report.closed:
            self._count_so_far()
        if exit_code == _NOT_LOGGED_IN and not report.hopeless:
            report.fault = quota.login_fault(self.last_error, self.request.env)
        elif exit_code == _NOT_TRUSTED and (variables := access.env_file(self.request)):
            report.fault = Fault(
                f"Gemini would load {quote(variables)}, and you have not trusted this folder in Gemini;"
                f" start gemini in {quote(self.request.cwd)} once and choose to trust it"
            )
        elif report.closed and report.fault:
            # The exit code is the HTTP status modulo 256; 143 and below may be a signal or Gemini's own.
            report.fault = report.fault._replace(
                status=exit_code + 256 if exit_code and 143 < exit_code < 256 else self.status
            )
        if not (path := self._file()):
            report.session_id = None
        elif self.is_own:
            os.makedirs(self.request.sessions, exist_ok=True)
            kept = os.path.join(self.request.sessions, os.path.basename(path))
            report.session_file = shutil.move(path, kept)
        return said

    def _read_debug_log(self) -> None:
        for line in Tail(self.debug_log).lines(b"] [MCP error] "):
            if found := re.search(_SERVER_FAILED, line.decode(errors="replace")):
                self.report.failed_servers[found[1]] = found[2].strip()
        with suppress(OSError):
            os.remove(self.debug_log)


def _outputs(message: Record) -> dict[str, str]:
    return {
        as_text(call.get("id")): as_text(as_record(response.get("response")).get("output"))
        for call in as_records(message.get("toolCalls"))
        for part in as_records(call.get("result"))
        if (response := as_record(part.get("functionResponse")))
    }


def _tokens(sent: object, cached: object, total: object) -> Tokens:
    """Thinking is paid for as output, and is only in the total."""
    sent, cached, total = as_count(sent), as_count(cached), as_count(total)
    return Tokens(max(0, sent - cached), max(0, total - sent), cached)


def _was_refused(result: Record) -> bool:
    error = as_record(result.get("error"))
    if error.get("type") == "tool_not_registered":
        tool = as_text(result.get("tool_name"))
        return tool in access.GUARDED or tool.startswith("mcp_")
    return error.get("type") in ("policy_violation", "path_not_in_workspace") or as_text(
        error.get("message")
    ).startswith("Path not in workspace")


def view(record: Record) -> Sequence[Event]:
    kind, tool = record.get("type"), as_text(record.get("tool_name"))
    error = as_text(as_record(record.get("error")).get("message"))
    if kind == "message" and record.get("role") == "assistant":
        return [Event("said", as_text(record.get("content")))]
    if kind == "tool_use":
        return [Event("call", text.one_line(record.get("parameters")), tool)]
    if kind == "tool_result" and _was_refused(record):
        withheld = record["error"].get("type") == "tool_not_registered"
        return [Event("denied", "This tool is not allowed in this run." if withheld else error, tool, True)]
    if kind == "tool_result":
        return [Event("result", error or as_text(record.get("output")), tool, bool(error))]
    if kind == "error" or (kind == "result" and error):
        return [Event("notice", error or as_text(record.get("message")), failed=True)]
    return ()
