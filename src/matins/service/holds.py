"""The holds on accounts, here and on the queues, and the readings of their quotas."""

from collections.abc import Callable

from matins.accounts import ledger
from matins.store import Store, accounts
lazy from matins.engine import wake
lazy from matins.errors import BadInput, quote, suggest
lazy from matins.model.holds import Hold
lazy from matins.model.quota import Reading
lazy from matins.service import backend, rules
lazy from matins.store import items


def standing(store: Store, now: int, warn: Callable[[str], None]) -> list[Hold]:
    return ledger.standing(store, now) + backend.holds_on_queues(store, now, warn)


def readings(store: Store, now: int) -> list[Reading]:
    """The newest that this machine's runs gave of each window, unless that has reset since."""
    return accounts.readings(store, now)


def clear(store: Store, account: str | None) -> list[str]:
    """Lift one hold, or those of one account, or all, and return their names."""
    rules.outside_run("clear holds")
    on_queues = backend.clear_on_queues(store, account, needed=bool(account and not _named(store, account)))
    with wake.changing(store):
        lifted = _named(store, account)
        if account is not None and not lifted + on_queues:
            hint = suggest(account, accounts.holds(store))
            raise BadInput(f"the account {quote(account)} is not held{hint}")
        for each in lifted:
            ledger.lift(store, each)
            # The reading that came with the limit would still keep back each job with a reserve.
            accounts.remove_full_readings(store, each)
        items.look_again(store, "reserve")
    return list(dict.fromkeys(lifted + on_queues))


def _named(store: Store, account: str | None) -> list[str]:
    return [name for name, hold in accounts.holds(store).items() if account in (None, name, hold.owner)]
