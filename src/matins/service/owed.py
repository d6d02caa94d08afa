"""What jobs owe, and dropping it."""

from matins.model.item import Item
from matins.service import backend
from matins.store import Store, items
lazy from matins.errors import BadInput, quote
lazy from matins.service import lookup, rules


def listed(store: Store, name: str | None) -> list[Item]:
    """Those that wait and those that were set aside, each job's in the order in which they will run."""
    if name is None:
        return items.in_states(store, "owed", "aside") + backend.owed_on_queues(store)
    job = lookup.find(store, name)
    return backend.of_job(job).owed(store, job)


def drop(store: Store, name: str, key: str | None, now: int) -> list[Item]:
    """All of a job's, or the one with that key."""
    rules.outside_run("drop what a job owes")
    job = lookup.find(store, name)
    dropped = backend.of_job(job).drop(store, job, key, now)
    if key is not None and not dropped:
        raise BadInput(f'{quote(name)} owes no item {quote(key)}; "matins queue {name}" lists them')
    return dropped
