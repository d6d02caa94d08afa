"""The runs of one job or of all, newest first."""

from functools import partial

from rich.text import Text
from textual.binding import Binding

from matins import clock, plain
from matins.store import items, lists, runs
from matins.tui import marks
from matins.tui.actions import RUN_KEYS, JobPage, in_footer
from matins.tui.page import SEARCH, Listing
from matins.tui.text import brief, put
from matins.tui.widgets import PREVIEW_CHARACTERS, Column

_ROWS_AT_FIRST = 200
_ROWS_AT_A_TIME = 1000


class Runs(Listing[str], JobPage):
    EMPTY = "No runs. Press r on a job to run it now."
    IS_LONG = True
    BINDINGS = [
        Binding("enter", "open", "open"),
        *in_footer(RUN_KEYS, "retry", "kill", "reply"),
        Binding("f", "switch_failed", "failed only"),
        SEARCH,
    ]

    def __init__(self, job_name: str | None = None) -> None:
        super().__init__()
        self.job_name, self._only_failed, self._limit = job_name, False, _ROWS_AT_FIRST
        self._is_reading = False

    def heading(self) -> Text:
        count = f"the newest {len(self.rows):,}" if len(self.rows) >= self._limit else f"{len(self.rows):,}"
        name = "Failed runs" if self._only_failed else "Runs"
        return self.titled(f"{name} of {self.job_name}" if self.job_name else name, count)

    def load(self) -> None:
        self._longest = lists.longest_name(self.store)
        read = partial(
            lists.run_ids, name=self.job_name, limit=self._limit, words=self.words, failed=self._only_failed
        )
        self._is_reading = bool(self.words)
        if self._is_reading:
            self.show(self.rows)
            self.app.background.read(read, partial(self._found, self.words, self._only_failed))
        else:
            owed = [] if self._only_failed else items.listed(self.store, self.job_name, _ROWS_AT_FIRST)
            self.show([*(item.run_id for item in owed), *read(self.store)])

    def empty(self) -> str:
        if self._is_reading:
            return "Searching…"
        return "No failed runs." if self._only_failed and not self.words else super().empty()

    def columns(self, width: int) -> list[Column]:
        return [
            Column("TIME", 14),
            Column("JOB", max(3, min(self._longest, width // 5)), needs=10_000 if self.job_name else 0),
            Column("OUTCOME", 16 if width < 100 else 22),
            Column("BY", 8, needs=120),
            Column("TOOK", 6, right=True),
            Column("TOKENS", 7, right=True),
            Column("COST", 8, right=True, needs=0 if self.job_name else 100),
            Column("RESULT"),
        ]

    def cells(self, row: str) -> list[Text]:
        if not (run := runs.get(self.store, row)):
            return []
        is_recent = abs(self.app.now - marks.began(run)) < 300 * clock.DAY
        tokens = "" if run.tokens is None else plain.amount(run.tokens)
        return [
            put(clock.local(marks.began(run), "%m-%d %H:%M:%S" if is_recent else "%Y-%m-%d")),
            put(run.job_id),
            marks.outcome(run),
            put(run.trigger, "dim"),
            put("" if run.status == "running" else marks.took(run, self.app.now)),
            put(f"{tokens}!", "yellow") if run.unusual else put(tokens),
            put("" if run.cost is None else plain.dollars(run.cost, run.estimated)),
            put("refused a tool; " if run.denied else "", "yellow") + brief(run.error or run.final_text),
        ]

    def choose(self, row: str | None) -> None:
        run = runs.get(self.store, row or "")
        self.view(run.job_key if run else None, run)
        if run:
            self.preview(run.job_id, marks.facts(run, self.app.now), *marks.result(run, PREVIEW_CHARACTERS))
        if self.table.cursor_row + self.app.size.height >= len(self.rows) >= self._limit:
            self._limit += _ROWS_AT_A_TIME
            self.call_after_refresh(self.app.reload)

    def action_open(self) -> None:
        self.app.show_run(self.run)

    def action_switch_failed(self) -> None:
        self._only_failed, self._limit = not self._only_failed, _ROWS_AT_FIRST
        self.start_over()

    def _found(self, words: str, only_failed: bool, ids: list[str]) -> None:
        if self.is_attached and (words, only_failed) == (self.words, self._only_failed):
            self._is_reading = False
            self.show(ids)
