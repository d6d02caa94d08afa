"""Making items of inputs, and of what a look at a source found. All of this happens inside a transaction."""

import os
from collections.abc import Sequence
from functools import partial

from matins.clock import DAY, NEVER
from matins.engine import faults, obstacles, transitions
from matins.model import intake
from matins.model.intake import FirstFinds, Limits
from matins.model.item import Data, Event, Item, new_item
from matins.model.job import Job
from matins.model.run import Run, fresh
from matins.store import Store, items, jobs, pending, settings
lazy from matins.engine import alerts, claim
lazy from matins.errors import BadInput
lazy from matins.schedule import wall
lazy from matins.store import intakes

_SOURCES = {"each": "a line that the job's source printed", "file": "the path of a file", "push": "a push"}


def follow_job(store: Store, job: Job, old: Job | None, now: int) -> None:
    """After a job was made or changed."""
    was_on, schedule = old is not None and old.state == "enabled", job.plan().schedule
    is_on = job.state == "enabled"
    is_new = old is None or (old.spec.each, old.spec.cwd, old.schedule) != (
        job.spec.each,
        job.spec.cwd,
        job.schedule,
    )
    taken = intakes.get(store, job.key)
    taken = taken._replace(was_enabled=taken.was_enabled or (old is not None and old.started is not None))
    if old and old.watched != job.watched:
        taken = taken._replace(state={}, has_looked=False, first_finds=None)
    if old and old.source and not job.source:
        _leave_source(store, job)
    intakes.put(store, job.key, taken, each_tick=is_on and schedule.kind == "file")
    if not is_on or (was_on and not is_new):
        return
    # A branch is looked at now, so that a push before its first poll is seen as one.
    is_owed = pending.is_busy(store, job.key) and old is not None and old.schedule == job.schedule
    if schedule.push is not None or (schedule.kind == "later" and not is_owed):
        _owe_now(store, job, now)


def each_tick(store: Store, now: int) -> None:
    for key in intakes.of_each_tick(store):
        faults.contained(store, partial(_look_unless_paused, store, key, now))


def is_new_key(store: Store, job: Job, key: str, limits: Limits) -> bool:
    """Of an input. It is remembered from now on."""
    return bool(_unseen(store, job, [Event(key, "", intake.digest("input", key))], limits))


def take_finds(store: Store, job: Job, item: Item, run: Run, limits: Limits, now: int) -> Run:
    """End a look that went well. Returns its run, which has a record only if someone asked for it in vain.

    Raises `BadInput` if the job cannot remember so many keys.
    """
    assert item.finds
    events, source = item.finds.events, job.source
    new = _unseen(store, job, events or (), limits) if job.state != "deleted" else []
    taken = intakes.get(store, job.key)
    intakes.put(
        store,
        job.key,
        taken._replace(state=item.finds.state, has_looked=taken.has_looked or events is not None),
    )
    alerts.source_works(store, job, run, now)
    waiting = items.next_in_folder(store, job.key, "")
    # Someone who asks gets the event that is first in line.
    first = waiting if item.asked and waiting and waiting.kind == "event" else None
    if item.asked and not (new or first):
        return transitions.end(
            store, item._replace(finds=None), "drop", run.skipped("gate", "its source has nothing new"), now
        )
    transitions.dissolve(store, item)
    if first:
        transitions.move(store, _as_asked(first, item), "wait")
        item = item._replace(asked=False)
    if source == "folders":
        _owe_folders(store, job, item, [each.key for each in new], now)
    elif new and source:
        _owe_events(
            store,
            job,
            item,
            new,
            _SOURCES[source],
            is_first=not taken.has_looked and source != "push",
            now=now,
        )
    # A look that outlasts the gap between slots must not keep its own events from running.
    if (
        (poll := items.slot_of(store, job.key, ""))
        and poll.is_poll
        and items.next_in_folder(store, job.key, "")
    ):
        transitions.move(store, poll, "merge")
    return run


def choose_first_finds(store: Store, job: Job, choice: FirstFinds, now: int) -> int:
    """Run what the first look found, or pass it over. Returns how many waited for that."""
    intakes.put(store, job.key, intakes.get(store, job.key)._replace(first_finds=choice))
    waiting = items.waiting_for(store, job.key, "backfill")
    if choice == "from-now" and job.state == "disabled":  # Also what a trial run found.
        waiting = [each for each in items.of_job(store, job.key, "owed") if each.trigger == "event"]
    for item in waiting:
        if choice == "backfill":
            transitions.move(
                store, item._replace(wait="due", not_before=0, since=now, why=None, is_backlog=True), "wait"
            )
        else:
            transitions.move(store, item, "merge")
    if choice == "from-now" and waiting:
        _note_passed_over(store, job, len(waiting), now)
    return len(waiting)


def full_until(store: Store, job: Job, item: Item, now: int) -> int:
    """If the job has started its day's worth, when its next day begins."""
    if not _counts(item) or not (most := intake.per_day(job, obstacles.agent_of(store, job))):
        return 0
    taken, today = intakes.get(store, job.key), _today(job, now)
    return (
        wall.instant(today + DAY, job.zone) if taken.day == wall.iso(today) and taken.started >= most else 0
    )


def count_start(store: Store, job: Job, item: Item, now: int) -> None:
    if _counts(item) and intake.per_day(job, obstacles.agent_of(store, job)):
        taken, day = intakes.get(store, job.key), wall.iso(_today(job, now))
        intakes.put(
            store, job.key, taken._replace(day=day, started=1 + (taken.started if taken.day == day else 0))
        )


