"""What an open session asks for, when it takes its messages itself."""

from collections.abc import Iterator

from matins import clock
from matins.store import Store, sessions
lazy from matins.accounts import limits
lazy from matins.agents.contract import Fault
lazy from matins.engine import inside, tick, wake
lazy from matins.engine.inside import Taken as Taken


def take_due(store: Store, session: str, now: int) -> Iterator[Taken]:
    """It claims the session's slots too, so this works with no timer."""
    if (sessions.next_slot(store, session) or clock.NEVER) <= now:
        tick.advance(store)
    for run_id in sessions.deliveries(store, session, now):
        if taken := inside.take(store, run_id, now):
            yield taken


def settle(taken: Taken, error: str | None, now: int, *, is_refused: bool = False) -> None:
    """The model has begun to answer the message, or has refused it, or the session could not take it up."""
    if error is None:
        taken.done(now)
    elif is_refused:
        failed = limits.failed(taken.run, Fault(error), now, clock.zone())
        taken.fail(now, failed.error or error, failed.reason or "agent")
    else:
        taken.fail(now, error)
    wake.release_if_idle(taken.store)
