"""A job by its name."""

from matins.model.job import Job
from matins.service import backend
from matins.store import Store, jobs
lazy from matins.errors import BadInput, quote, suggest


def find(store: Store, name: str, *, deleted: bool = False) -> Job:
    backend.refresh_job(store, name)
    job = jobs.by_name(store, name) if name.isprintable() else None
    if job is None:
        raise unknown(store, name)
    if job.state == "deleted" and not deleted:
        raise BadInput(f'the job {quote(name)} was deleted; "matins restore {name}" brings it back')
    return job


def unknown(store: Store, name: str) -> BadInput:
    hint = suggest(name, jobs.names(store, done=True)[:5000]) or '; "matins list" shows them'
    return BadInput(f"there is no job {quote(name)}{hint}")
