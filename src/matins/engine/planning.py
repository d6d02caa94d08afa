"""A job's next slot, and its end."""

from matins.errors import BadInput, quote
from matins.model.job import Job
from matins.model.timing import as_if_enabled, is_used_up
from matins.store import Store, jobs, pending
lazy from matins.schedule import slots
lazy from matins.store import runs

_LONGEST_WALK = 2000


def started(store: Store, job: Job, now: int) -> Job:
    """Enabled from now. Time spent disabled is never caught up."""
    job = planned(store, as_if_enabled(job, now)._replace(state="enabled"), now, now)
    schedule = job.plan().schedule
    if job.next_at is None and (schedule.has_slots or is_used_up(job)):
        if pending.is_busy(store, job.key):
            return job
        what = "time has passed" if schedule.kind == "once" else "schedule has ended"
        raise BadInput(
            f"{quote(job.id)} cannot be enabled, since its {what} ({quote(job.spec.when)}); "
            f'give it another with "matins edit {job.id} --when WHEN"'
        )
    return job


def planned(store: Store, job: Job, after: int, now: int) -> Job:
    """With its first slot after an instant that has not been claimed before."""
    plan = job.plan()
    slot = None if is_used_up(job) else slots.next_slot(plan, after)
    for _ in range(_LONGEST_WALK):
        if slot is None or not pending.is_claimed(store, job.key, slots.label(plan, slot)):
            break
        slot = slots.next_slot(plan, slot)
    return job._replace(next_at=slot, planned_at=now)


def end_if_over(store: Store, key: int, now: int) -> None:
    """A job is done once its schedule has ended and it owes nothing."""
    job = jobs.by_key(store, key)
    if job.state != "enabled" or job.next_at is not None or job.spec.on:
        return
    if job.plan().schedule.kind in ("manual", "after", "file"):
        return
    if not pending.is_busy(store, key) and not any(run.job_key == key for run in runs.running(store, job.id)):
        jobs.update(store, key, state="done", updated_at=now)
