"""The tick that finds nothing to do, as most do. It loads next to nothing, and writes no data."""

import os

from matins import clock, home
from matins.engine import HORIZON
from matins.store import Store, pending
lazy from matins import locks
lazy from matins.store import values


def abandoned(store: Store) -> list[str]:
    """Runs that seem to have lost their runner."""
    return [run_id for run_id in pending.begun(store) if not locks.is_held(store.run_lock(run_id))]


def has_chores(store: Store, now: int) -> bool:
    message, upkeep = pending.next_message(store), values.get(store, "facts", "upkeep_at")
    return (message is not None and message <= now) or (
        upkeep is not None and not 0 < int(upkeep) - now <= clock.DAY
    )


def zone_changed(store: Store) -> bool:
    return values.get(store, "facts", "zone") != clock.zone_mark()


def nothing_to_do(store: Store, now: int) -> bool:
    work = pending.next_work(store)
    return not (
        (work is not None and work <= now + HORIZON)
        or abandoned(store)
        or pending.clock_went_back(store, now)
        or zone_changed(store)
        or pending.has_looks_each_tick(store)
        or has_chores(store, now)
        or values.get(store, "settings", "heartbeat")
    )


def stamp_path(store: Store) -> str:
    return os.path.join(store.home, "ticked")


def stamp(store: Store, now: int) -> None:
    """Note a tick that went well, in the time of an empty file."""
    os.close(home.private(stamp_path(store), os.O_WRONLY | os.O_CREAT))
    os.utime(stamp_path(store), ns=(now * 1_000_000,) * 2)
