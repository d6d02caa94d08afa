"""Recording how a run or an item ended, and all that follows from that, in one transaction."""

from functools import partial

from matins import clock
from matins.accounts import ledger
from matins.engine import faults, followers, planning, transitions
from matins.errors import BadInput
from matins.model import attempts, timing
from matins.model.item import FAILURES_BEFORE_REST, Item
from matins.model.job import Job
from matins.model.run import Cause, Reason, Run
from matins.notify import alerts
from matins.store import Store, items, jobs, runs
lazy from matins.engine import intake, upgrade
lazy from matins.execute import prune
lazy from matins.model import admission
lazy from matins.model.intake import HERE, Limits

_UNUSUAL = 3
_SESSION_WAIT = 10 * clock.SECOND
_NO_CAUSE = Cause()


def close(
    store: Store,
    run: Run,
    now: int,
    item: Item | None = None,
    *,
    output: str | None = None,
    final: bool = False,
    limits: Limits | None = None,
) -> Run:
    """Record a run that has its outcome, with its item as the run left it.

    `output` is a file with all that a script printed. With `final`, no further attempt is made.
    """
    with store.write():
        job, item = jobs.by_key(store, run.job_key), item or upgrade.item_of(store, run)
        jobs.add_transcript_bytes(store, job.key, run.transcript_bytes)
        if run.start.probe:
            ledger.pass_probe_on(store, run, now)
        run = run._replace(work=item.as_run().work)
        if run.start.looks and run.status == "ok":
            return _looked(store, job, item, run, limits or HERE, now)
        if run.status == "waiting":
            put_back(store, item, now + _SESSION_WAIT, now)
        elif run.status == "skipped":
            run = _skipped(store, job, item, run, now)
        else:
            run = _ended(store, job, item, run, now, final)
        if run.status == "ok" and item.kind != "reply":
            if error := faults.contained(store, partial(followers.hand_on, store, job, run, output, now)):
                alerts.followers_missed(store, job, run, error, now)
        planning.end_if_over(store, job.key, now)
    return run


def put_back(store: Store, item: Item, not_before: int, now: int) -> None:
    """For a run of which nothing has reached its session."""
    item, job = transitions.put_back(store, item, not_before), jobs.by_key(store, item.job_key)
    is_a_trial = item.asked and job.updated_at <= item.since  # A disabled job may be run by hand.
    if job.state == "deleted" or (job.state == "disabled" and item.is_bare and not is_a_trial):
        drop(store, job, item, "paused", f"the job was {job.state}", now)


def drop(
    store: Store, job: Job, item: Item, reason: Reason, why: str, now: int, cause: Cause = _NO_CAUSE
) -> Run:
    """End an item that is owed or set aside, with a record."""
    run = item.as_run().skipped(reason, why)._replace(spec_id=job.spec_id, cause=cause)
    run = transitions.end(store, item, "drop", run, now)
    alerts.run_closed(store, job, run, now)
    return run


def share_outage(store: Store, job: Job, run: Run) -> Run:
    """The failures of one outage share a record, which has the transcript of the last."""
    run, earlier = transitions.share_outage(store, run)
    if earlier:
        jobs.add_transcript_bytes(store, job.key, -earlier.transcript_bytes)
        store.after_commit(partial(prune.remove_files, store, job, earlier))
    return run


def _looked(store: Store, job: Job, item: Item, run: Run, limits: Limits, now: int) -> Run:
    if job.state == "guest":  # Its queue knows which of them are new.
        return transitions.end(
            store, item._replace(wait="disabled", not_before=clock.NEVER), "owe again", run, now
        )
    if item.finds and item.finds.of not in ("", job.watched):  # It was edited meanwhile.
        put_back(store, item._replace(finds=None), now, now)
        return run.put_back()
    try:
        with store.savepoint():
            run = intake.take_finds(store, job, item, run, limits, now)
            _counted(store, job, item, run)
    except BadInput as error:
        run = run.failed("source", str(error))._replace(cause=Cause(passing=True))
        run = _ended(store, job, item._replace(finds=None), run, now, True)
    planning.end_if_over(store, job.key, now)
    return run


