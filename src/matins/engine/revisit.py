"""What a change to a job means for the items that it owes, here or on its queue. Inside a transaction."""

from matins.clock import NEVER
from matins.engine import close, transitions
from matins.model.job import Job
from matins.store import Store, items


def revisit(store: Store, job: Job, old: Job, now: int) -> None:
    if job.spec != old.spec:
        items.end_streaks(store, job.key)
    if _is_withdrawn(job, old):
        _withdraw(store, job, now)
        return
    is_put_off = old.plan().schedule.is_one_shot or job.plan().schedule.kind == "manual"
    if job.schedule != old.schedule and is_put_off:
        _put_off(store, job, now)
    items.look_again(
        store,
        "hold",
        "reserve",
        "budget",
        "paused",
        "disabled",
        "window",
        "session",
        "per-day",
        job_key=job.key,
    )


def _is_withdrawn(job: Job, old: Job) -> bool:
    """Its items were asked for on terms that no longer hold."""
    is_switched = job.state != old.state or (old.draft_of and not job.draft_of)
    return job.state != "enabled" and bool(is_switched or (job.review and job.spec != old.spec))


def _withdraw(store: Store, job: Job, now: int) -> None:
    """A disabled job keeps what a later slot could not make up for."""
    why, is_once = f"the job was {job.state}", job.plan().schedule.is_one_shot
    for item in items.of_job(store, job.key, "owed", "aside"):
        if job.state == "deleted":
            close.drop(store, job, item, "paused" if item.is_bare else "dropped", why, now)
        elif item.state == "aside" or item.wait in ("backfill", "turn") and not item.is_bare:
            continue
        elif item.kind == "reply" or (item.is_bare and (item.asked or not is_once)):
            close.drop(store, job, item, "paused", why, now)
        else:
            transitions.move(
                store, item._replace(asked=False, wait="disabled", why=why, not_before=NEVER), "wait"
            )


def _put_off(store: Store, job: Job, now: int) -> None:
    """A slot must not run at its old time too. What it has goes to the job's next run."""
    why = "the job was given another schedule"
    for item in items.of_job(store, job.key, "owed"):
        if item.kind != "slot" or item.asked:
            continue
        if item.is_bare:
            close.drop(store, job, item, "paused", why, now)
        else:
            transitions.move(store, item._replace(wait="unchanged", why=why, not_before=NEVER), "wait")
