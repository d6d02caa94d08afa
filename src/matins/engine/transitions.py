"""The only writer of an item's state, and of a run's. All of this happens inside a transaction.

An item is owed from when it is claimed. To start it is to store a run for it, which a runner then takes up.
When that run ends, the item is done, has failed, or is owed again. An item can only leave for `failed` or
`dropped` together with the record that says why, and only those two and `aside` can be retried.

A run is stored as running or as ended, and an ended one never runs again. One that waits is not stored: it is
how the log shows an item that is owed.
"""

from typing import Literal

from matins.clock import NEVER
from matins.model.item import Item, State
from matins.model.run import Run
from matins.store import Store, items, jobs, runs, states

type Event = Literal[
    "wait", "start", "launch again", "take up", "deliver", "put back", "progress", "owe again",
    "succeed", "fail", "drop", "merge", "set aside", "retry",
]  # fmt: skip

MOVES: dict[State, dict[Event, State]] = {
    "owed": {
        "wait": "owed",
        "start": "starting",
        "deliver": "running",
        "owe again": "owed",
        "merge": "done",
        "succeed": "done",  # A worker that was given up had done the work after all.
        "fail": "failed",
        "drop": "dropped",
        "set aside": "aside",
    },
    "starting": {"launch again": "starting", "take up": "running", "owe again": "owed", "fail": "failed"},
    "running": {
        "progress": "running",
        "put back": "owed",
        "owe again": "owed",
        "succeed": "done",
        "fail": "failed",
        "drop": "dropped",
    },
    "failed": {"retry": "owed", "succeed": "done"},
    "dropped": {"retry": "owed"},
    "aside": {"retry": "owed", "drop": "dropped"},
    "done": {},
}


class WrongState(Exception):
    """A fault of matins itself."""


def claim(store: Store, item: Item) -> Item | None:
    """Store a new item. None if it is a slot that the job owes already."""
    return states.add_item(store, item)


def move(store: Store, item: Item, event: Event) -> Item:
    """Store an item's other fields with it. For an event that stores no run."""
    if (state := MOVES[item.state].get(event)) is None:
        raise WrongState(f"the item {item.id} is {item.state}, and cannot {event}")
    moved = item._replace(state=state)
    if state == "owed" and _is_second_slot(store, item):
        moved = moved._replace(kind="manual")
    if state in ("done", "failed", "dropped"):
        states.remove_bare_endings(store, item)
    if not states.save_item(store, moved, item.state):
        raise WrongState(f"the item {item.id} is no longer {item.state}")
    if state == "done":
        states.remove_item(store, item.id)
    if state not in ("owed", "starting", "running") or moved.wait in ("unchanged", "backfill"):
        _pass_turn(store, item)
    return moved


def begin(
    store: Store, item: Item, run: Run, event: Literal["start", "deliver"], now: int
) -> tuple[Item, Run]:
    run = run._replace(status="running", started_at=now, position=runs.next_position(store, now), error=None)
    states.add_run(store, run)
    return move(store, item._replace(wait="due", why=None, held_by=None, alerted=False), event), run


def go_on(store: Store, item: Item, run: Run, event: Literal["take up", "progress"]) -> Item:
    """Store what a run that is going has found out so far."""
    states.save_run(store, run._replace(status="running", reason=None))
    return move(store, item, event)


def put_back(store: Store, item: Item, not_before: int) -> Item:
    """Nothing of its run has happened, so that leaves no record."""
    states.remove_run(store, item.run_id)
    return move(store, item._replace(wait="session", not_before=not_before), "put back")


def dissolve(store: Store, item: Item) -> None:
    """A look has ended well. What it found are items of their own, and it leaves no record."""
    states.remove_run(store, item.run_id)
    move(store, item._replace(finds=None), "succeed")


