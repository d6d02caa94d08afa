"""A run as a chat, under its session's earlier turns. It opens at its end, and stays there while the run goes on."""

import os
from contextlib import suppress

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from matins import clock
from matins.agents.contract import Event
from matins.model.run import OPEN, Run
from matins.notify import inbox
from matins.service import transcripts
from matins.store import Store, lists, runs
from matins.tui import marks, queues
from matins.tui.actions import RUN_KEYS, JobPage, in_footer
from matins.tui.chat import conversation, lines, turns, window
from matins.tui.chat.lines import Line
from matins.tui.chat.view import Transcript
from matins.tui.dialogs import Prompt
from matins.tui.text import apart, brief, put

_LOOK_SECONDS = 0.1


class Chat(JobPage):
    run: Run
    BINDINGS = [
        Binding("enter", "next_attempt", "next attempt"),
        Binding("enter", "next_turn", "next turn"),
        *in_footer(RUN_KEYS, "retry", "kill", "reply"),
        Binding("f", "switch_whole", "full text"),
        Binding("space", "turn_page", "a page down", show=False),
        Binding("slash", "search", "search"),
        Binding("n", "next_match", "next match"),
    ]

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run, self._facts, self._transcript = run, Static(classes="facts"), Transcript(self._redraw)
        self._place = self._transcript.place
        self._copy: queues.Copy | None = None
        self._earlier: list[conversation.Part] = []
        self._next: Run | None = None
        self._live: Event | None = None
        self._drawn_from: object = None
        self._is_seen = False

    def body(self) -> ComposeResult:
        yield self._facts
        yield self._transcript

    def heading(self) -> Text:
        run = self.run
        attempt = f", attempt {run.attempt}" if run.attempt > 1 else ""
        about = f"  {clock.local(marks.began(run))}  {run.trigger}{attempt}"
        return put(run.job_id, "bold") + put(about, "dim")

    def on_mount(self) -> None:
        self.set_interval(_LOOK_SECONDS, self._look)

    def load(self) -> None:
        gone = self.run._replace(status="skipped", error="it was dropped, or joined to the record before it")
        run = runs.get(self.store, self.run.id) or gone
        self.view(run.job_key, run)
        if not self._earlier and (earlier := conversation.earlier_turns(self.store, run)):
            self._earlier = earlier
            self._place.forget()
        later = [run.next] if run.next else lists.turns_of_session(self.store, run, 1, later=True)
        self._next = runs.get(self.store, later[0]) if later else None
        if run.remote.queue and run.started_at and not self._copy:
            self._copy = queues.Copy(self.store.home, run, lambda: self.is_running)
        if run.status not in OPEN and not self._is_seen:
            self._is_seen = True
            self.app.background.change("", lambda store: inbox.run_seen(store, run.id, clock.now()))
        self._redraw()

    def offers(self, action: str) -> bool:
        return {
            "next_attempt": bool(self._next and self.run.next),
            "next_turn": bool(self._next and not self.run.next),
            "next_match": bool(self._place.words),
        }.get(action, super().offers(action))

    def action_next_attempt(self) -> None:
        self.app.show_run(self._next)

    action_next_turn = action_next_attempt

    def action_turn_page(self) -> None:
        self._transcript.action_page_down()

    def action_switch_whole(self) -> None:
        self._place.switch_whole()
        self._redraw()

    def action_search(self) -> None:
        def answered(words: str) -> None:
            self._place.seek("", None)
            self._find(words)

        self.app.push_screen(Prompt("Search this chat", answered=answered))

    def action_next_match(self) -> None:
        self._find(self._place.words)

    @property
    def _path(self) -> str | None:
        return self._copy.path if self._copy else conversation.path_of(self.store, self.run)

    @property
    def _parts(self) -> list[conversation.Part]:
        return [*self._earlier, self._path or b""]

    def _look(self) -> None:
        """For what changes with no word in the store."""
        if self.run.status not in OPEN and not self._copy:
            return
        with self.app.reporting():
            live = self._copy.live if self._copy else transcripts.live_text(self.store, self.run)
            size = _size(self._path)
            # Once the transcript has grown past it, the finished text may be there.
            self._live = Event(live.kind, live.text) if live and live.after_bytes >= (size or 0) else None
            seconds = clock.now() // 1000 if self.run.status == "running" else 0
            before, self._drawn_from = (
                self._drawn_from,
                (seconds, size, self._live, self._copy and self._copy.state),
            )
            if before != self._drawn_from:
                self._redraw()

    def _redraw(self) -> None:
        run, place, (width, height) = self.run, self._place, self._transcript.size
        if not (width and height):
            return
        is_growing = run.status in OPEN or bool(self._copy and self._copy.state)
        # Open only while it is read: Windows could not prune it otherwise.
        with self.app.reporting(), conversation.opened(self._parts) as file:
            shown = place.draw(file, run.agent, is_growing, self._ending(width), width, height)
            self._transcript.show([turns.marked(line, place.words) for line in shown])
        follow = "; End follows" if run.status in OPEN and place.top else ""
        who = " ".join(filter(None, (run.agent, run.model, run.remote.worker, place.progress))) + follow
        facts = apart(marks.facts(run, clock.now()), brief(who[-width // 2 :], "dim"), width)
        self._facts.update(facts, layout=False)

    def _ending(self, width: int) -> list[Line]:
        run, size = self.run, _size(self._path)
        said = turns.of_event(self._live, width, whole=True) if self._live and run.status in OPEN else []
        if not size and run.final_text:
            as_written = run.agent == "shell" or self._place.whole
            said += lines.answer(run.final_text.strip(), width, as_written=as_written)
        if remarks := marks.remarks(run):
            said += [[], *(line for each in remarks for line in lines.wrapped(each.text, width, each.style))]
        if self._copy:
            note = self._copy.state
        else:
            was_kept = (
                run.status in ("ok", "failed")
                and run.started_at
                and not (run.start.inside or run.start.looks)
            )
            note = "its transcript is no longer kept" if was_kept and size is None else None
        return said + ([[], *lines.wrapped(note, width, "dim")] if note else [])

    def _find(self, words: str) -> None:
        place, parts, agent = self._place, self._parts, self.run.agent
        if not words or place.next_row(words):
            self._redraw()
            return
        start = place.resume_at

        def work(_: Store) -> window.Block | None:
            with conversation.opened(parts) as file:
                limit = window.size(file, True)
                return window.find(file, words, start, limit, agent) or window.find(
                    file, words, 0, start, agent
                )

        def found(block: window.Block | None) -> None:
            self.app.say("" if block else f'"{words}" is not in this chat.')
            if self.is_attached:
                place.seek(words if block else "", block)
                self._redraw()
                self.refresh_frame()

        self.app.say("Searching…")
        self.app.background.read(work, found)


def _size(path: str | None) -> int | None:
    with suppress(FileNotFoundError):
        return os.path.getsize(path) if path else None
    return None
