"""A run as a chat, for `show` and `run`."""

import os
import sys
from collections import deque
from collections.abc import Iterable

from matins import clock, plain
from matins.agents.contract import Event
from matins.cli import live, out
from matins.cli.log import took
from matins.execute import view
from matins.model.run import OPEN, Run
from matins.notify import inbox
from matins.service import transcripts
from matins.store import Error, Store, runs
lazy from matins.sandbox import rules
lazy from matins.service import manual

_RESULT_LINES = 5
_WIDEST = 200
_BILLING = {"plan": "within the plan", "billed": "billed", "overage": "billed as overage"}


def show(store: Store, run: Run, *, follow: bool = False, meta: bool = True, tail: int | None = None) -> Run:
    """Returns the run as it then stands."""
    if meta:
        when = clock.local(run.started_at or run.finished_at or run.created_at)
        attempt = f", attempt {run.attempt}" if run.attempt > 1 else ""
        name = out.paint(run.job_id, "bold") + (
            f" in {plain.folder(run.work.folder)}" if run.work.folder else ""
        )
        out.say(f"{name}  {when}  {out.paint(f'{run.trigger}{attempt}  {run.id}', 'dim')}")
    chat = _Chat(run)
    events: Iterable[Event] = chat.events(store, follow, is_live=tail is None)
    for event in events if tail is None else deque(events, tail):
        chat.put(event)
    if stored := runs.get(store, run.id):
        run = stored
    elif follow:  # Its record has joined the one before.
        run = manual.wait(store, run)
    if not chat.has_any and run.final_text:
        chat.put(Event("said", run.final_text))
    chat.end_line()
    if meta:
        footer(run)
    return run


def footer(run: Run) -> None:
    facts = [out.state(run.outcome + (f" x{run.slots}" if run.slots > 1 else ""))]
    facts += [f"{run.cause.tries} tries"] if run.cause.tries > 1 else []
    facts += [took(run)] if took(run) != "-" else []
    if run.tokens is not None:
        sent = run.tokens - (run.output_tokens or 0)
        cached = f" ({plain.amount(run.cache_read_tokens)} cached)" if run.cache_read_tokens else ""
        facts += [f"↑{plain.amount(sent)}{cached} ↓{plain.amount(run.output_tokens or 0)}"]
    facts += [plain.dollars(run.cost, run.estimated)] if run.cost is not None else []
    facts += [_BILLING[run.billing]] if run.billing else []
    out.say("\n" + "  ".join([*facts, out.paint(" ".join(filter(None, (run.agent, run.model))), "dim")]))
    notes = [run.error] if run.error else []
    if denied := run.denied:
        notes.append(f"refused: {', '.join(denied)}")
    if run.blocked:
        notes += rules.of_blocked(run.blocked)
    if (worktree := run.worktree) and (summary := worktree.summary()):
        notes.append(summary)
        if worker := run.remote.worker:
            notes.append(f"branch {worktree.branch} of {worktree.repository}, on the worker {worker}")
        elif worktree.proposal:
            notes.append(f"branch {worktree.branch}; to read it: matins diff {worktree.proposal}")
    if (
        run.status in ("ok", "failed")
        and run.started_at
        and not (run.transcript or run.remote.worker)
        and not (run.start.inside or run.start.looks)
    ):
        notes.append("its transcript is no longer kept")
    for note in [*notes, *run.notes]:
        out.say(note)


class _Chat:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.has_any = False
        self._last = ""
        self._mid_line = False
        self._ahead = live.Ahead()

    def events(self, store: Store, follow: bool, *, is_live: bool) -> Iterable[Event]:
        read_bytes = 0

        def on_wait() -> None:
            found = is_live and self.run.agent != "shell" and transcripts.live_text(store, self.run)
            if found and found.after_bytes == read_bytes:
                self._end_output()
                self._ahead.extend(found)
            sys.stdout.flush()

        for line in transcripts.lines(store, self.run, follow, on_wait):
            read_bytes += len(line)
            if follow and not self.has_any:  # Which agent it is may be settled only by its runner.
                self.run = runs.get(store, self.run.id) or self.run
            yield from view.decode(line, self.run.agent)

    def end_line(self) -> None:
        self._ahead.end()
        self._end_output()

    def _end_output(self) -> None:
        if self._mid_line:
            out.say()
        self._mid_line = False

    def put(self, event: Event) -> None:
        kind, text = event.kind, event.text
        if kind == "stderr" and self.run.agent != "shell" and self.run.status != "failed":
            return  # Agents warn of much that does not matter.
        if self._ahead.takes(event):
            self._last, self.has_any = kind, True
            return
        raw, was_raw = kind in ("output", "stderr"), self._last in ("output", "stderr")
        if not (raw and was_raw):
            self.end_line()
            if not (kind in ("result", "denied") or (raw and self._last == "notice")):
                out.say()
        self._last, self.has_any = kind, True
        if raw:
            out.write(out.paint(text, "dim" if kind == "stderr" else ""))
            self._mid_line = not text.endswith("\n")
        elif kind == "prompt":
            out.say(out.paint("> " + text.rstrip().replace("\n", "\n> "), "cyan"))
        elif kind == "said":
            out.say(text.strip())
        elif kind == "call":
            out.say(f"{out.paint('● ' + event.tool, 'bold')} {text}")
        elif kind == "denied":
            out.say(out.paint(f"  refused {event.tool}: {plain.line(text)}", "yellow"))
        elif kind == "result":
            out.say(out.paint(_start_of(text), "red" if event.failed else "dim"))
        else:
            out.say(out.paint(f"· {plain.line(text, 400)}", "dim"))


def _start_of(text: str) -> str:
    lines = text.strip("\n").split("\n", _RESULT_LINES)
    shown = [line if len(line) <= _WIDEST else line[:_WIDEST] + "…" for line in lines[:_RESULT_LINES]]
    if len(lines) > _RESULT_LINES:
        rest = lines[-1].count("\n") + 1
        shown.append(f"… {plain.count(rest, 'more line')}")
    return "\n".join(live.MARGIN + line for line in shown)


def mark_read(store: Store, run: Run) -> None:
    """What a person has been shown is no longer unread."""
    if os.environ.get("MATINS_RUN_ID") or run.status in OPEN:
        return
    try:
        inbox.run_seen(store, run.id, clock.now())
    except Error:
        pass  # It stays unread, and the command has still done what it was asked.
