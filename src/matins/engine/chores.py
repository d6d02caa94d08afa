"""What may be slow, and so is never done by a process that has slots to fire."""

from matins import clock
from matins.engine import upkeep, wake
from matins.store import Store, pending
lazy from matins.notify import heartbeat, outbox


def main(store: Store, *asked: str) -> None:
    if "heartbeat" in asked:
        heartbeat.ping(store, clock.now())
    message = pending.next_message(store)
    if message is not None and message <= clock.now():
        outbox.send(store, clock.now())
    upkeep.if_due(store, clock.now())
    if pending.next_message(store) is not None:
        wake.ensure_timer(store)
    wake.release_if_idle(store)
