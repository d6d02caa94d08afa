"""The one place that picks between this machine's engine and the fleet.

The fleet is not loaded unless the setting `temporal` names a server.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from matins.errors import BadInput
from matins.store import Store, values

if TYPE_CHECKING:
    from matins.fleet.survey import Survey
    from matins.model.holds import Hold
    from matins.model.item import Item
    from matins.model.job import Job
    from matins.model.run import Run
    from matins.service.backend_contract import Following, Requests


def of_job(job: Job) -> Requests:
    if job.spec.on:
        require_fleet()
        from matins.fleet import requests as on_a_queue

        return on_a_queue
    from matins.engine import requests

    return requests


def of_run(run: Run) -> Following:
    if run.remote.queue:
        require_fleet()
        from matins.fleet import follow as on_a_queue

        return on_a_queue
    from matins.engine import follow

    return follow


def require_fleet() -> None:
    from matins import fleet

    if not fleet.has_library():
        raise BadInput(fleet.NO_LIBRARY)


def is_set(store: Store) -> bool:
    if values.get(store, "settings", "temporal") is None:
        return False
    from matins import fleet

    return fleet.has_library()


def refresh(store: Store, *, history: bool = False) -> list[str]:
    """Bring the stored copy of the queues' jobs up to date, with all their records if asked.

    Returns warnings. A server that cannot be reached is one, since local jobs do not need it.
    """
    if values.get(store, "settings", "temporal") is None or store.is_writing:
        return []
    from matins import fleet

    if not fleet.has_library():
        return [fleet.NO_LIBRARY]
    from matins.fleet import pull

    return pull.everything(store, history=history)


def refresh_job(store: Store, name: str, *, history: bool = False) -> None:
    """The same for one name, unless a job of this machine has it. Raises `Failure` if the server is needed."""
    if is_set(store) and not store.is_writing:
        from matins.store import jobs

        job = jobs.by_name(store, name) if name.isprintable() else None
        if job is None or job.spec.on or job.state in ("done", "deleted"):
            from matins.fleet import pull

            pull.one(store, name, history=history, needed=job is None or bool(job.spec.on))


def job_saved(store: Store, job: Job, old: Job | None, now: int) -> None:
    """Inside the transaction that saved it: tell whatever runs the job, or ran it."""
    if job.spec.on or (old and old.spec.on):
        if not is_set(store):
            raise BadInput('a job on a queue needs a server; run "matins config set temporal HOST:PORT"')
        from matins.fleet import push

        push.changed(store, job, old, now)
    else:
        from matins.engine import changes

        changes.follow(store, job, old, now)


def owed_on_queues(store: Store) -> list[Item]:
    if not is_set(store):
        return []
    from matins.fleet import requests

    return requests.all_owed(store)


def holds_on_queues(store: Store, now: int, warn: Callable[[str], None]) -> list[Hold]:
    if not is_set(store):
        return []
    from matins.fleet import holds

    return holds.standing(store, now, warn)


def clear_on_queues(store: Store, account: str | None, *, needed: bool) -> list[str]:
    if not is_set(store):
        return []
    from matins.fleet import holds

    return holds.clear(store, account, needed=needed)


def survey(store: Store, now: int) -> Survey | None:
    if not is_set(store):
        return None
    from matins.fleet import survey

    return survey.take(store, now)


def unserved(store: Store, queue: str) -> list[str]:
    """A note if the queue had no worker when the server was last asked."""
    from matins.fleet import cache

    return cache.unserved(store, [queue])
