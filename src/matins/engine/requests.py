"""What someone asks of a job's items: to run one, to retry it, to end it or to drop it.

This is the local backend. A queue's step calls the same functions on its own store.
"""

from collections.abc import Callable

from matins.engine import admit, backlog, idle, intake, transitions
from matins.model.intake import HERE, FirstFinds, Limits
from matins.model.item import Item, new_item
from matins.model.job import Job
from matins.model.run import Run, new_id
from matins.store import Store, items, jobs, runs, sockets
lazy from matins.engine import close, planning, recover, upgrade, wake
lazy from matins.errors import BadInput, quote
lazy from matins.execute import active


def start(store: Store, job: Job, item: Item, permit: Callable[[Job], None], now: int) -> Run:
    """Returns at once: with the run going, waiting, or skipped with the reason."""
    _recover(store)
    with store.write():
        permit(job := jobs.by_key(store, job.key))
        sockets.note(store)
        if is_repeat(store, job, item, HERE):
            return repeated(item, now)
        if owed := ask(store, job, item, now):
            admit.look_at(store, owed, now)
        return as_it_stands(store, job, item.run_id)


def retry(store: Store, job: Job, run_id: str | None, now: int, detached: bool = False) -> Run:
    _recover(store)
    with store.write():
        item = owe_again(store, job, run_id, now, detached)
        admit.all_due(store, now)
        return as_it_stands(store, job, item.run_id)


def kill(store: Store, job: Job, why: str, now: int) -> list[Run]:
    """Ask the job's run to end or, if none is going, end the one that is next. Returns those runs."""
    with wake.changing(store):
        upgrade.adopt(store)
        ended = [run for run in runs.running(store, job.id) if run.job_key == job.key]
        asked = items.asked_for(store, job.key)
        if ended:  # The rest of the same request goes too.
            ended += [item.as_run() for item in asked if item.folder]
        else:
            ended = [item.as_run() for item in asked or items.of_job(store, job.key, "owed", limit=1)]
        for run in ended:
            if run.pid is None:
                close.close(store, run.failed("killed", why), now)
            else:
                store.after_commit(active.Active(store, run.id).stopper(why))
        return ended


def owed(store: Store, job: Job) -> list[Item]:
    return items.of_job(store, job.key, "owed", "aside")


def drop(store: Store, job: Job, key: str | None, now: int) -> list[Item]:
    """All that the job owes, or the item with that key. Each leaves a record, by which it can be retried."""
    with wake.changing(store):
        chosen = [item for item in owed(store, job) if key in (None, item.key)]
        for item in chosen:
            close.drop(store, job, item, "dropped", "it was dropped by request", now)
        planning.end_if_over(store, job.key, now)
        return chosen


def choose_first_finds(store: Store, job: Job, choice: FirstFinds, now: int) -> int:
    with wake.changing(store):
        return intake.choose_first_finds(store, job, choice, now)


def is_repeat(store: Store, job: Job, item: Item, limits: Limits) -> bool:
    """Inside a transaction. Is it an input with a key that was seen?"""
    return (
        item.kind == "input" and item.key != item.id and not intake.is_new_key(store, job, item.key, limits)
    )


def repeated(item: Item, now: int) -> Run:
    """Only its sender is told, since the log has the first."""
    return (
        item.as_run().skipped("seen", f"the key {quote(item.key)} was seen before")._replace(finished_at=now)
    )


def ask(store: Store, job: Job, item: Item, now: int) -> Item | None:
    """Inside a transaction. None if it was skipped."""
    if item.kind == "manual" and backlog.is_in(job) and (own := items.slot_of(store, job.key, "")):
        # It runs now in place of tonight, and not as well.
        now_asked = own._replace(
            asked=True, detached=item.detached, run_id=item.run_id, since=now, wait="due", not_before=0
        )
        return transitions.move(store, now_asked._replace(trigger="manual"), "wait")
    is_second = item.asked and any(each.listed for each in items.asked_for(store, job.key))
    stored = transitions.claim(store, item)
    if stored and is_second:
        close.drop(store, job, stored, "overlap", "a run of this job is waiting already", now)
        return None
    return stored


def owe_again(store: Store, job: Job, run_id: str | None, now: int, detached: bool) -> Item:
    """Inside a transaction. With no run named: all that was set aside, or else what ended last.

    Returns the first, which counts as asked for. The others wait their turn.
    """
    if run_id:
        chosen = [_item_of_record(store, job, run_id, now)]
    else:
        ended = sorted(items.of_job(store, job.key, "failed", "dropped"), key=lambda each: each.not_before)
        failed = [
            each for each in ended if each.kind != "reply" and (each.state == "failed" or each.has_data)
        ]
        tried = [each for each in items.of_job(store, job.key, "owed") if each.attempt > 1]
        last = (failed or ended)[-1:]
        if failed and last[0].state == "dropped":
            last = [
                each for each in failed if (each.state, each.not_before) == ("dropped", last[0].not_before)
            ]
        chosen = items.of_job(store, job.key, "aside") or tried[:1] or last
    if not chosen:
        raise BadInput(
            f'{quote(job.id)} has nothing that failed or was dropped; "matins run {job.id}" runs it'
        )
    return [_revived(store, each._replace(detached=detached), each is chosen[0], now) for each in chosen][0]


def as_it_stands(store: Store, job: Job, run_id: str) -> Run:
    """A refusal may have joined the record of the one before."""
    run = runs.get(store, run_id) or runs.last_record(store, job.id)
    assert run
    return run


def _item_of_record(store: Store, job: Job, run_id: str, now: int) -> Item:
    run = runs.get(store, run_id)
    if run is None or run.job_id != job.id:
        raise BadInput(
            f'{quote(job.id)} has no run {quote(run_id)}; "matins log {job.id} --json" gives their ids'
        )
    if run.status in ("ok", "running") or (run.status == "waiting" and run.attempt == 1):
        raise BadInput(f"the run {run_id} is {run.status}, so there is nothing to retry")
    item = items.get(store, run.work.item_id or "")
    if item and item.state in ("starting", "running"):
        raise BadInput(f"the work of the run {run_id} is being tried again now")
    if item:
        return item
    if run.work.had_data or (run.work.item_id is None and run.trigger in ("after", "reply")):
        raise BadInput(
            f"the data of the run {run_id} is gone: its work was done since, or it is over 30 days old"
        )
    bare = new_item(job, "manual", "retry", now)._replace(due_at=run.due_at, folder=run.work.folder)
    return transitions.claim(store, bare) or bare


def _revived(store: Store, item: Item, asked: bool, now: int) -> Item:
    """With its data, and with its retries and its budget anew."""
    # The rest of a heap of events still count towards --per-day, and so may take many days.
    is_of_a_heap = not asked and item.trigger in ("input", "event")
    trigger = "reply" if item.kind == "reply" else item.trigger if is_of_a_heap else "retry"
    if item.state in ("failed", "dropped"):
        item = item._replace(run_id=new_id(now), attempt=item.attempt + 1)
    if item.continuation and item.continuation.why == "check":
        item = item.afresh()
    item = item._replace(asked=asked, listed=False, since=now, allowance_from=now, wait="due", not_before=0)
    item = item._replace(trigger=trigger, is_backlog=is_of_a_heap, retried=0, tokens=0, cost=0)
    return transitions.move(store, item._replace(why=None), "wait" if item.state == "owed" else "retry")


def _recover(store: Store) -> None:
    if idle.abandoned(store):
        recover.recover(store)
