"""Sleeping to each due instant: as a dispatcher for 70 s, or as `serve` for good."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from matins import agents, clock, home, locks
from matins.engine import HORIZON, detach, idle, recover, tick, wake
from matins.errors import Failure
from matins.model import agent
from matins.store import Error, Store, pending
lazy from matins.engine import runner

_SLICE = 0.25
_UPGRADE = 5
"""Seconds in which an installer has written all its files."""


def main(store: Store) -> None:
    ends = time.monotonic() + HORIZON / 1000
    path = os.path.join(home.make(wake.dispatchers(store)), f"{clock.now() + HORIZON}_{os.getpid()}")
    lock = locks.Lock(path)
    _preload()

    def is_needed() -> bool:
        left = (ends - time.monotonic()) * 1000
        work = pending.next_work(store, looked) if left > 0 and os.path.exists(store.path) else None
        return work is not None and work <= clock.now() + left

    looked = -1
    while is_needed():
        lock.take()
        while is_needed():
            _sleep(store, looked)
            looked = _step(store) if os.path.exists(store.path) else clock.NEVER
        lock.release()
        with suppress(OSError):
            os.remove(path)
        if not os.path.exists(store.path):
            return
        # A command that saw the lock left its work to us, so look once more after letting go.
        looked = _step(store)
    wake.release_if_idle(store)


def serve(store: Store, began: Callable[[], None], report: Callable[[Failure], None]) -> None:
    """Until matins is upgraded. A store that fails for a while is reported, and tried again."""
    pending.is_idle(store)
    lock = locks.Lock(wake.serve_lock(store))
    _preload()
    held = lock.take(wait=False)
    began()
    ticked = -clock.NEVER
    while not (detach.LOADED_INSTALL or 0) < (detach.installed_at() or 0) < time.time() - _UPGRADE:
        try:
            if not os.path.exists(wake.serve_lock(store)):  # The state folder was deleted.
                store.reopen_if_replaced()
                pending.is_idle(store)
                lock.release()
                held = False
            held = held or lock.take(wait=False)
            if hasattr(time, "tzset"):
                time.tzset()
            now = clock.now()
            if abs(now - ticked) >= clock.MINUTE or idle.zone_changed(store) or _has_mail(store, now, ticked):
                ticked = now
                tick.tick(store)
            _sleep(store, _step(store))
            _reap()
        except (Error, OSError, Failure) as error:
            report(store.explain(error))
            store.close()
            time.sleep(5)


def _has_mail(store: Store, now: int, ticked: int) -> bool:
    message = pending.next_message(store)
    return message is not None and message <= now - 2 * clock.SECOND and now - ticked > 5 * clock.SECOND


def _step(store: Store) -> int:
    """Returns the time up to which all has been looked at."""
    store.reopen_if_replaced()
    recover.recover(store)
    now = clock.now()
    tick.advance(store)
    return now


def _sleep(store: Store, looked: int) -> None:
    """In slices, since the store may change, the clock may jump and the machine may sleep."""
    work = pending.next_work(store, looked)
    time.sleep(_SLICE if work is None else max(0.001, min(_SLICE, work / 1000 - time.time())))


def _preload() -> None:
    """So that a forked runner has little left to load at the due instant."""
    runner.preload()
    for name in agent.NAMES:
        agents.command(name)


def _reap() -> None:
    """As a container's first process, `serve` inherits every runner."""
    if sys.platform != "win32" and os.getpid() == 1:
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
