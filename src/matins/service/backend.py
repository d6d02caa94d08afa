"""The one place that picks between this machine's engine and the fleet.

The fleet is not loaded unless the setting `temporal` names a server.
"""

from collections.abc import Callable

from matins.store import Store, values
lazy from matins import fleet
lazy from matins.engine import changes, follow, requests
lazy from matins.errors import BadInput
lazy from matins.fleet import cache, holds, pull, push
lazy from matins.fleet import follow as follow_on_a_queue
lazy from matins.fleet import requests as requests_on_a_queue
lazy from matins.fleet.survey import Survey
lazy from matins.fleet.survey import take as take_survey
lazy from matins.model.holds import Hold
lazy from matins.model.item import Item
lazy from matins.model.job import Job
lazy from matins.model.run import Run
lazy from matins.service.backend_contract import Following, Requests
lazy from matins.store import jobs


def of_job(job: Job) -> Requests:
    if job.spec.on:
        require_fleet()
        return requests_on_a_queue
    return requests


def of_run(run: Run) -> Following:
    if run.remote.queue:
        require_fleet()
        return follow_on_a_queue
    return follow


def require_fleet() -> None:
    if not fleet.has_library():
        raise BadInput(fleet.NO_LIBRARY)


def is_set(store: Store) -> bool:
    if values.get(store, "settings", "temporal") is None:
        return False
    return fleet.has_library()


def refresh(store: Store, *, history: bool = False) -> list[str]:
    """Bring the stored copy of the queues' jobs up to date, with all their records if asked.

    Returns warnings. A server that cannot be reached is one, since local jobs do not need it.
    """
    if values.get(store, "settings", "temporal") is None or store.is_writing:
        return []
    if not fleet.has_library():
        return [fleet.NO_LIBRARY]
    return pull.everything(store, history=history)


def refresh_job(store: Store, name: str, *, history: bool = False) -> None:
    """The same for one name, unless a job of this machine has it. Raises `Failure` if the server is needed."""
    if is_set(store) and not store.is_writing:
        job = jobs.by_name(store, name) if name.isprintable() else None
        if job is None or job.spec.on or job.state in ("done", "deleted"):
            pull.one(store, name, history=history, needed=job is None or bool(job.spec.on))


def job_saved(store: Store, job: Job, old: Job | None, now: int) -> None:
    """Inside the transaction that saved it: tell whatever runs the job, or ran it."""
    if job.spec.on or (old and old.spec.on):
        if not is_set(store):
            raise BadInput('a job on a queue needs a server; run "matins config set temporal HOST:PORT"')
        push.changed(store, job, old, now)
    else:
        changes.follow(store, job, old, now)


def owed_on_queues(store: Store) -> list[Item]:
    if not is_set(store):
        return []
    return requests_on_a_queue.all_owed(store)


def holds_on_queues(store: Store, now: int, warn: Callable[[str], None]) -> list[Hold]:
    if not is_set(store):
        return []
    return holds.standing(store, now, warn)


def clear_on_queues(store: Store, account: str | None, *, needed: bool) -> list[str]:
    if not is_set(store):
        return []
    return holds.clear(store, account, needed=needed)


def survey(store: Store, now: int) -> Survey | None:
    if not is_set(store):
        return None
    return take_survey(store, now)


def unserved(store: Store, queue: str) -> list[str]:
    """A note if the queue had no worker when the server was last asked."""
    return cache.unserved(store, [queue])
