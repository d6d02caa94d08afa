"""Holds, quota, budgets, and what was spent."""

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from matins import plain
from matins.accounts import ledger, usage
from matins.model import budgets
from matins.model.budgets import ALL_JOBS
from matins.model.holds import Hold
from matins.model.job import Spec
from matins.service import holds
from matins.store import accounts, values
from matins.tui import marks
from matins.tui.dialogs import Ask
from matins.tui.page import SEARCH, Listing
from matins.tui.text import apart, brief, clipped, labelled, put
from matins.tui.widgets import Column, LineInput

_PERIODS_IN_DAYS = (14, 30, 1, 7)
_MOST_HOLDS = 3
_NEARLY_SPENT = 0.75


class Usage(Listing[str]):
    EMPTY = "No tokens were used in this time."
    BINDINGS = [
        Binding("enter", "open", "its runs"),
        Binding("c", "clear_hold", "clear a hold"),
        Binding("t", "next_period", "other period"),
        SEARCH,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._days = _PERIODS_IN_DAYS[0]
        self._holds: list[Hold] = []

    def below(self) -> ComposeResult:
        return []

    def heading(self) -> Text:
        return self.titled("Usage", f"the last {self._days} days" if self._days > 1 else "today")

    def load(self) -> None:
        first = usage.first_day(self.app.now, self._days)
        self._holds = ledger.standing(self.store, self.app.now) + self.app.pull.holds
        self._by_job = {row[0]: row[1:] for row in accounts.by_job(self.store, first)}
        self._most = max((tokens for tokens, _, _ in self._by_job.values()), default=0) or 1
        self.show([name for name in self._by_job if self.words.lower() in name.lower()])

    def above(self) -> list[RenderableType]:
        said: list[RenderableType] = [*map(clipped, (*self._held(), *self._quota(), *self._budgets()))]
        if self._by_job:
            said += self._summary(max(0, min(8, (self.app.size.height - len(said) - 8) // 4)))
        return said

    def columns(self, width: int) -> list[Column]:
        name = Column("JOB", min(max(map(len, self._by_job), default=1) + 2, width // 3))
        return [name, Column("TOKENS", 8, right=True), Column("COST", 10, right=True), Column("")]

    def cells(self, row: str) -> list[Text]:
        tokens, cost, unpriced = self._by_job[row]
        price = plain.dollars(cost) + ("+" if unpriced else "")
        return [
            put(row),
            put(plain.amount(tokens)),
            put("no price" if unpriced >= tokens and not cost else price),
            put("▬" * round(self.columns_wide / 3 * tokens / self._most), "blue"),
        ]

    def offers(self, action: str) -> bool:
        return bool(self._holds) if action == "clear_hold" else super().offers(action)

    def action_open(self) -> None:
        self.app.show_runs(self.chosen or "")

    def action_next_period(self) -> None:
        self._days = _PERIODS_IN_DAYS[(_PERIODS_IN_DAYS.index(self._days) + 1) % len(_PERIODS_IN_DAYS)]
        self.start_over()

    def action_clear_hold(self) -> None:
        self.app.push_screen(
            Ask(
                "Clear the hold on which account? The runs that wait for it will start.",
                lambda store, account: holds.clear(store, account.strip()),
                lambda lifted: self.app.say(f"Cleared {', '.join(lifted)}."),
                LineInput(self._holds[0].account),
            )
        )

    def _held(self) -> list[Text]:
        said = []
        for hold in self._holds[:_MOST_HOLDS]:
            tried = f"  one run may try it from {marks.moment(hold.next_try, self.app.now)}; "
            said += [
                brief(f"! {hold}", "bold yellow"),
                put(tried, "dim") + brief(f"{hold.reason}: {hold.message}", "dim"),
            ]
        if len(self._holds) > _MOST_HOLDS:
            said.append(put(f"and {len(self._holds) - _MOST_HOLDS} more holds", "yellow"))
        return said or [put("No account is held.", "dim")]

    def _quota(self) -> list[Text]:
        now, said = self.app.now, []
        readings = holds.readings(self.store, now)
        longest = max((len(each.name) for each in readings), default=0)
        for each in readings:
            style = "red" if each.used >= 1 else "yellow" if each.used >= _NEARLY_SPENT else "green"
            times = f"  resets {marks.moment(each.resets_at, now)}; read {marks.distance(each.at, now)}"
            said.append(
                put(f"{each.name:{longest}} {each.window:>3}  ")
                + marks.meter(each.used, self.columns_wide // 5, style)
                + put(f" {each.used:4.0%} used", "bold")
                + put(times, "dim")
            )
        return said

    def _budgets(self) -> list[Text]:
        said = []
        for cap in budgets.caps("", Spec(), values.every(self.store, "settings"), ledger.day(self.app.now)):
            left = ledger.left(self.store, cap)
            amount = plain.dollars(left) if cap.budget.in_dollars else f"{plain.amount(int(left))} tokens"
            said.append(
                put(f"{amount} left of {cap}") if left > 0 else put(f"! {cap} is spent", "bold yellow")
            )
        return said

    def _summary(self, chart_height: int) -> list[RenderableType]:
        now, days = self.app.now, self._days
        ahead = usage.outlook(self.store, None, now)
        trend = "" if ahead.trend is None else f" ({ahead.trend:+.0%} on the week before)"
        month = f"{marks.spent(ahead.month)}; at this rate, {marks.spent(ahead.projected)}"
        said: list[RenderableType] = [
            labelled([("last 7 days", marks.spent(ahead.week) + trend), ("this month", month)])
        ]
        if days > 1 and chart_height:
            first = usage.first_day(now, days)
            spent = {day: tokens for day, tokens, _, _ in accounts.by_day(self.store, ALL_JOBS, first)}
            by_day = [spent.get(usage.first_day(now, back), 0) for back in range(days, 0, -1)]
            thickness = max(1, min(6, (self.columns_wide - 2) // days - 1))
            scale = put(f"{first}; at most {plain.amount(max(by_day))} tokens a day", "dim")
            said += map(clipped, marks.chart(by_day, chart_height, thickness))
            said.append(apart(scale, put("today", "dim"), (thickness + 1) * days - 1))
        return [*said, ""]
