"""A job as it is shown, to a person or a program."""

from typing import Any

from matins import clock
from matins.model.job import Job
from matins.service import backend
from matins.store import Store, pending, settings
lazy from matins.accounts import billing
lazy from matins.engine import backlog
lazy from matins.errors import Failure
lazy from matins.execute import environment
lazy from matins.model import profiles, timing
lazy from matins.model.mask import hide_address
lazy from matins.model.options import OPTIONS
lazy from matins.model.run import as_json as run_json
lazy from matins.sandbox import rules
lazy from matins.schedule import describe, durations, slots
lazy from matins.service import cautions, logins
lazy from matins.store import backup, items, runs

_OF_LAST_RUN = ("runId", "triggerKind", "status", "reason", "startedAt", "finishedAt", "exitCode", "error")


def as_json(store: Store, job: Job, defaults: profiles.Defaults) -> dict[str, Any]:
    last = runs.get(store, job.last_run) if job.last_run else None
    whole = run_json(last, store.home) if last else {}
    paused = job.paused_until
    return {
        "id": job.id,
        "enabled": job.state == "enabled",
        "state": job.state,
        **options_shown(job, defaults),
        "zone": job.zone,
        "nextAt": clock.iso(job.next_at),
        "paused": bool(paused and paused > clock.now()),
        "pausedUntil": None if paused == clock.NEVER else clock.iso(paused),
        "review": job.review,
        "role": job.role,
        "createdBy": job.created_by,
        "createdAt": clock.iso(job.created_at),
        "updatedAt": clock.iso(job.updated_at),
        "lastRun": {key: whole[key] for key in _OF_LAST_RUN} if last else None,
    }


def options_shown(job: Job, defaults: profiles.Defaults) -> dict[str, Any]:
    """By field. Variables are given by name only, and addresses without their tokens."""
    profile = profiles.in_force(job, defaults)
    shown = {
        **{option.field: getattr(job.spec, key) for key, option in OPTIONS.items()},
        "agent": profile.agent,
        "model": profile.model,
        "access": profile.access or "inherit",
        "env": sorted(job.spec.env),
    }
    if job.spec.notify:
        shown["notify"] = [hide_address(address) for address in job.spec.notify]
    return shown


def state(job: Job, now: int, *, running: bool = False, all_paused_until: int = 0) -> str:
    """One word for a list."""
    if running:
        return "running"
    if job.review and job.state == "disabled":
        return "review"
    paused = max(job.paused_until or 0, 0 if job.spec.on else all_paused_until) > now
    return "paused" if paused and job.state == "enabled" else job.state


def reading(job: Job) -> str:
    """How its schedule was understood."""
    text = describe.describe(job.plan().schedule, job.zone)
    return f"{text}, put off by {durations.show(job.jitter)}" if job.jitter else text


def coming(job: Job, now: int, count: int = 3) -> list[int]:
    """Its next times, as if it were enabled."""
    return slots.upcoming(timing.as_if_enabled(job, now).plan(), now, count, job.times_used)


def owed(store: Store, job: Job) -> list[str]:
    """A note if the job owes anything but a look at its source."""
    if not pending.is_busy(store, job.key):
        return []
    slot = items.slot_of(store, job.key, "")
    if not (count := items.count(store, job.key) - (1 if slot and slot.is_poll else 0)):
        return []
    what = "1 item" if count == 1 else f"{count:,} items"
    kept = "" if job.state == "enabled" else ", kept until it is enabled"
    return [f'It owes {what}{kept}; "matins queue {job.id}" has more.']


def store_trouble(store: Store) -> str | None:
    """That the store was lost, or that its last backup failed."""
    if backup.is_of_a_lost_store(store):
        return 'The store is new, and a backup of the one before is there; "matins doctor --restore" brings it back.'
    failure = backup.last_failure(store)
    return failure and f'The last backup failed: {failure}; run "matins doctor".'


def advice(store: Store, job: Job) -> list[str]:
    """What the user must still do or know, after a change."""
    notes = []
    if job.review:
        notes.append(f'It waits for review, since {job.review}. A person can run "matins enable {job.id}".')
    elif job.state == "disabled":
        notes.append(f'It is disabled. Try it with "matins run {job.id}", then run "matins enable {job.id}".')
    elif settings.paused_until(store, job) > job.updated_at:
        notes.append('It is paused, so its slots are skipped until "matins resume".')
    if not backlog.is_in(job):  # Such a job always owes its one item.
        notes += owed(store, job)
    doubts = [*cautions.of_job(job), cautions.of_state_folder(store.home)]
    notes += [f"Note: {doubt}." for doubt in doubts if doubt]
    if job.spec.sandbox:
        notes += rules.notes(job.spec)
    if job.spec.on:
        return notes + backend.unserved(store, job.spec.on)
    if job.spec.agent == "shell" or job.spec.deliver == "live":
        return notes
    try:
        profile = profiles.resolve(job.spec, settings.defaults(store))
        env = environment.build(store, job, profile, "")
        notes += logins.notes(store, job)
        notes += filter(None, [environment.unseen_key(job, profile, env)])
        if backlog.in_force(store, job).spec.reserve:
            notes += filter(None, [billing.reserve_note(profile, env)])
        if not profile.wrapper:
            environment.program(profile.agent or "", env, job.context.get(environment.PROGRAM))
    except Failure as error:
        notes.append(f"It will fail as it stands: {error}")
    return notes
