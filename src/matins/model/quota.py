"""Readings of a subscription's quota, and the share of it that a job must leave alone."""

from collections.abc import Iterable
from typing import NamedTuple

from matins.clock import iso, local
lazy from matins.model import holds


class Reading(NamedTuple):
    """How much of one window of a subscription was used, as an agent reported it."""

    window: str
    """Its length, such as "5h" or "7d"."""
    used: float
    """From 0 to 1."""
    resets_at: int
    at: int
    model: str = ""
    """As in the name of a hold. Empty if all models count against the window."""
    account: str = ""

    @property
    def name(self) -> str:
        return holds.name(self.account, self.model)

    def __str__(self) -> str:
        return f"{self.name} has used {self.used:.0%} of its {self.window} window"

    def as_json(self) -> dict[str, object]:
        return {
            "account": self.account,
            "model": self.model or None,
            "window": self.window,
            "usedPercent": round(self.used * 100, 2),
            "resetsAt": iso(self.resets_at),
            "readAt": iso(self.at),
        }


class Reserved(NamedTuple):
    """A job's reserve has been reached."""

    until: int
    why: str
    is_spent: bool
    """A window is used up, so a request would be refused or billed."""


def reserved(readings: Iterable[Reading], reserve: str, now: int) -> Reserved | None:
    """`reserve` is as the option spells it: "30%"."""
    line = 100 - float(reserve.removesuffix("%"))
    past = [each for each in readings if now < each.resets_at and round(each.used * 100, 6) >= line]
    if not past:
        return None
    last = max(past, key=lambda each: each.resets_at)
    why = f"{last}, and the job keeps {reserve} in reserve; that resets at {local(last.resets_at)}"
    return Reserved(last.resets_at, why, any(each.used >= 1 for each in past))
