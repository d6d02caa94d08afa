"""The backup and the pruning: daily, and sooner after a change."""

import os

from matins import clock
from matins.clock import DAY, HOUR, MINUTE
from matins.errors import Failure
from matins.store import Store, values
lazy from matins import plain
lazy from matins.engine import transitions
lazy from matins.execute import prune
lazy from matins.model.message import Notice
lazy from matins.notify import inbox, outbox
lazy from matins.store import backup, items, secrets, spend_log

_RETRIED_WITHIN = 30 * DAY
_SECRETS_KEPT_FOR = 30 * DAY
_QUICK_TO_COPY = 20_000_000


def soon(store: Store, now: int) -> None:
    """Called in the transaction of a change, which the next backup should not be long in having."""
    last = int(values.get(store, "facts", "upkept_at") or 0)
    gap = 0 if os.path.getsize(store.path) < _QUICK_TO_COPY else HOUR
    planned = int(values.get(store, "facts", "upkeep_at") or now + DAY)
    if (sooner := min(max(now, last + gap), now + HOUR - MINUTE)) < planned:
        values.put(store, "facts", "upkeep_at", str(sooner))


def if_due(store: Store, now: int) -> None:
    def is_due() -> bool:
        return not 0 < int(values.get(store, "facts", "upkeep_at") or now) - now <= DAY

    if not is_due():
        return
    with store.write():
        if not is_due():
            return
        values.put(store, "facts", "upkeep_at", str(now + DAY))
        values.put(store, "facts", "upkept_at", str(now))
    try:
        _prune(store, now)
    finally:  # What stops the pruning may be damage, which the backup reports.
        _back_up(store, now)


def erase_secrets(store: Store, job_keys: list[int]) -> None:
    """Of deleted jobs. The data of what they owed goes too."""
    with store.write():
        for key in job_keys:
            secrets.erase(store, key)
            for item in items.of_job(store, key, "failed", "dropped"):
                transitions.forget(store, item)
    backup.empty_log(store)


def _prune(store: Store, now: int) -> None:
    if expired := secrets.of_deleted_jobs(store, now - _SECRETS_KEPT_FOR):
        erase_secrets(store, expired)
    with store.write():
        for item in items.ended_before(store, now - _RETRIED_WITHIN):
            transitions.forget(store, item)
    prune.everything(store, now)


def _back_up(store: Store, now: int) -> None:
    try:
        backup.take(store)
    except Failure as failure:
        _alert(store, "The backup failed", f"{failure}.", now)
        return
    if backup.is_of_a_lost_store(store):
        fix = f'"matins doctor --restore" brings it back; or delete {backup.path(store)}.'
        _alert(store, "The store was lost", f"Its jobs do not run, and its backup is kept. {fix}", now)
    else:
        spend_log.forget_before(store, clock.local(now - 2 * DAY, "%Y-%m-%d"))


def _alert(store: Store, title: str, text: str, now: int) -> None:
    notice = Notice("failure", title, plain.text(text))
    with store.write():
        # A backup follows each change, and one message a day is enough.
        if abs(now - int(values.get(store, "facts", "backup_alert_at") or 0)) < DAY - HOUR:
            return
        values.put(store, "facts", "backup_alert_at", str(now))
        inbox.file(store, "owed", "backup", notice, now)
        for address in outbox.addresses(store):
            outbox.queue(store, address, 0, notice, None, now)
    outbox.send(store, now)
