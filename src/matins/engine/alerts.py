"""Telling the person of events and backlog jobs that wait. Each is said once, and is kept in the inbox."""

from matins.model.job import Job
from matins.model.message import Notice
from matins.model.run import Run
from matins.notify import alerts
from matins.store import Store


def many_at_first(store: Store, job: Job, found: int, per_day: int, now: int) -> None:
    body = (
        f"Its first look found {found:,}, and it starts {per_day:,} a day. They wait for your choice.\n"
        f"Work through them: matins enable {job.id} --backfill\nPass them over: matins enable {job.id} --from-now"
    )
    alerts.alert_once(
        store, job, f"backfill {job.key}", Notice("warning", f"{job.id} found a backlog", body), now
    )


def day_is_full(store: Store, job: Job, started: int, now: int) -> None:
    body = (
        f"It has started {started:,} today, and the rest wait for tomorrow.\n"
        f"See them: matins queue {job.id}\nAllow more: matins edit {job.id} --per-day N"
    )
    alerts.alert_once(
        store,
        job,
        f"per-day {job.key}",
        Notice("warning", f"{job.id} has more events than a day's worth", body),
        now,
    )


def slept_through(store: Store, job: Job, now: int) -> None:
    body = (
        f"The machine was asleep or off all through {job.spec.window}, so the backlog waits for the next night.\n"
        f"Run the first now: matins run {job.id}\nSee them all: matins queue"
    )
    alerts.alert_once(store, job, "backlog", Notice("warning", "The backlog missed its window", body), now)


def source_works(store: Store, job: Job, run: Run, now: int) -> None:
    """Whoever heard that it failed hears that it works again."""
    alerts.run_corrected(store, job, run, now)
