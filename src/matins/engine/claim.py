"""Turning slots that have passed into items and records. All of this happens inside a transaction."""

from matins.engine import faults, planning, transitions
from matins.model import admission, attempts, lateness
from matins.model.item import Item, new_item
from matins.model.job import Job
from matins.model.run import Run, fresh
from matins.notify import alerts
from matins.schedule import slots
from matins.store import Store, items, jobs, pending, runs, settings

BATCH = 200
_WHY = {
    "missed": "nothing was dispatching at the time: the machine was asleep or off, or the timer had stopped",
    "once_missed": "it was too late by the time that anything was dispatching",
    "paused": "the job is paused",
}


def all_due(store: Store, now: int) -> None:
    while some_due(store, now):
        pass


def some_due(store: Store, now: int) -> bool:
    """True if more may be due."""
    batch = jobs.due(store, now, BATCH)
    for key in batch:
        _due_or_off(store, key, now)
    return len(batch) == BATCH


def due(store: Store, job: Job, now: int) -> None:
    assert job.next_at is not None
    plan = job.plan()
    verdict = lateness.due(plan, job.spec, job.next_at, now, settings.paused_until(store, job))
    jobs.update(store, job.key, next_at=verdict.next_at, planned_at=now)
    if verdict.skipped and plan.schedule.push is None:  # The next poll finds what those would have.
        # After the clock went back, some of them have run.
        last = now if verdict.slot is None else verdict.slot - 1
        ran = runs.claimed_between(store, job.id, job.next_at, last)
        if verdict.skipped > ran:
            passed = fresh(job, "schedule", now)._replace(due_at=job.next_at, slots=verdict.skipped - ran)
            note_skip(store, job, passed.skipped(verdict.reason, _WHY[verdict.reason]), now)
    if verdict.slot is not None:
        slot = new_item(job, "slot", verdict.trigger, now, slots.label(plan, verdict.slot))
        owe_slot(store, job, slot._replace(due_at=verdict.slot, allowance_from=verdict.slot), now)
    if verdict.next_at is None:
        planning.end_if_over(store, job.key, now)


def owe_slot(store: Store, job: Job, slot: Item, now: int) -> None:
    """A job owes at most one in each folder, so a newer slot joins the one that it owes."""
    if pending.is_claimed(store, job.key, slot.key):
        return
    slot = slot._replace(listed=not slot.is_look(job), is_poll=slot.is_look(job))
    older = items.slot_of(store, job.key, slot.folder)
    if older is None:
        transitions.claim(store, slot)
        return
    transitions.move(store, attempts.joined(older, slot), "wait")
    if older.listed:
        reason = admission.skipped_as(older.wait)
        why = "a newer slot took its place while it waited" + (f": {older.why}" if older.why else "")
        note_skip(store, job, older.as_run().skipped(reason, why), now)


def note_skip(store: Store, job: Job, run: Run, now: int) -> Run:
    """Record slots that never became an item, or that one is still owed for."""
    run = transitions.record(store, run, now)
    alerts.run_closed(store, job, run, now)
    return run


def _due_or_off(store: Store, key: int, now: int) -> None:
    """A job whose slots cannot be worked out would be due for ever."""
    if error := faults.contained(store, lambda: due(store, jobs.by_key(store, key), now)):
        jobs.update(store, key, state="disabled", next_at=None, updated_at=now)
        alerts.job_broken(store, key, error, now)
