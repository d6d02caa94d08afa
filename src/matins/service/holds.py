"""The holds on accounts, here and on the queues."""

from collections.abc import Callable

from matins.accounts import ledger
from matins.errors import BadInput, quote, suggest
from matins.model.holds import Hold
from matins.service import backend
from matins.store import Store, accounts


def standing(store: Store, now: int, warn: Callable[[str], None]) -> list[Hold]:
    return ledger.standing(store, now) + backend.holds_on_queues(store, now, warn)


def clear(store: Store, account: str | None) -> list[str]:
    """Lift one hold or all, and return their accounts."""
    from matins.engine import wake
    from matins.service import rules

    rules.outside_run("clear holds")
    on_queues = backend.clear_on_queues(store, account, needed=account not in (None, *accounts.holds(store)))
    with wake.changing(store):
        held = list(accounts.holds(store))
        if account is not None and account not in held + on_queues:
            raise BadInput(f"the account {quote(account)} is not held{suggest(account, held)}")
        lifted = [account] if account else held
        for each in lifted:
            ledger.lift(store, each)
    return list(dict.fromkeys(lifted + on_queues))
