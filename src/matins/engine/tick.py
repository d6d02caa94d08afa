"""One look at the clock."""

from matins import clock
from matins.engine import admit, claim, detach, idle, intake, recover, replan, upgrade
from matins.store import Store, pending, values
from matins.timers import power


def advance(store: Store, at: int | None = None) -> None:
    """Claim what is due, and start what may start.

    With no instant given, the clock is read under the lock: a stale reading would pass for a clock that went back.
    """
    now = at or clock.now()
    work = pending.next_work(store)
    more = (work is not None and work <= now) or pending.clock_went_back(store, now)
    if more and power.is_dark_wake():
        return  # The Mac is about to sleep again. What is due waits, as in any sleep.
    while more:
        with store.write():
            now = at or clock.now()
            upgrade.adopt(store)
            replan.follow_clock(store, now)
            more = claim.some_due(store, now)
            admit.all_due(store, now)


def tick(store: Store) -> None:
    """All that is done once a minute, bar leaving a dispatcher."""
    if idle.zone_changed(store):
        replan.follow_zone(store, clock.now())
    recover.recover(store)
    if pending.has_looks_each_tick(store):
        with store.write():
            intake.each_tick(store, clock.now())
    advance(store)
    beats = values.get(store, "settings", "heartbeat")
    if beats or idle.has_chores(store, clock.now()):
        detach.start(store, "chores", *(["heartbeat"] if beats else []))
    idle.stamp(store, clock.now())
