"""Codex's session file, read as it grows (as seen in 0.177.4).

It has what the stream lacks: the model, each request's tokens, subagents, and the calls that were refused.
Newer models call no tool directly: they give `exec` a script, whose calls show only as items.
"""

import json
import os
import re

from matins import clock
from matins.agents.codex import folders, quota
from matins.agents.contract import Record, Report, Tokens
from matins.agents.tail import Tail
from matins.agents.text import as_count, as_record, as_text, text_of

_REJECTED = re.compile(
    r"patch rejected|approval request failed|approval policy is|\w+ failed: .{0,40}Rejected\("
    r"|(exec command )?rejected by (user|configuration)|automatic approval review denied"
    r"|(Wall time: .*\nOutput:\n)?.{0,30}MCP tool call (requires approval|cancelled: interactive approval)"
)
_FAILED = re.compile(r"^Process exited with code [1-9]", re.MULTILINE)
SANDBOX_WORDS = re.compile(
    r"read-only file system|not permitted|permission denied|sandbox|seccomp|landlock", re.IGNORECASE
)
_SCRIPTS = ("exec", "wait")
STREAMED = {
    "AgentMessage": "agent_message",
    "CommandExecution": "command_execution",
    "FileChange": "file_change",
    "McpToolCall": "mcp_tool_call",
}
"""Items that the stream has too, by their names here and there."""


def tokens_of(usage: Record) -> Tokens:
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    sent, output, read, written = (as_count(usage.get(name)) for name in names)
    return Tokens(max(0, sent - read - written), output, read, written)


