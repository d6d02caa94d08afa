"""Tokens and cost over time."""

import calendar
from datetime import date, timedelta
from typing import NamedTuple

from matins.accounts import ledger
from matins.model.budgets import ALL_JOBS, Spent
from matins.store import Store, accounts


class Outlook(NamedTuple):
    month: Spent
    """So far."""
    projected: Spent
    """By the month's end, at the rate of the last seven days."""
    week: Spent
    week_before: Spent

    @property
    def trend(self) -> float | None:
        """The change from the week before, as a share: of cost, or of tokens where nothing has a price."""
        now, then = self.week, self.week_before
        if then.cost:
            return now.cost / then.cost - 1
        return now.tokens / then.tokens - 1 if then.tokens else None


def first_day(now: int, days: int) -> str:
    return (date.fromisoformat(ledger.day(now)) - timedelta(days - 1)).isoformat()


def outlook(store: Store, name: str | None, now: int) -> Outlook:
    today, who = date.fromisoformat(ledger.day(now)), name or ALL_JOBS
    days = accounts.by_day(store, who, first_day(now, 14))
    recent = [row for row in days if row[0] >= first_day(now, 7)]
    week, before = _sum(recent), _sum(days[: len(days) - len(recent)])
    # A user who began two days ago has a rate over two days, not seven.
    lived = min(7, max(1, (today - date.fromisoformat(days[0][0])).days + 1)) if days else 7
    to_come = (calendar.monthrange(today.year, today.month)[1] - today.day) / lived
    month = accounts.spent(store, who, today.isoformat()[:7])
    projected = Spent(round(month.tokens + week.tokens * to_come), month.cost + week.cost * to_come)
    return Outlook(month, projected, week, before)


def _sum(rows: list[tuple[str, int, float, int]]) -> Spent:
    return Spent(sum(row[1] for row in rows), sum(row[2] for row in rows))
