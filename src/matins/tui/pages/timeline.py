"""The next 24 hours: a lane for each job, with a mark wherever it has a slot."""

from itertools import groupby

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from matins import clock
from matins.schedule import slots
from matins.schedule.model import Plan
from matins.store import lists
from matins.tui.actions import JOB_KEYS, JobPage, in_footer
from matins.tui.page import SEARCH, Listing, job_at
from matins.tui.text import put
from matins.tui.widgets import Column

_MOST_TO_LIST = 1500


class Timeline(Listing[int], JobPage):
    EMPTY = "No job is due in the next 24 hours."
    IS_LONG = True
    BINDINGS = [
        Binding("enter", "open", "open"),
        *in_footer(JOB_KEYS, "start", "disable", "edit", "pause", "resume"),
        SEARCH,
    ]

    def below(self) -> ComposeResult:
        return []

    def heading(self) -> Text:
        return self.titled("The next 24 hours", "● one slot, ■ several, ○ paused" if self.rows else "")

    def choose(self, row: int | None) -> None:
        self.view(row)

    def action_open(self) -> None:
        if self.job:
            self.action_show_job()

    def load(self) -> None:
        self._from = self.app.now
        self._longest = lists.longest_name(self.store)
        self.show(lists.due_by(self.store, self._from + clock.DAY, self.words))

    def columns(self, width: int) -> list[Column]:
        start, step, count = self._scale(width)
        axis = ""
        for cell in range(count - 1):
            hour, minute = clock.local(start + cell * step, "%H %M").split()
            if (
                int(minute) * clock.MINUTE < step
                and int(hour) % (3 if count < 96 else 2 if count < 144 else 1) == 0
            ):
                axis = axis.ljust(cell) + hour
        name = Column("JOB", max(3, min(self._longest, width - count - 18)))
        return [name, Column("NEXT", 5), Column("RUNS", 5 if width > 100 else 4, right=True), Column(axis)]

    def cells(self, row: int) -> list[Text]:
        job, (start, step, count) = job_at(self.store, row), self._scale(self.columns_wide)
        plan, first, end = job.plan(), job.next_at, self._from + clock.DAY
        if first is None:
            return []
        total = slots.passed(plan, first, end)[0] if first >= self._from else _count(plan, self._from, end)
        if plan.schedule.times is not None:
            total = min(total, plan.schedule.times - job.times_used)
        filled = _filled(plan, max(first - 1, self._from), total, start, step, count)
        paused = max(job.paused_until or 0, self.app.status.paused_until)
        lane = [("·", "dim")] * count
        for cell, (several, last) in filled.items():
            lane[cell] = ("○", "yellow") if last < paused else ("■" if several else "●", "green")
        return [
            put(job.id),
            put(clock.local(first, "%H:%M")) if first >= self._from - clock.MINUTE else put("late", "yellow"),
            put(str(total) if total < 10_000 else f"{total // 1000}k"),
            Text.assemble(*((mark * len(list(same)), style) for (mark, style), same in groupby(lane))),
        ]

    def _scale(self, width: int) -> tuple[int, int, int]:
        """The instant of the first cell, the length of each, and how many there are."""
        to_an_hour = next(n for n in (6, 4, 3, 2, 1) if n == 1 or 24 * n + 1 <= width - 29)
        step = clock.HOUR // to_an_hour
        return self._from - self._from % step, step, 24 * to_an_hour + 1


def _count(plan: Plan, after: int, end: int) -> int:
    return slots.passed(plan, after, end)[0] - 1


def _filled(
    plan: Plan, after: int, total: int, start: int, step: int, count: int
) -> dict[int, tuple[bool, int]]:
    """For each cell with a slot: whether it has several, and the last that was looked at."""
    filled: dict[int, tuple[bool, int]] = {}
    for at in slots.upcoming(plan, after, min(total, _MOST_TO_LIST)):
        cell = (at - start) // step
        filled[cell] = cell in filled, at
    if total > _MOST_TO_LIST:
        for cell in range(max(filled, default=0) + 1, count):
            found = [
                at
                for at in slots.upcoming(plan, start + cell * step - 1, 2)
                if at < start + (cell + 1) * step
            ]
            filled |= {cell: (len(found) > 1, found[-1])} if found else {}
    return {cell: found for cell, found in filled.items() if 0 <= cell < count}
