"""Accounting for runs whose runner died, and for a store that was restored."""

from matins import clock
from matins.engine import claim, close, idle, planning, upgrade
from matins.errors import Failure
from matins.execute import active
from matins.model import timing
from matins.model.run import Reason, Run
from matins.schedule import slots
from matins.store import Store, items, jobs, runs
lazy from matins.execute import steps, transcript


def recover(store: Store) -> None:
    for run_id in idle.abandoned(store):
        place = active.Active(store, run_id)
        if place.take():
            try:
                _take_over(store, run_id, place)
            finally:
                place.release()


def after_restore(store: Store, now: int) -> None:
    """Work since the backup may have been done, and its records are gone. None of it is done again unasked."""
    why = "the store was restored from a backup, so whether this ran is not known"
    with store.write():
        upgrade.adopt(store)
        for job in list(jobs.listed(store)):
            if job.next_at is not None and job.next_at <= now and not job.spec.on:
                passed = slots.passed(job.plan(), job.next_at, now)[0]
                claim.due(store, job, now)
                job = job._replace(times_used=job.times_used + passed)
                ends = {"next_at": None} if timing.is_used_up(job) else {}
                jobs.update(store, job.key, times_used=job.times_used, **ends)
        for run in runs.running(store):
            close.close(store, run.failed("interrupted", why), now, final=True)
        for item in items.in_states(store, "owed"):
            job = jobs.by_key(store, item.job_key)
            missed: Reason = "once_missed" if job.plan().schedule.is_one_shot else "missed"
            close.drop(store, job, item, missed if item.is_bare else "dropped", why, now)
        for job in list(jobs.listed(store)):
            planning.end_if_over(store, job.key, now)


def _take_over(store: Store, run_id: str, place: active.Active) -> None:
    run = runs.get(store, run_id)
    if run is None or run.status != "running" or run.pid is None:
        return
    if run.start.inside:
        # The session may have taken the message up in the instant before it closed.
        why = "the session closed before it was seen to take the message up"
    else:
        why = "its runner died before the run ended: it was killed, or the machine went down"
        run = _cleaned_up(store, run, place)
    stop = place.stop_request()
    run = run.failed("killed", stop) if stop else run.failed("interrupted", why)
    close.close(
        store, run._replace(transcript_bytes=run.transcript_bytes + transcript.size(store, run)), clock.now()
    )


def _cleaned_up(store: Store, run: Run, place: active.Active) -> Run:
    """A fault here must not keep the run from its record, or every tick would meet it again."""
    try:
        return steps.after_death(store, run, place)
    except (Failure, OSError, ValueError) as error:
        run = run.with_note(f"what it left could not all be cleared away: {error}")
        return run.with_note(f"its work may be uncommitted, in {run.worktree.path}") if run.worktree else run
