"""The backup and the pruning: daily, and sooner after a change."""

import os

from matins.clock import DAY, HOUR, MINUTE
from matins.store import Store, values

_RETRIED_WITHIN = 30 * DAY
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
    from matins.engine import transitions
    from matins.execute import prune
    from matins.store import backup, items

    with store.write():
        for item in items.ended_before(store, now - _RETRIED_WITHIN):
            if item.kind not in ("input", "event") or item.key == item.id:
                transitions.forget(store, item)
    prune.everything(store, now)
    backup.take(store)
