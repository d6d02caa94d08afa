"""A hold keeps scheduled runs off an account, or one model of it, that has hit a limit or lost its login."""

import re
from typing import Literal, NamedTuple

from matins.clock import HOUR, MINUTE, iso, local
lazy from matins.model.run import Run


class Hold(NamedTuple):
    """A queue's ledger stores the fields as a list, so their number and order are fixed."""

    account: str
    """With "/MODEL" after it if only that model is held."""
    reason: Literal["quota", "auth"]
    """The second is for a fault that waiting cannot cure."""
    since: int
    until: int | None
    probe_at: int
    """From when one run may try the account, since limits do lift early."""
    strikes: int
    """How many limits in a row came with no reset time."""
    message: str

    @property
    def owner(self) -> str:
        return owner(self.account)

    def stands(self, now: int) -> bool:
        return self.until is None or now < self.until

    def may_probe(self, now: int) -> bool:
        """A turn that is far more than its hour away was set by a clock that has since gone back."""
        return not now < self.probe_at <= now + 2 * HOUR

    @property
    def next_try(self) -> int:
        return min(self.probe_at, self.until or self.probe_at)

    def __str__(self) -> str:
        if self.until is None:
            return (
                f'{self.account} is held until its login or credit is mended; then run "matins holds clear"'
            )
        return f"{self.account} is held until {local(self.until)}"

    def as_json(self) -> dict[str, object]:
        times = {"until": iso(self.until), "since": iso(self.since), "probeAt": iso(self.probe_at)}
        held = {"account": self.owner, "model": self.account.partition("/")[2] or None}
        return {**held, "reason": self.reason, **times, "message": self.message}


def name(account: str, model: str | None) -> str:
    return f"{account}/{model}" if model else account


def owner(name: str) -> str:
    """The account in a hold's name."""
    return name.partition("/")[0]


def family(word: str) -> str:
    """Stands for each model with that word in its name: "opus" is in claude-opus-4-6."""
    return f"any-{word}"


def own_model(agent: str | None, model: str | None) -> str:
    """The model that a job asks for, without its provider, which is part of the account."""
    return model.lower().rpartition("/")[2] if model else f"{agent}-default"


def models(agent: str | None, model: str | None) -> list[str]:
    """The names under which a limit can bind that model."""
    own = own_model(agent, model)
    return [own, *map(family, re.findall("[a-z]+", own))]


def names(account: str | None, agent: str | None, model: str | None) -> list[str]:
    """Of the holds that would stop a run of that model."""
    return [account, *(name(account, each) for each in models(agent, model))] if account else []


def over(run: Run) -> list[str]:
    return names(run.account, run.agent, run.start.asked_model)


def on_model(run: Run, limited: str) -> str | None:
    """The name of the hold for a limit on one model. It covers the run's job, whatever that calls its model."""
    known = models(run.agent, run.start.asked_model)
    return run.account and name(run.account, limited if limited in known else known[0])


def begin(old: Hold | None, run: Run, now: int) -> Hold:
    """The hold after a run met a limit or a failed login."""
    reason: Literal["quota", "auth"] = "auth" if run.reason == "auth" else "quota"
    reset, started = run.cause.reset, run.started_at or now
    standing = old if old and old.stands(now) else None
    if standing and started < standing.since and reset is None and reason == standing.reason:
        return standing
    strikes = old.strikes if old else 0
    if reason == "auth" and not run.cause.passing:
        until = None
    elif reset is not None and reset > now:
        until, strikes = reset, 0
    elif standing and standing.until and standing.until > now + HOUR:
        until = standing.until
    else:
        until, strikes = now + min(5 * MINUTE << min(strikes, 4), HOUR), strikes + 1
    since = standing.since if standing else now
    return Hold(run.hold_name, reason, since, until, now + HOUR, strikes, run.error or "")


def is_lifted_by(hold: Hold, started: int, now: int) -> bool:
    """By the success of a run begun then. One begun earlier may have got in before the limit."""
    clock_went_back = hold.since > now + HOUR
    return started >= hold.since or clock_went_back
