"""Working out next times again, once the clock or the zone has moved."""

from functools import partial

from matins import clock
from matins.engine import faults, planning
from matins.model import timing
from matins.model.job import Job
from matins.schedule import zones
from matins.store import Store, items, jobs, pending, values


def follow_clock(store: Store, now: int) -> None:
    """Inside a transaction."""
    if not pending.clock_went_back(store, now):
        return
    items.follow_clock(store, now)
    for job in jobs.planned_after(store, now):
        faults.contained(store, partial(_from_now, store, job, now))


def follow_zone(store: Store, now: int) -> None:
    """Move the jobs that have no zone of their own with the machine."""
    with store.write():
        for job in list(jobs.listed(store)):
            faults.contained(store, partial(_to_its_zone, store, job, now))
        values.put(store, "facts", "zone", clock.zone_mark())


def _from_now(store: Store, job: Job, now: int) -> None:
    if job.anchor and job.anchor > now:
        # By whole periods, so that the grid stays the one whose slots have been claimed.
        period = job.plan().schedule.every
        job = job._replace(anchor=now - (now - job.anchor) % period if period else now)
    _keep(store, planning.planned(store, job, now, now), now)


def _to_its_zone(store: Store, job: Job, now: int) -> None:
    if job.spec.on or (zone := timing.zone(job)) == job.zone:
        return
    zones.get(zone)  # Under a TZ that means nothing, the job stays where it is.
    job = timing.moved(job, zone)
    if job.next_at is not None and job.plan().schedule.kind != "once":
        # From when it was last planned, so that a slot which the move jumped over is caught up.
        since = job.planned_at or now
        job = planning.planned(store, job, since, since)
    _keep(store, job, now)


def _keep(store: Store, job: Job, now: int) -> None:
    jobs.update(
        store, job.key, zone=job.zone, anchor=job.anchor, next_at=job.next_at, planned_at=job.planned_at
    )
    planning.end_if_over(store, job.key, now)
