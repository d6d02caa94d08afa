"""A job's place in time: its schedule, its zone and its end."""

import os

from matins import clock
from matins.errors import BadInput
from matins.model.job import Job
lazy from matins.schedule import durations, model, parse, slots, wall


def scheduled(job: Job, now: int) -> Job:
    """With `spec.when` read afresh. Grids and ends count from its next start."""
    if not job.spec.when:
        raise BadInput('there is no schedule; give --when, as in --when "daily at 9am" or --when manual')
    schedule = parse.parse(job.spec.when, now, job.zone)
    return job._replace(schedule=model.dump(schedule), anchor=None, started=None, times_used=0)


def reads_anew(job: Job, now: int) -> bool:
    """Does the same text, given again, mean new times? So for a one-shot, and a schedule that has ended."""
    plan = as_if_enabled(job, now).plan()
    is_over = plan.schedule.has_end and (is_used_up(job) or slots.next_slot(plan, now) is None)
    return plan.schedule.kind == "once" or is_over


def moved(job: Job, zone: str) -> Job:
    """In another zone. `every 2 weeks` keeps its weeks, which count from the local time of its enabling."""
    if job.anchor and zone != job.zone and (schedule := job.plan().schedule).stride and not schedule.zone:
        enabled = wall.reached(job.anchor - job.jitter, job.zone)
        job = job._replace(anchor=wall.instant(enabled, zone) + job.jitter)
    return job._replace(zone=zone)


def rezoned(job: Job, old: Job, now: int) -> Job:
    """A one-shot in its new zone. Its text may count from an earlier day, so only the difference is taken."""
    was, becomes = (scheduled(each, min(now, old.updated_at)).plan().schedule for each in (old, job))
    at = (old.plan().schedule.at or 0) + (becomes.at or 0) - (was.at or 0)
    return job._replace(schedule=model.dump(becomes._replace(at=at)))


def jittered(job: Job, now: int) -> Job:
    most = 0
    if job.spec.jitter:
        auto = job.spec.jitter == "auto"
        most = slots.auto_jitter_limit(job.plan(), now) if auto else durations.parse(job.spec.jitter)
    return job._replace(jitter=int.from_bytes(os.urandom(8)) % (most + job.plan().schedule.spread + 1))


def as_if_enabled(job: Job, now: int) -> Job:
    if job.state == "enabled" and job.anchor:
        return job
    return job._replace(anchor=now, started=job.started or now)


def is_used_up(job: Job) -> bool:
    times = job.plan().schedule.times
    return times is not None and job.times_used >= times


def zone(job: Job) -> str:
    return job.spec.tz or clock.zone(job.context.get("TZ"))
