"""Sending what was queued, in order for each address, and trying again for a day."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from matins import clock
from matins.model.job import Job
from matins.model.message import DESKTOP, MOST_CHARACTERS, Message, Notice, is_webhook
from matins.model.run import Run, as_json
from matins.notify import inbox, wording
from matins.store import Store, jobs, messages, values
lazy from matins.model.mask import hide_address
lazy from matins.notify import desktop, network, services
lazy from matins.notify.attempts import Attempts

PATIENCE = 20 * clock.SECOND
"""For one attempt."""
LEASE = 3 * PATIENCE
"""After this, a message's sender is taken to have died."""
SHIFT = 2 * clock.MINUTE
"""After this, a sender leaves the rest to the next."""
GIVE_UP_AFTER = clock.DAY
LATE_AFTER = 10 * clock.MINUTE


class Backlog(NamedTuple):
    address: str
    """Masked."""
    messages: int = 0
    since: int | None = None
    next_at: int | None = None
    error: str | None = None
    """None until an attempt has failed."""


def addresses(store: Store, job: Job | None = None) -> list[str]:
    """The desktop if there is one, the setting's URLs and the job's own."""
    screen = [DESKTOP] if _wants_desktop(store) and desktop.exists(store) else []
    return screen + _urls(store, job)


def queue(store: Store, address: str, job_key: int, notice: Notice, run: Run | None, now: int) -> None:
    """Only a webhook gets the whole of a long body, and the run's record."""
    if not is_webhook(address):
        notice = notice._replace(body=notice.body[: MOST_CHARACTERS + 1])
    elif run:
        notice = notice._replace(record=json.dumps(as_json(run, store.home)))
    messages.queue(store, address, job_key, notice, now)


def shown(address: str) -> str:
    return address if address == DESKTOP else hide_address(address)


def backlog(store: Store, *, including: Sequence[str] = ()) -> list[Backlog]:
    """The addresses that have unsent messages, and those asked for even if they have none."""
    found = {address: Backlog(shown(address)) for address in including}
    for count, first in messages.backlog(store):
        found[first.address] = Backlog(
            shown(first.address), count, first.created_at, first.next_at, first.error
        )
    return list(found.values())


def send(store: Store, now: int, *, patience: int = PATIENCE) -> None:
    """Call it outside any transaction. Several may run at once: an address has one sender at a time."""
    due = messages.addresses_due(store, now)
    with _network(store, due):
        _send(store, due, now, patience)


def _send(store: Store, due: Sequence[str], now: int, patience: int) -> None:
    began = time.monotonic()

    def moment() -> int:
        return now + int((time.monotonic() - began) * 1000)

    attempts: Attempts[Message] = Attempts(patience)

    def start(message: Message | None) -> None:
        if message:
            is_late = moment() - message.created_at > LATE_AFTER
            notice = wording.late(message.notice, message.created_at) if is_late else message.notice
            attempts.start(message, _delivery(store, message.address, notice))

    for address in due:
        start(_take_first(store, address, moment()))
    for message, error in attempts.results():
        with store.write():
            _record(store, message, error, moment())
            # After a failure the rest wait too, but each gets one try: the fault may lie in that one message.
            following = None
            if moment() - now < SHIFT:
                following = _take(store, message.address, moment(), after=message.id, untried=bool(error))
            if not following:
                _plan(store, message.address, moment())
        start(following)


def try_out(store: Store, to: list[str], notice: Notice) -> dict[str, str | None]:
    """Send at once and keep nothing. Gives each address's error, or None."""
    attempts: Attempts[str] = Attempts(PATIENCE)
    with _network(store, to):
        for address in to:
            attempts.start(address, _delivery(store, address, notice))
        return dict.fromkeys(to) | dict(attempts.results())


def _network(store: Store, to: Sequence[str]) -> AbstractContextManager[None]:
    return network.in_force(store) if set(to) - {DESKTOP} else nullcontext()


def _wants_desktop(store: Store) -> bool:
    return values.get(store, "settings", "notify-desktop") != "false"


def _urls(store: Store, job: Job | None) -> list[str]:
    for_all = (values.get(store, "settings", "notify") or "").split()
    return list(dict.fromkeys((*for_all, *(job.spec.notify if job else ()))))


def _delivery(store: Store, address: str, notice: Notice) -> Callable[[], None]:
    """What a thread can do without the store."""
    if address == DESKTOP:
        variables = desktop.variables(store)
        return lambda: desktop.show(notice, variables)
    return lambda: services.post(address, notice)


def _take_first(store: Store, address: str, now: int) -> Message | None:
    with store.write():
        taken_at = messages.taken_at(store, address)
        if taken_at is not None and abs(now - taken_at) < LEASE:
            messages.put_off(store, address, taken_at + LEASE)
            return None
        return _take(store, address, now) if address in messages.addresses_due(store, now) else None


def _take(store: Store, address: str, now: int, *, after: int = 0, untried: bool = False) -> Message | None:
    while message := messages.oldest(store, address, after=after, untried=untried):
        if _is_wanted(store, message):
            messages.take(store, message, now)
            messages.put_off(store, address, now + PATIENCE)
            return message
        messages.remove(store, message)
    return None


def _is_wanted(store: Store, message: Message) -> bool:
    """An address that was removed, perhaps for being someone else's, gets nothing more."""
    if message.address == DESKTOP:
        return _wants_desktop(store)
    return message.address in _urls(store, jobs.by_key(store, message.job_key) if message.job_key else None)


def _record(store: Store, message: Message, error: str | None, now: int) -> None:
    if error is None or (message.address == DESKTOP and not desktop.is_graphical(store)):
        messages.remove(store, message)
        return
    messages.put_back(store, message, error)
    lost = messages.remove_tried(store, message.address, now - GIVE_UP_AFTER)
    # What the desktop would have shown is in the inbox, on the same machine.
    if lost and message.address != DESKTOP:
        address = shown(message.address)
        inbox.file(store, "unsent", f"unsent {address}", wording.unsent(address, lost, error), now)


def _plan(store: Store, address: str, now: int) -> None:
    if first := messages.oldest(store, address):
        wait = min(max((now - first.created_at) // 2, 5 * clock.SECOND), 5 * clock.MINUTE)
        messages.plan(store, address, now + (wait if first.error else 0))
