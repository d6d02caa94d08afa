"""A run as a chat. It opens at its end, and stays there while the run goes on."""

import os
from contextlib import suppress
from functools import partial

from matins import clock
from matins.model.run import OPEN, Run
from matins.notify import inbox
from matins.store import Store, runs
from matins.tui import actions, lines, marks, queues, turns, window
from matins.tui.desk import Desk, Question
from matins.tui.lines import Line, put
from matins.tui.page import Key, Page, Typing
from matins.tui.scroll import Scroll


class Chat(Page):
    def __init__(self, desk: Desk, run: Run) -> None:
        super().__init__(desk)
        self.run, self._scroll = run, Scroll()
        self._copy: queues.Copy | None = None
        self._stirred: object = None
        self._is_seen = False

    def title(self) -> Line:
        run = self.run
        attempt = f", attempt {run.attempt}" if run.attempt > 1 else ""
        return put(run.job_id, "bold") + put(
            f"  {clock.local(marks.began(run))}  {run.trigger}{attempt}", "dim"
        )

    def load(self) -> None:
        gone = self.run._replace(status="skipped", error="it was dropped, or joined to the record before it")
        self.run = run = runs.get(self.store, self.run.id) or gone
        if run.status not in OPEN and not self._is_seen:
            self._is_seen = True
            self.desk.act("", lambda store: inbox.run_seen(store, run.id, clock.now()), bool)

    def stirs(self) -> bool:
        seconds = clock.now() // 1000 if self.run.status == "running" else 0
        before, self._stirred = self._stirred, (seconds, _size(self._path), self._copy and self._copy.state)
        return before != self._stirred

    def draw(self, width: int, height: int) -> list[Line]:
        run, scroll, self.room = self.run, self._scroll, max(1, height - 2)
        if run.remote.queue and run.started_at and not self._copy:
            self._copy = queues.Copy(self.store.home, run, lambda: self in self.desk.stack)
        growing = run.status in OPEN or bool(self._copy and self._copy.state)
        shown = scroll.draw(self._path, run.agent, growing, self._ending(width), width, self.room)
        who = " ".join(filter(None, (run.agent, run.model, run.remote.worker, scroll.progress)))
        head = lines.apart(turns.facts(run, self.desk.now), lines.brief(who[-width // 2 :], "dim"), width)
        return [head, [], *(turns.marked(line, scroll.words) for line in shown)]

    def move(self, rows: int) -> None:
        self._scroll.move(rows)

    def jump(self, to_end: bool) -> None:
        self._scroll.jump(to_end)

    def keys(self) -> list[Key]:
        scroll, then = self._scroll, runs.get(self.store, self.run.next or "")
        keys = [Key("enter", "next attempt", partial(actions.show_run, self.desk, then))] if then else []
        keys += actions.of_run(self.desk, self.run.job_key)
        keys.append(Key("f", "shorten" if scroll.whole else "full text", scroll.switch_whole))
        keys.append(Key(" ", "move", partial(self.move, self.room), False))
        keys.append(Key("/", "search", self._ask_for_words))
        keys += [Key("n", "next match", partial(self._find, scroll.words))] * bool(scroll.words)
        return keys + [Key("end", "follow", partial(scroll.jump, True))] * (
            self.run.status in OPEN and bool(scroll.top)
        )

    @property
    def _path(self) -> str | None:
        return (
            self._copy.path
            if self._copy
            else self.run.transcript and os.path.join(self.store.home, self.run.transcript)
        )

    def _ending(self, width: int) -> list[Line]:
        run, said = self.run, []
        if not _size(self._path) and run.final_text:
            said += turns.answer(run.final_text.strip(), width, run.agent == "shell" or self._scroll.whole)
        if remarks := turns.remarks(run, width):
            said += [[], *remarks]
        if self._copy:
            note = self._copy.state
        else:
            was_kept = run.status in ("ok", "failed") and run.started_at and not run.start.inside
            note = "its transcript is no longer kept" if was_kept and _size(self._path) is None else None
        return said + ([[], *lines.wrapped(note, width, "dim")] if note else [])

    def _ask_for_words(self) -> None:
        def answered(words: str) -> None:
            self.desk.question = None
            self._scroll.seek("", None)
            self._find(words)

        self.desk.question = Question("Search this run", answered, Typing())

    def _find(self, words: str) -> None:
        scroll, path, agent = self._scroll, self._path, self.run.agent
        if not words or not path or scroll.next_row(words):
            return
        start = scroll.resume_at

        def work(_: Store) -> window.Block | None:
            with open(path, "rb") as file:
                limit = window.size(file, True)
                return window.find(file, words, start, limit, agent) or window.find(
                    file, words, 0, start, agent
                )

        def found(block: window.Block | None) -> None:
            self.desk.say("" if block else f'"{words}" is not in this run.')
            scroll.seek(words if block else "", block)

        self.desk.say("Searching…")
        self.desk.fetch(work, found)


def _size(path: str | None) -> int | None:
    with suppress(FileNotFoundError):
        return os.path.getsize(path) if path else None
    return None
