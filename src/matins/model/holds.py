"""A hold keeps scheduled runs off an account that has hit a limit or lost its login."""

from typing import Literal, NamedTuple

from matins.clock import HOUR, MINUTE, iso, local


class Hold(NamedTuple):
    account: str
    reason: Literal["quota", "auth"]
    """The second is for a fault that waiting cannot cure."""
    since: int
    until: int | None
    probe_at: int
    """From when one run may try the account, since limits do lift early."""
    strikes: int
    """How many limits in a row came with no reset time."""
    message: str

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
        return {"account": self.account, "reason": self.reason, **times, "message": self.message}


def begin(
    old: Hold | None,
    account: str,
    reason: Literal["quota", "auth"],
    reset: int | None,
    message: str,
    started: int,
    now: int,
) -> Hold:
    """The hold after a run, begun at `started`, met a limit or a failed login."""
    standing = old if old and old.stands(now) else None
    if standing and started < standing.since and reset is None and reason == standing.reason:
        return standing
    strikes = old.strikes if old else 0
    if reason == "auth":
        until = None
    elif reset is not None and reset > now:
        until, strikes = reset, 0
    elif standing and standing.until and standing.until > now + HOUR:
        until = standing.until
    else:
        until, strikes = now + min(5 * MINUTE << min(strikes, 4), HOUR), strikes + 1
    return Hold(account, reason, standing.since if standing else now, until, now + HOUR, strikes, message)


def is_lifted_by(hold: Hold, started: int, now: int) -> bool:
    """By the success of a run begun then. One begun earlier may have got in before the limit."""
    clock_went_back = hold.since > now + HOUR
    return started >= hold.since or clock_went_back
