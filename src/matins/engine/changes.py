"""What follows from a change to a job, here or on its queue. Most bear on no item and on no source."""

from matins.model.job import Job
from matins.store import Store, pending
lazy from matins.engine import intake, revisit


def follow(store: Store, job: Job, old: Job | None, now: int) -> None:
    """Inside the transaction that saved it."""
    if old and pending.has_to_revisit(store, job.key):
        revisit.revisit(store, job, old, now)
    forgets_its_start = old is not None and old.started is not None and job.started is None
    if forgets_its_start or job.source or (old and old.source) or job.plan().schedule.kind == "later":
        intake.follow_job(store, job, old, now)
