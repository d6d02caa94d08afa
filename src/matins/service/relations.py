"""How a job stands to the others: their number, their chains and their profiles."""

from collections.abc import Iterable

from matins.errors import BadInput, quote
from matins.execute import checks
from matins.model.job import Job
from matins.store import Store, jobs, settings
lazy from matins.service import lookup

MOST_JOBS = 100_000


def still_sound(store: Store, users: Iterable[Job]) -> None:
    """After a change to a profile that they use."""
    given = settings.defaults(store)
    for job in users:
        try:
            checks.sound(store, job.id, job.spec, given, job.spec)
        except BadInput as error:
            raise BadInput(f"that would break the job {quote(job.id)}: {error}") from None


def chain(store: Store, job: Job) -> None:
    """`after JOB` must name a job, and must not lead back to this one."""
    path, above = [job.id], job.plan().schedule.after_job
    if above and job.spec.on:
        raise BadInput('--when "after JOB" does not go with --on, since that needs the state of one machine')
    while above:
        if above in path:
            raise BadInput(f"that would be a cycle: {' after '.join([*path, above])}")
        found = jobs.by_name(store, above)
        if len(path) == 1 and (not found or found.state == "deleted"):
            raise lookup.unknown(store, above)
        if found and found.spec.on:
            raise BadInput(f"{quote(above)} runs on a queue, so this machine does not see it end")
        path.append(above)
        above = found.plan().schedule.after_job if found and found.state != "deleted" else None


def room(store: Store) -> None:
    if jobs.ever_made(store) >= MOST_JOBS and jobs.total(store) >= MOST_JOBS:
        raise BadInput(f"there are {MOST_JOBS:,} jobs, which is the limit; delete some first")