class Rollout:
    def __init__(self, path: str, offset: int, report: Report) -> None:
        self.path, self.tail, self.report = path, Tail(path, offset), report
        self.calls: dict[str, Record] = {}
        self.items = 0
        self.said = ""
        self.is_answering = False
        """The reply under way has a message that is no commentary, and has called no tool since."""
        self.parts: list[str] = []
        """Its messages before the last. The stream does not tell them from commentary."""
        self.error: Record = {}
        self.resets_at: int | None = None
        self.turns: set[str] = set()
        self.responses: set[str] = set()
        self.subagents: dict[str, Tail | None] = {}

    def read(self) -> list[tuple[int, Record]]:
        """Take the new lines into the report. Returns each refusal, after the count of items that precede it."""
        refusals = [(self.items, refused) for line in self.tail.records() if (refused := self._take(line))]
        done: set[str] = set()
        while threads := self.subagents.keys() - done:
            done |= threads
            for thread in threads:
                self._follow(thread)
        return refusals

    def _follow(self, thread: str) -> None:
        """A subagent has a file of its own, which may begin with a copy of its parent's or an earlier run."""
        sessions = os.path.normpath(os.path.join(self.path, *[os.pardir] * 4))
        if not self.subagents[thread] and (path := folders.find(thread, sessions)):
            self.subagents[thread] = Tail(path)
        for line in tail.records() if (tail := self.subagents[thread]) else ():
            payload = as_record(line.get("payload"))
            self._note_subagents(as_record(payload.get("item")))
            if (
                line.get("type") == "token_usage_record"
                and as_text(payload.get("root_turn_id")) in self.turns
            ):
                self._count(payload)

    def _note_subagents(self, item: Record) -> None:
        receivers = item.get("receiver_thread_ids")
        for thread in (item.get("agent_thread_id"), *(receivers if isinstance(receivers, list) else ())):
            if as_text(thread) and not self.path.endswith(f"{thread}.jsonl"):
                self.subagents.setdefault(as_text(thread), None)

    def _count(self, usage: Record) -> None:
        # Some gateways give every response the same id.
        response = repr([usage.get(name) for name in ("thread_id", "response_id", "thread_token_usage")])
        if response not in self.responses:
            self.responses.add(response)
            self.report.tokens = tokens_of(as_record(usage.get("usage"))).plus(self.report.tokens or Tokens())

    def _take(self, line: Record) -> Record | None:
        report, payload = self.report, as_record(line.get("payload"))
        kind = payload.get("type") or line.get("type")
        if kind == "token_usage_record":
            report.earlier_answers += self.parts
            report.answered, self.is_answering, self.parts = True, False, []
            self.turns.add(as_text(payload.get("root_turn_id")))
            self._count(payload)
        elif kind == "thread_settings_applied":
            settings = as_record(payload.get("thread_settings"))
            report.provider = as_text(settings.get("model_provider_id")) or report.provider
        elif kind == "turn_context":
            report.model = as_text(payload.get("model")) or report.model
            self.turns.add(as_text(payload.get("root_turn_id")))
        elif kind == "token_count":
            quota.take_limits(report, as_record(payload.get("rate_limits")), clock.now())
            windows = map(as_record, as_record(payload.get("rate_limits")).values())
            spent = [as_count(w.get("resets_at")) for w in windows if as_count(w.get("used_percent")) >= 100]
            self.resets_at = max(spent, default=0) * 1000 or None
        elif kind == "task_complete":
            self.error = as_record(payload.get("error"))
        elif kind in ("function_call", "custom_tool_call"):
            self.calls[as_text(payload.get("call_id"))] = payload
            report.acted, self.is_answering, self.parts = True, False, []
        elif kind == "web_search_call":  # The provider runs it within the reply.
            self.is_answering, self.parts = False, []
        elif kind == "item_completed":
            return self._item(as_record(payload.get("item")))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            call = self.calls.pop(as_text(payload.get("call_id")), {})
            return self._judge(call, text_of(payload.get("output")))
        return None

    def _item(self, item: Record) -> Record | None:
        self._note_subagents(item)
        self.items += as_text(item.get("type")) in STREAMED
        if item.get("type") == "AgentMessage":
            if self.is_answering and self.said:
                self.parts.append(self.said)
            self.said, self.is_answering = text_of(item.get("content")), item.get("phase") != "commentary"
        elif item.get("type") == "HookPrompt" and self.said:
            self.report.earlier_answers.append(self.said)
        call = self.calls.get(as_text(item.get("id")), {})
        scripts = [script for script in self.calls.values() if script.get("name") in _SCRIPTS]
        for each in (call, *scripts):
            each["streamed"] = True
        if not (refusal := self._refusal(item)):
            return None
        for each in (call, *scripts):
            each["judged"] = True
        return self._refused(*refusal)

    def _refusal(self, item: Record) -> tuple[str, str] | None:
        kind, error = item.get("type"), as_text(as_record(item.get("error")).get("message"))
        if kind == "FileChange" and item.get("status") == "declined":
            return "apply_patch", as_text(item.get("stderr"))
        if kind == "McpToolCall" and _REJECTED.match(error):
            return f"mcp__{as_text(item.get('server'))}__{as_text(item.get('tool'))}", error
        return None

    def _judge(self, call: Record, output: str) -> Record | None:
        """For a refusal that left no item, or an item that does not tell."""
        if not call or call.get("judged"):
            return None
        if call.get("name") in _SCRIPTS:
            error = output.rpartition("Script error:\n")[2] if output.startswith("Script failed") else ""
            tool = "apply_patch" if "patch" in error[:20] else "shell"
            script = None if call.get("streamed") else as_text(call.get("input"))
            return self._refused(tool, error, script) if _REJECTED.match(error) else None
        is_shell, streamed = call.get("name") == "exec_command", call.get("streamed")
        head, _, printed = output.partition("\nOutput:\n")
        # Codex 0.177 leaves a command out of the stream when it takes its failure for the sandbox's doing.
        blocked = is_shell and not streamed and _FAILED.search(head) and SANDBOX_WORDS.search(printed)
        if not (blocked or _REJECTED.match(output)):
            return None
        name = "__".join(filter(None, (as_text(call.get("namespace")), as_text(call.get("name")))))
        return self._refused(
            "shell" if is_shell else name, printed or output, None if streamed else _arguments(call)
        )

    def _refused(self, tool: str, words: str, call: object = None) -> Record:
        """`call` is the arguments of one that the stream has not shown."""
        self.report.deny(tool)
        return {"type": "refused", "tool": tool, "call": call, "text": words}


def _arguments(call: Record) -> object:
    try:
        arguments = as_record(json.loads(as_text(call.get("arguments"))))
    except ValueError:  # A patch is free text.
        return " ".join(re.findall(r"^\*\*\* \w+ File: (.*)", as_text(call.get("input")), re.MULTILINE))
    return arguments.get("cmd", arguments)
