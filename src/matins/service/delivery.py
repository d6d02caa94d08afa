"""What an open session asks for, when it takes its messages itself."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from matins import clock
from matins.store import Store, sessions

if TYPE_CHECKING:
    from matins.engine.inside import Taken as Taken


def take_due(store: Store, session: str, now: int) -> Iterator[Taken]:
    """It claims the session's slots too, so this works with no timer."""
    if (sessions.next_slot(store, session) or clock.NEVER) <= now:
        from matins.engine import tick

        tick.advance(store)
    for run_id in sessions.deliveries(store, session, now):
        from matins.engine import inside

        if taken := inside.take(store, run_id, now):
            yield taken


def settle(taken: Taken, error: str | None, now: int, *, is_refused: bool = False) -> None:
    """The model has begun to answer the message, or has refused it, or the session could not take it up."""
    from matins.engine import wake

    if error is None:
        taken.done(now)
    elif is_refused:
        from matins.accounts import limits
        from matins.agents.contract import Fault

        failed = limits.failed(taken.run, Fault(error), now, clock.zone())
        taken.fail(now, failed.error or error, failed.reason or "agent")
    else:
        taken.fail(now, error)
    wake.release_if_idle(taken.store)