def end(
    store: Store, item: Item, event: Literal["succeed", "fail", "drop", "owe again"], run: Run, now: int
) -> Run:
    """End an attempt or an item, with its record. Returns the record as it is stored."""
    if event != "owe again":
        item = item._replace(not_before=now, held_by=None)
    move(store, item, event)
    return record(store, run, now)


def record(store: Store, run: Run, now: int) -> Run:
    """Store a run that has ended, or that never began. A skip joins a like one just before it."""
    stored = jobs.run_outcome(store, run.id)
    if run.status in ("waiting", "running") or (stored and stored[0] != "running"):
        raise WrongState(f"the run {run.id} cannot be recorded as {run.status}")
    run = run._replace(finished_at=max(now, run.started_at or 0))
    if run.status == "skipped":
        states.remove_run(store, run.id)
        run, stored = _joined_skip(store, run), None
    if stored:
        states.save_run(store, run)
    else:
        run = run._replace(position=runs.next_position(store, now))
        states.add_run(store, run)
    if run.trigger != "reply":
        jobs.update(store, run.job_key, last_run=run.id)
    return run


def share_outage(store: Store, run: Run) -> tuple[Run, Run | None]:
    """Join a recorded run that met an outage to a like record before it. Returns that one too, as it was."""
    last = runs.last_record(store, run.job_id, other_than=run.id)
    if not (last and _is_like(last, run) and last.met_outage and run.met_outage and not run.manual):
        return run, None
    states.remove_run(store, run.id)
    shared = run._replace(
        id=last.id,
        trigger=last.trigger,
        attempt=last.attempt,
        slot=last.slot,
        due_at=last.due_at,
        created_at=last.created_at,
        started_at=last.started_at,
        slots=last.slots + (run.attempt == 1),
        cause=run.cause._replace(tries=last.cause.tries + 1),
    )
    states.save_run(store, shared)
    jobs.update(store, run.job_key, last_run=shared.id)
    return shared, last


def amend(store: Store, run: Run) -> None:
    """Put a worker's own record in place of the one by which its queue gave the run up."""
    states.remove_run(store, run.id)
    states.add_run(store, run)


def forget(store: Store, item: Item) -> None:
    """For one that ended long ago, or is a worker's copy of a queue's."""
    states.remove_item(store, item.id)


def replace_format_1(store: Store, run_id: str, item: Item) -> None:
    """An item takes the place of a run of format 1 that never started."""
    states.remove_run(store, run_id)
    claim(store, item)


def _is_second_slot(store: Store, item: Item) -> bool:
    """A job owes one slot. Another that comes back, as by `retry`, keeps its own data and waits as a request."""
    owed = item.kind == "slot" and not item.asked and items.slot_of(store, item.job_key, item.folder)
    return bool(owed and owed.id != item.id)


def _pass_turn(store: Store, item: Item) -> None:
    following = items.next_in_folder(store, item.job_key, item.folder)
    if following and following.wait == "turn" and following.not_before == NEVER:
        states.save_item(store, following._replace(not_before=0), "owed")


def _joined_skip(store: Store, run: Run) -> Run:
    last = runs.last_record(store, run.job_id)
    # Someone who saw a manual run wait or start will look for it by its id, and data is retried by it.
    stands_alone = (run.manual and (run.started_at or run.finished_at != run.created_at)) or run.work.had_data
    if not last or stands_alone or not _is_like(last, run) or last.outcome != run.outcome:
        return run
    states.remove_run(store, last.id)
    return last._replace(
        slots=last.slots + (run.slots if run.attempt == 1 else 0),
        error=run.error,
        finished_at=run.finished_at,
        work=run.work,
        cause=run.cause,
        remote=run.remote,
    )


def _is_like(last: Run, run: Run) -> bool:
    """Slots are counted in the records of first attempts, so a first attempt joins no later one."""
    same = (last.job_key, last.scope) == (run.job_key, run.scope)
    return same and bool(last.manual) == bool(run.manual) and (last.attempt == 1 or run.attempt > 1)
