"""Holds, budgets, and what was spent."""

from functools import partial

from matins import plain
from matins.accounts import ledger, usage
from matins.model import budgets
from matins.model.budgets import ALL_JOBS
from matins.model.job import Spec
from matins.service import holds
from matins.store import Store, accounts, values
from matins.tui import lines, marks
from matins.tui.desk import Desk
from matins.tui.lines import Column, Line, brief, put
from matins.tui.page import Key, Listing, Typing

_PERIODS = (14, 30, 1, 7)


class Usage(Listing[str]):
    EMPTY = "No tokens were used in this time."

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._days = _PERIODS[0]

    def title(self) -> Line:
        return self.heading("Usage", f"the last {self._days} days" if self._days > 1 else "today")

    def load(self) -> None:
        store, now = self.store, self.desk.now
        first = usage.first_day(now, self._days)
        self._holds = ledger.standing(store, now) + self.desk.pull.holds
        self._by_job = {row[0]: row[1:] for row in accounts.by_job(store, first)}
        self._most = max((tokens for tokens, _, _ in self._by_job.values()), default=0) or 1
        by_day = {day: tokens for day, tokens, _, _ in accounts.by_day(store, ALL_JOBS, first)}
        self._by_day = [by_day.get(usage.first_day(now, back), 0) for back in range(self._days, 0, -1)]
        self._outlook = usage.outlook(store, None, now)
        caps = budgets.caps("", Spec(), values.every(store, "settings"), ledger.day(now))
        self._caps = [(cap, ledger.left(store, cap)) for cap in caps]
        self.show([name for name in self._by_job if self.words.lower() in name.lower()])

    def above(self, width: int, height: int) -> list[Line]:
        said = [] if self._holds else [put("No account is held.", "dim")]
        for hold in self._holds[:3]:
            said.append(lines.fit(brief(f"! {hold}", "bold yellow"), width))
            tried = put(f"  one run may try it from {marks.moment(hold.next_try, self.desk.now)}; ", "dim")
            said.append(lines.fit(tried + brief(f"{hold.reason}: {hold.message}", "dim"), width))
        said += [put(f"and {len(self._holds) - 3} more holds", "yellow")] * (len(self._holds) > 3)
        for cap, left in self._caps:
            amount = plain.dollars(left) if cap.budget.in_dollars else f"{plain.amount(int(left))} tokens"
            said.append(
                put(f"{amount} left of {cap}") if left > 0 else put(f"! {cap} is spent", "bold yellow")
            )
        if self._by_job:
            said += self._summary(width, max(0, min(8, (height - len(said)) // 5)))
        return said

    def columns(self, width: int) -> list[Column]:
        name = Column("JOB", min(max(map(len, self._by_job)) + 2, width // 3))
        return [name, Column("TOKENS", 8, right=True), Column("COST", 10, right=True), Column("")]

    def cells(self, item: str, width: int) -> list[Line]:
        tokens, cost, unpriced = self._by_job[item]
        price = "no price" if unpriced >= tokens and not cost else plain.dollars(cost) + "+" * (unpriced > 0)
        return [
            put(item),
            put(plain.amount(tokens)),
            put(price),
            put("▬" * round(width / 3 * tokens / self._most), "blue"),
        ]

    def keys(self) -> list[Key]:
        keys = [Key("enter", "its runs", partial(self._open, self.chosen))] if self.chosen else []
        keys += [Key("c", "clear a hold", self._clear)] * bool(self._holds)
        return [*keys, Key("t", "other period", self._next_period), *self.search_keys()]

    def _summary(self, width: int, height: int) -> list[Line]:
        ahead = self._outlook
        trend = "" if ahead.trend is None else f" ({ahead.trend:+.0%} on the week before)"
        said = lines.labelled("last 7 days", marks.spent(ahead.week) + trend, width)
        said += lines.labelled(
            "this month", f"{marks.spent(ahead.month)}; at this rate, {marks.spent(ahead.projected)}", width
        )
        if self._days > 1 and height:
            thickness = max(1, min(6, width // self._days - 1))
            first = put(
                f"{usage.first_day(self.desk.now, self._days)}; at most {plain.amount(max(self._by_day))} tokens a day",
                "dim",
            )
            said += [
                *marks.chart(self._by_day, height, thickness),
                lines.apart(first, put("today", "dim"), (thickness + 1) * self._days - 1),
            ]
        return [*said, []]

    def _open(self, name: str) -> None:
        from matins.tui.pages.runs import Runs

        self.desk.open(Runs(self.desk, name))

    def _next_period(self) -> None:
        self._days = _PERIODS[(_PERIODS.index(self._days) + 1) % len(_PERIODS)]
        self.start_over()

    def _clear(self) -> None:
        def work(store: Store, account: str) -> list[str]:
            return holds.clear(store, account.strip())

        self.desk.ask(
            "Clear the hold on which account? The runs that wait for it will start.",
            work,
            lambda lifted: self.desk.say(f"Cleared {', '.join(lifted)}."),
            Typing(self._holds[0].account),
        )