def _skipped(store: Store, job: Job, item: Item, run: Run, now: int) -> Run:
    if item.wait == "unchanged" and job.state != "deleted":
        item = attempts.following(item, now)._replace(asked=False, gated=False, why=run.error)
        item = item._replace(not_before=min(admission.set_aside_at(job, item) + 1, clock.NEVER))
        run = transitions.end(store, item, "owe again", run, now)
    else:
        run = transitions.end(store, item, "drop", run, now)
    alerts.run_closed(store, job, run, now)
    return run


def _ended(store: Store, job: Job, item: Item, run: Run, now: int, final: bool) -> Run:
    run = _marked_if_unusual(store, ledger.learn(store, run, now))
    ledger.book(store, run, now)
    job = _counted(store, job, item, run)
    item = item._replace(tokens=item.tokens + (run.tokens or 0), cost=item.cost + (run.cost or 0))
    item = _into_streak(store, job, item, run, now)
    again = None if final else attempts.sequel(job, item, run, now)
    if again:
        if job.state == "guest":  # Its queue plans the attempt.
            again = again._replace(wait="disabled", not_before=clock.NEVER)
        again = _with_newer_slot(store, again)
        run = transitions.end(store, again, "owe again", run._replace(next=again.run_id), now)
    else:
        run = transitions.end(store, item, "succeed" if run.status == "ok" else "fail", run, now)
    if timing.is_used_up(job):
        slot = items.slot_of(store, job.key, "")
        if slot and slot.is_bare and slot.id != item.id:
            drop(store, job, slot, "paused", "the job has had all its runs", now)
    # A worker follows a run by its id, and shares its record later.
    shared = run if job.state == "guest" else share_outage(store, job, run)
    alerts.run_closed(store, job, run._replace(id=shared.id), now)
    return shared


def _counted(store: Store, job: Job, item: Item, run: Run) -> Job:
    """The job with this run among its times, and with what `--if-changed` saw for it."""
    if run.slot and run.attempt == 1 and item.uses_a_time:
        job = job._replace(times_used=job.times_used + 1)
        job = job._replace(next_at=None) if timing.is_used_up(job) else job
        jobs.update(store, job.key, times_used=job.times_used, next_at=job.next_at)
    if run.status == "ok" and item.seen:
        jobs.update(store, job.key, last_seen=item.seen)
    return job


def _into_streak(store: Store, job: Job, item: Item, run: Run, now: int) -> Item:
    """An item counts once, at its first failure, since a newer slot may join it before its last."""
    if run.status == "ok" and item.kind != "reply":
        items.end_streaks(store, job.key, item.folder)
    if item.counted or item.asked or job.state == "guest" or not attempts.failed_at_a_cost(run):
        return item
    streak = items.streak(store, job.key, item.folder).longer(now)
    items.put_streak(store, job.key, item.folder, streak)
    if streak.failures == FAILURES_BEFORE_REST:
        alerts.resting(store, job, item, streak.rest_until, now)
    return item._replace(counted=True)


def _with_newer_slot(store: Store, item: Item) -> Item:
    """One that came while this ran, and waits its turn, joins it."""
    newer = item.kind == "slot" and not item.asked and items.slot_of(store, item.job_key, item.folder)
    if not newer or newer.id == item.id or newer.has_data:
        return item
    transitions.move(store, newer, "merge")
    return attempts.joined(item, newer._replace(wait="due", not_before=0))._replace(state=item.state)


def _marked_if_unusual(store: Store, run: Run) -> Run:
    earlier = sorted(runs.recent_tokens(store, run.job_id, 30)) if run.tokens else []
    if len(earlier) < 3 or not run.tokens or run.tokens <= _UNUSUAL * (usual := earlier[len(earlier) // 2]):
        return run
    return run._replace(unusual=round(run.tokens / usual, 1))
