"""Seeing to it that something will look at the clock: the OS entry, and a dispatcher for the time till then."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from matins import clock, timers
from matins.engine import HORIZON
from matins.store import Store, pending, settings
lazy from matins import locks
lazy from matins.engine import detach
lazy from matins.errors import BadInput, Failure

_NEXT_TICK = 62 * clock.SECOND


def serve_lock(store: Store) -> str:
    return os.path.join(store.home, "serve.lock")


def dispatchers(store: Store) -> str:
    """A folder with a lock for each dispatcher, named by the instant to which it watches."""
    return os.path.join(store.home, "dispatchers")


def uninstalled(store: Store) -> str:
    """A file that stops matins from keeping itself going, until a job is next enabled."""
    return os.path.join(store.home, "uninstalled")


@contextmanager
def changing(
    store: Store, *, needs_timer: bool = False, or_note: bool = False, timer: str | None = None
) -> Iterator[list[str]]:
    """A transaction for a change to what is pending. One inside another joins it, and leaves it the timer.

    With `or_note`, a timer that cannot be had is no failure, and the list that is yielded says so.
    """
    notes: list[str] = []
    if store.is_writing:
        yield notes
        return
    setting = timer or settings.text(store, "timer")
    try:
        with _timer_in_place(store, setting, notes if or_note else None) if needs_timer else nullcontext():
            with store.write():
                yield notes
    finally:
        with suppress(Failure):
            release_if_idle(store)
    if setting != "none":
        leave_dispatcher(store, clock.now())
        if (message := pending.next_message(store)) is not None and message <= clock.now():
            detach.start(store, "chores")


def ensure_timer(store: Store) -> None:
    """For work that came about with no `enable`, such as a long manual run or an unsent message."""
    if os.path.exists(uninstalled(store)):
        return
    if (
        timers.current(store.home) is None
        and not locks.is_held(serve_lock(store))
        and not pending.is_idle(store)
    ):
        with suppress(Failure), timers.installed(store.home, settings.text(store, "timer")):
            pass


def release_if_idle(store: Store, *, search: bool = False) -> None:
    if (search or timers.current(store.home)) and pending.is_idle(store):
        timers.release(store.home, lambda: pending.is_idle(store), search=search, for_now=True)


def leave_dispatcher(store: Store, now: int, looked: int = -1) -> None:
    """If anything is due before the next tick, and nothing is watching for it."""
    work = pending.next_work(store, looked)
    if work is None or work > now + HORIZON or os.environ.get("MATINS_RUN_ID") or _is_watched(store, now):
        return
    if not os.path.exists(uninstalled(store)):
        detach.start(store, "dispatcher")


@contextmanager
def _timer_in_place(store: Store, setting: str, notes: list[str] | None) -> Iterator[None]:
    """`serve` will do in its stead. Given `notes`, so will nothing, and a note says so."""
    is_installed = False  # An ExitStack would do without the flag, but loads inspect, a tenth of `enable`.
    try:
        with timers.installed(store.home, setting):
            is_installed = True
            with suppress(FileNotFoundError):
                os.remove(uninstalled(store))
            yield
            return
    except Failure as error:
        if is_installed or isinstance(error, BadInput):
            raise
        if not locks.is_held(serve_lock(store)):
            if notes is None:
                raise
            notes.append(f"It fires only while its session is open, since {error}")
    yield


def _is_watched(store: Store, now: int) -> bool:
    if locks.is_held(serve_lock(store)):
        return True
    folder = dispatchers(store)
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        until = name.partition("_")[0]
        if (
            until.isdigit()
            and _NEXT_TICK <= int(until) - now <= HORIZON
            and locks.is_held(os.path.join(folder, name))
        ):
            return True
    return False
