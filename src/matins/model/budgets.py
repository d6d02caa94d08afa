"""Budgets, in dollars or in tokens."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from matins.model.job import Spec
lazy from matins.errors import BadInput, quote

ALL_JOBS = "*"


class Spent(NamedTuple):
    tokens: int = 0
    cost: float = 0


class Budget(NamedTuple):
    amount: float
    in_dollars: bool

    def left(self, spent: Spent) -> float:
        return round(self.amount - (spent.cost if self.in_dollars else spent.tokens), 9)

    def __str__(self) -> str:
        return f"${self.amount:g}" if self.in_dollars else f"{self.amount:,.0f} tokens"


class Cap(NamedTuple):
    """A budget over a stretch of time."""

    who: str
    """A job's name, or `ALL_JOBS`."""
    period: str
    """A day (2027-01-04) or a month (2027-01)."""
    budget: Budget

    @property
    def name(self) -> str:
        return f"{'all jobs' if self.who == ALL_JOBS else self.who} {self.period}"

    def __str__(self) -> str:
        who = "all jobs" if self.who == ALL_JOBS else self.who
        return f"the budget of {self.budget} a {'day' if len(self.period) > 7 else 'month'} for {who}"


def parse(text: str) -> Budget:
    number = r"([0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})"
    found = re.fullmatch(rf"(\$ ?)?{number} ?(?:(\$|usd|dollars?)|([km]?) ?(tokens?)?)", text.strip().lower())
    if not found or (found[1] and (found[4] or found[5])):
        raise BadInput(f"{quote(text)} is not an amount; write dollars as 0.50 and tokens as 200k")
    amount = float(found[2].replace(",", ""))
    if found[4] or found[5]:
        return Budget(round(amount * {"k": 1e3, "m": 1e6, "": 1}[found[4]]), False)
    if amount >= 10_000 and not (found[1] or found[3]):
        raise BadInput(f'{quote(text)} could be dollars or tokens; write "{text} usd" or "{text} tokens"')
    return Budget(amount, True)


def caps(name: str, spec: Spec, settings: Mapping[str, str], day: str) -> list[Cap]:
    """Those that bind a job on a day."""
    given = (
        (name, day, spec.budget_day),
        (name, day[:7], spec.budget_month),
        (ALL_JOBS, day, settings.get("budget-day")),
        (ALL_JOBS, day[:7], settings.get("budget-month")),
    )
    return [Cap(who, period, parse(text)) for who, period, text in given if text]
