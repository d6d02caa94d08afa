"""Unread results, trouble first."""

from functools import partial

from rich.text import Text
from textual.binding import Binding

from matins import clock
from matins.model.message import Entry
from matins.notify import inbox
from matins.store import lists, runs
from matins.tui import marks
from matins.tui.actions import RUN_KEYS, JobPage, in_footer
from matins.tui.page import SEARCH, Listing
from matins.tui.text import Prose, brief, put
from matins.tui.widgets import PREVIEW_CHARACTERS, Column


class Inbox(Listing[int], JobPage):
    EMPTY = "Nothing unread. Press a to see what was read in the last 30 days."
    BINDINGS = [
        Binding("enter", "open", "open"),
        Binding("m", "mark_read", "mark read"),
        Binding("m", "mark_unread", "mark unread"),
        Binding("M", "mark_all", "mark all read", show=False),
        *in_footer(RUN_KEYS, "retry", "reply"),
        Binding("a", "switch_read", "read too", show=False),
        SEARCH,
    ]
    _with_read = False
    _entry: Entry | None = None

    def heading(self) -> Text:
        unread = f"{self.app.status.unread.total:,} unread"
        return self.titled("Inbox", unread, "and those read" if self._with_read else "")

    def load(self) -> None:
        self.show(lists.inbox_ids(self.store, self.words, read=self._with_read))

    def empty(self) -> str:
        return "Nothing has come in." if self._with_read and not self.words else super().empty()

    def columns(self, width: int) -> list[Column]:
        return [Column("  WHEN", 12), Column("WHAT", max(30, width // 4)), Column("")]

    def cells(self, row: int) -> list[Text]:
        if not (entry := lists.inbox_entry(self.store, row)):
            return []
        mark, style = (
            ("  ", "dim") if entry.read_at else ("! ", "bold red") if entry.attention else ("• ", "bold")
        )
        return [
            put(mark, style) + put(marks.moment(entry.at, self.app.now)),
            brief(entry.title, style) + put(f" x{entry.repeats:,}" if entry.repeats > 1 else "", "dim"),
            brief(entry.text, "dim"),
        ]

    def choose(self, row: int | None) -> None:
        self._entry = entry = lists.inbox_entry(self.store, row or 0)
        if entry is None:
            self.view(None)
            return
        self.view(entry.job_key, run := runs.get(self.store, entry.run_id or ""))
        is_markdown = entry.kind == "answer" and run is not None and run.agent != "shell"
        self.preview(entry.title, Prose(entry.text[:PREVIEW_CHARACTERS], is_markdown=is_markdown))

    def offers(self, action: str) -> bool:
        if action in ("mark_read", "mark_unread"):
            return self._entry is not None and bool(self._entry.read_at) == (action == "mark_unread")
        return super().offers(action)

    def action_open(self) -> None:
        if not (entry := self._entry):
            return
        run = self.run
        if not entry.read_at:
            self.action_mark_read()
        if run:
            self.app.show_run(run)
        elif entry.kind in ("hold", "budget"):
            self.app.action_show_tab("Usage")
        elif entry.job_key:
            self.app.show_job(entry.job_key)

    def action_mark_read(self) -> None:
        ids = [self.chosen or 0]
        self.app.background.change("", lambda store: inbox.mark_read(store, ids, clock.now()))
        # At once, so that a second press finds the next entry and not this one again.
        if not self._with_read:
            self.show([each for each in self.rows if each not in ids])

    def action_mark_unread(self) -> None:
        ids = [self.chosen or 0]
        self.app.background.change("", lambda store: inbox.mark_unread(store, ids))

    def action_mark_all(self) -> None:
        """Those in the list, and so none that has come in while the question stood."""
        ids = list(set(self.rows) & set(lists.inbox_ids(self.store)))
        mark = partial(
            self.app.background.change, "Marking", lambda store: inbox.mark_read(store, ids, clock.now())
        )
        self.app.confirm(f"Mark {len(ids):,} read?", mark)

    def action_switch_read(self) -> None:
        self._with_read = not self._with_read
        self.load()