def note_full(store: Store, job: Job, now: int) -> None:
    """One alert, however many days in a row it takes to work through them."""
    taken, today = intakes.get(store, job.key), _today(job, now)
    if taken.full_on not in (wall.iso(today), wall.iso(today - DAY)):
        alerts.day_is_full(store, job, taken.started, now)
    intakes.put(store, job.key, taken._replace(full_on=wall.iso(today)))


def in_line(store: Store, item: Item) -> Item:
    """A new item, which needs no look while an earlier one is owed."""
    if item.asked or not items.next_in_folder(store, item.job_key, item.folder):
        return item
    return item._replace(wait="turn", not_before=NEVER, why="an earlier item of this job comes first")


def _counts(item: Item) -> bool:
    return item.kind in ("input", "event") and item.trigger in ("input", "event") and not item.asked


def _today(job: Job, now: int) -> int:
    return wall.at(now, job.zone) // DAY * DAY


def _owe_now(store: Store, job: Job, now: int) -> None:
    claim.owe_slot(store, job, new_item(job, "slot", "schedule", now)._replace(due_at=now), now)


def _look_unless_paused(store: Store, key: int, now: int) -> None:
    job = jobs.by_key(store, key)
    if job.state == "enabled" and settings.paused_until(store, job) <= now:
        _owe_now(store, job, now)


def _unseen(store: Store, job: Job, events: Sequence[Event], limits: Limits) -> list[Event]:
    """In their order, and each once."""
    digests = intakes.unseen(store, job.key, [each.digest for each in events if each.digest is not None])
    if digests:
        taken = intakes.get(store, job.key)
        if taken.keys + len(digests) > limits.keys:
            raise BadInput(limits.too_many())
        intakes.remember(store, job.key, digests)
        intakes.put(store, job.key, taken._replace(keys=taken.keys + len(digests)))
    new = []
    for each in events:
        if each.digest is None or each.digest in digests:
            digests.discard(each.digest or 0)
            new.append(each)
    return new


def _owe_events(
    store: Store, job: Job, look: Item, events: list[Event], source: str, *, is_first: bool, now: int
) -> None:
    owed = [
        new_item(job, "event", "event", now, each.key)._replace(data=(Data(source, each.text),))
        for each in events
    ]
    if look.asked:
        transitions.claim(store, _as_asked(owed.pop(0), look))
    choice, most = (
        intakes.get(store, job.key).first_finds,
        intake.per_day(job, obstacles.agent_of(store, job)),
    )
    if is_first and owed and choice == "from-now":
        _note_passed_over(store, job, len(owed), now)
        return
    if is_first and choice is None and most and len(owed) > most:
        why = f'the first look found {len(events):,}; run "matins enable {job.id}" with --backfill or --from-now'
        for item in owed:
            transitions.claim(store, item._replace(wait="backfill", not_before=NEVER, why=why, listed=False))
        alerts.many_at_first(store, job, len(events), most, now)
        return
    for item in _without_joined(store, job, owed):
        transitions.claim(store, in_line(store, item._replace(is_backlog=is_first and choice == "backfill")))


def _as_asked(event: Item, look: Item) -> Item:
    """Whoever asked follows the look by its run's id, and so sees this run."""
    event = event._replace(asked=True, listed=False, run_id=look.run_id, detached=look.detached)
    return event._replace(wait="due", not_before=0, why=None)


def _leave_source(store: Store, job: Job) -> None:
    """What waited for a choice gets in line, and so does a slot that was to look."""
    for item in items.of_job(store, job.key, "owed"):
        if item.is_poll or item.wait == "backfill":
            transitions.move(store, item._replace(is_poll=False, wait="due", not_before=0, why=None), "wait")


def _without_joined(store: Store, job: Job, owed: list[Item]) -> list[Item]:
    """A push joins the one that still waits, and so does a file that has changed again."""
    if job.source == "file":
        waiting = {each.key for each in items.of_job(store, job.key, "owed") if each.attempt == 1}
        return [item for item in owed if item.key not in waiting]
    last = items.last_untried_event(store, job.key)
    if not (job.source == "push" and owed and last):
        return owed
    if last.key.partition("..")[0] != owed[0].key.partition("..")[0]:
        return owed
    transitions.move(store, last._replace(key=owed[0].key, data=owed[0].data), "wait")
    return []


def _owe_folders(store: Store, job: Job, look: Item, folders: list[str], now: int) -> None:
    """Each gets its own share of the slot, the request or the leader's answer."""
    shares = [
        new_item(
            job, look.kind, look.trigger if look.attempt == 1 else "catch-up", now, f"{look.key} {folder}"
        )._replace(
            folder=folder,
            asked=look.asked,
            listed=not look.asked,
            detached=look.detached,
            due_at=look.due_at,
            allowance_from=look.allowance_from,
            data=look.data,
            uses_a_time=False,
        )
        for folder in folders
    ]
    if look.asked:
        shares[0] = shares[0]._replace(run_id=look.run_id, siblings=tuple(each.run_id for each in shares[1:]))
    for share in shares:
        share = share._replace(data=tuple(_own_copy(store, job, piece, share) for piece in share.data))
        if share.kind == "slot" and not share.asked:
            claim.owe_slot(store, job, share, now)
        else:
            transitions.claim(store, share)


def _own_copy(store: Store, job: Job, piece: Data, item: Item) -> Data:
    """A file of data is kept only as long as the item that it is named for."""
    if not piece.file:
        return piece
    own = piece._replace(file=(name := os.path.join("items", item.id)))
    os.link(os.path.join(job.folder(store.home), piece.file), os.path.join(job.folder(store.home), name))
    return own


def _note_passed_over(store: Store, job: Job, count: int, now: int) -> None:
    why = f"{count:,} that the first look found were passed over, as --from-now asks"
    claim.note_skip(store, job, fresh(job, "event", now).skipped("dropped", why)._replace(slots=count), now)
