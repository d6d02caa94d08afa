"""Unread results, trouble first."""

from functools import partial

from matins import clock
from matins.model.message import Entry
from matins.notify import inbox
from matins.store import lists, runs
from matins.tui import actions, lines, marks, turns
from matins.tui.desk import Desk
from matins.tui.lines import Column, Line, brief, put
from matins.tui.page import Key, Listing


class Inbox(Listing[int]):
    EMPTY = "Nothing unread. Press a to see what was read in the last 30 days."

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._read = False

    def title(self) -> Line:
        return self.heading(
            "Inbox", f"{self.desk.status.unread.total:,} unread", "and those read" * self._read
        )

    def load(self) -> None:
        self.show(lists.inbox_ids(self.store, self.words, read=self._read))

    def empty(self) -> str:
        return "Nothing has come in." if self._read and not self.words else super().empty()

    def columns(self, width: int) -> list[Column]:
        return [Column("  WHEN", 12), Column("WHAT", max(30, width // 4)), Column("")]

    def cells(self, item: int, width: int) -> list[Line]:
        if not (entry := lists.inbox_entry(self.store, item)):
            return [[], [], []]
        style = "dim" if entry.read_at else "bold red" if entry.attention else "bold"
        mark = "  " if entry.read_at else "! " if entry.attention else "• "
        title = brief(entry.title, style) + put(f" x{entry.repeats:,}" * (entry.repeats > 1), "dim")
        return [
            put(mark, style) + put(marks.moment(entry.at, self.desk.now)),
            title,
            brief(entry.text, "dim"),
        ]

    def below(self, item: int, width: int, height: int) -> list[Line]:
        if not (entry := lists.inbox_entry(self.store, item)):
            return []
        run, room = runs.get(self.store, entry.run_id or ""), height // 2 - 1
        is_prose = entry.kind == "answer" and run and run.agent != "shell"
        said = turns.answer(entry.text[: min(width * room, 2000)], width, not is_prose)
        if len(said) > room or len(entry.text) > min(width * room, 2000):
            said[room - 1 :] = [put("… enter shows the rest", "dim")]
        return [lines.rule(entry.title, width), *lines.sized(said, room)]

    def keys(self) -> list[Key]:
        keys, desk = [], self.desk
        if entry := lists.inbox_entry(self.store, self.chosen or 0):
            keys = [
                Key("enter", "open", partial(self._open, entry)),
                Key("m", "mark unread" if entry.read_at else "mark read", partial(self._mark, entry)),
                Key("M", "mark all read", self._mark_all),
                *actions.of_run(desk, entry.job_key),
            ]
        return [
            *keys,
            Key("a", "unread only" if self._read else "read too", self._switch_read),
            *self.search_keys(),
        ]

    def _open(self, entry: Entry) -> None:
        if not entry.read_at:
            self._mark(entry)
        if run := runs.get(self.store, entry.run_id or ""):
            actions.show_run(self.desk, run)
        elif entry.kind in ("hold", "budget"):
            self.desk.switch("Usage")
        elif entry.job_key:
            actions.show_job(self.desk, entry.job_key)

    def _mark(self, entry: Entry) -> None:
        if entry.read_at:
            self.desk.act("", lambda store: inbox.mark_unread(store, [entry.id]), bool)
            return
        self.desk.act("", lambda store: inbox.mark_read(store, [entry.id], clock.now()), bool)
        # At once, so that a second press finds the next entry and not this one again.
        if not self._read:
            self.show([each for each in self.items if each != entry.id])

    def _mark_all(self) -> None:
        """Those in the list, and so none that has come in while the question stood."""
        ids = list(set(self.items) & set(lists.inbox_ids(self.store)))
        mark = partial(self.desk.act, "Marking", lambda store: inbox.mark_read(store, ids, clock.now()), bool)
        self.desk.confirm(f"Mark {len(ids):,} read?", mark)

    def _switch_read(self) -> None:
        self._read = not self._read
        self.load()
