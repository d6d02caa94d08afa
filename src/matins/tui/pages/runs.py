"""The runs of one job or of all, newest first."""

from functools import partial

from matins import clock, plain
from matins.store import lists, runs
from matins.tui import actions, lines, marks, turns
from matins.tui.desk import Desk
from matins.tui.lines import Column, Line, brief, put
from matins.tui.page import Key, Listing

_FIRST = 500


class Runs(Listing[str]):
    EMPTY = "No runs. Press r on a job to run it now."

    def __init__(self, desk: Desk, name: str | None = None) -> None:
        super().__init__(desk)
        self.name, self._failed, self._limit = name, False, _FIRST
        self._fetching = False

    def title(self) -> Line:
        count = f"{'the newest ' * (len(self.items) >= self._limit)}{len(self.items):,}"
        name = ("Failed runs" if self._failed else "Runs") + (f" of {self.name}" if self.name else "")
        return self.heading(name, count)

    def load(self) -> None:
        self._longest = len(self.name) if self.name else lists.longest_name(self.store)
        read = partial(
            lists.run_ids, name=self.name, limit=self._limit, words=self.words, failed=self._failed
        )
        self._fetching = bool(self.words) or self._limit > _FIRST
        if self._fetching:
            self.desk.fetch(read, partial(self._fetched, self.words, self._failed))
        else:
            self.show(read(self.store))

    def empty(self) -> str:
        if self._fetching:
            return "Searching…"
        return "No failed runs." if self._failed and not self.words else super().empty()

    def move(self, rows: int) -> None:
        super().move(rows)
        if self.cursor + self.room >= len(self.items) >= self._limit:
            self._limit *= 4
            self.load()

    def columns(self, width: int) -> list[Column]:
        return [
            Column("TIME", 14),
            Column("JOB", max(3, min(self._longest, width // 5)), needs=10_000 if self.name else 0),
            Column("OUTCOME", 17 if width < 100 else 22),
            Column("BY", 8, needs=120),
            Column("TOOK", 6, right=True),
            Column("TOKENS", 7, right=True),
            Column("COST", 8, right=True, needs=0 if self.name else 100),
            Column("RESULT"),
        ]

    def cells(self, item: str, width: int) -> list[Line]:
        if not (run := runs.get(self.store, item)):
            return [[] for _ in self.columns(width)]
        unusual, this_year = (
            bool(run.unusual),
            abs(self.desk.now - marks.began(run)) < 300 * clock.DAY,
        )
        return [
            put(clock.local(marks.began(run), "%m-%d %H:%M:%S" if this_year else "%Y-%m-%d")),
            put(run.job_id),
            marks.outcome(run),
            put(run.trigger, "dim"),
            put("" if run.status == "running" else marks.took(run, self.desk.now)),
            put("" if run.tokens is None else plain.amount(run.tokens) + "!" * unusual, "yellow" * unusual),
            put("" if run.cost is None else plain.dollars(run.cost, run.estimated)),
            put("refused a tool; " * bool(run.denied), "yellow") + brief(run.error or run.final_text),
        ]

    def below(self, item: str, width: int, height: int) -> list[Line]:
        if not (run := runs.get(self.store, item)):
            return []
        return [
            lines.rule(run.job_id, width),
            turns.facts(run, self.desk.now),
            *turns.glimpse(run, width, max(2, height // 3 - 3)),
        ]

    def keys(self) -> list[Key]:
        keys = []
        if run := runs.get(self.store, self.chosen or ""):
            keys = [
                Key("enter", "open", partial(actions.show_run, self.desk, run)),
                *actions.of_run(self.desk, run.job_key),
            ]
        return [
            *keys,
            Key("f", "all" if self._failed else "failed only", self._switch_failed),
            *self.search_keys(),
        ]

    def _fetched(self, words: str, failed: bool, ids: list[str]) -> None:
        if (words, failed) == (self.words, self._failed):
            self._fetching = False
            self.show(ids)

    def _switch_failed(self) -> None:
        self._failed, self._limit = not self._failed, _FIRST
        self.start_over()
