"""A worker's own store, in which other machines' jobs are run as guests by the usual runner.

It lies inside the worker's state folder, so guests never meet that machine's own jobs, spending or timer.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from matins import clock
from matins.engine import admit, close, obstacles, transitions, upgrade
from matins.errors import Failure
from matins.execute import active, environment
from matins.fleet import ledger_flow, limits, wire
from matins.fleet.wire import Json
from matins.model import options
from matins.model.admission import Spending
from matins.model.budgets import ALL_JOBS
from matins.model.item import Item
from matins.model.job import Job
from matins.model.message import Notice
from matins.model.run import OPEN, Run
from matins.notify import alerts
from matins.store import Store, fleet, format1, items, jobs, runs, values

KEPT = 0
"""The job key of records that were made by a queue, which a guest's skip must not join."""


class Guest(NamedTuple):
    job: Job
    refusal: str | None


def folder(home: str, queue: str) -> str:
    return os.path.join(home, "worker", queue)


def follow_owner(store: Store, home: str) -> None:
    """Take the settings and profiles of the worker's state folder, as they are now."""
    owner = Store(home)
    try:
        settings = values.every(owner, "settings") | {"timer": "none"}
        profiles = values.every(owner, "profiles")
    finally:
        owner.close()
    had_settings, had_profiles = values.every(store, "settings"), values.every(store, "profiles")
    if (settings, profiles) != (had_settings, had_profiles):
        with store.write():
            for name in settings | had_settings:
                values.put(store, "settings", name, settings.get(name))
            for name in profiles | had_profiles:
                values.put(store, "profiles", name, profiles.get(name))


def receive(store: Store, definition: Json, within: limits.Limits) -> Guest:
    job = _as_guest(definition)._replace(context=environment.capture())
    try:
        return Guest(job._replace(spec=limits.vetted(store, definition, within)), None)
    except Failure as error:
        return Guest(job, str(error))


def spending(store: Store, job: Job, own_spend: Sequence[fleet.SpendRow], books: Json, now: int) -> Spending:
    """How the queue's holds and budgets stand for a job, on this worker's accounts."""
    with store.write():  # The run's meter counts on from these.
        fleet.raise_spend(store, job.id, own_spend)
        fleet.raise_spend(store, ALL_JOBS, books["spend"])
        ledger_flow.take_readings(store, books, now)
    return obstacles.spending(store, job, now, ledger_flow.holds_for(books, job.id, now))


def begin(store: Store, guest: Guest, ticket: str, granted: Json, lifeline: str) -> None:
    """Start the run that the queue granted, or record why not."""
    now = clock.now()
    with store.write():
        old = jobs.guest(store, guest.job.id)
        job = guest.job
        if old:
            job = job._replace(key=old.key, spec_id=old.spec_id, transcript_bytes=old.transcript_bytes)
        job = jobs.save(store, job, old)
        item, run = _on_this_worker(
            store, job, wire.unpack_item(granted["item"], job.key), wire.unpack(granted, job.key)
        )
        # The slot is claimed on the queue, where a new job of the same name starts afresh.
        run = run._replace(slot=None, spec_id=job.spec_id, start=run.start._replace(lifeline=lifeline))
        fleet.owe(store, ticket, run.id)
        if guest.refusal:
            close.close(store, run.failed("start", guest.refusal)._replace(started_at=now), now, item)
        else:
            admit.launch(store, item, run, now)


def outcome(store: Store, run_id: str, stop: str | None) -> Run | None:
    """The run if it has ended. If not, it is asked to when `stop` says why."""
    run = runs.get(store, run_id)
    if run is None:
        raise Failure(f"the run {run_id} is gone from {store.path}")
    if run.status not in OPEN:
        return run
    if stop and run.pid and not (place := active.Active(store, run_id)).stop_request():
        place.stopper(stop)()
    return None


def findings(store: Store, run: Run) -> Json:
    """What the queue needs of an ended run's item, for a further attempt."""
    if item := items.get(store, run.work.item_id or ""):
        return {"item": wire.pack_item(item)}
    old = format1.get(store, run.id)
    return {"item": wire.pack_item(upgrade.as_item(old))} if old.errand else {}


def settle(store: Store, ticket: str, run: Run) -> None:
    """The queue has heard. It joins like skips across workers, and has the result kept."""
    with store.write():
        fleet.settle(store, ticket)
        if run.status == "skipped" or (run.start.looks and run.status == "ok"):
            fleet.remove_copy(store, run.id)
        else:
            close.share_outage(store, jobs.by_key(store, run.job_key), run)


def keep(store: Store, definition: Json, records: Sequence[Json]) -> bool:
    """Store records that no run here made, and tell whoever should hear. True if one is of a lost run."""
    now, sent, told_of_loss = clock.now(), _as_guest(definition), False
    with store.write():
        job = sent._replace(key=(jobs.guest(store, sent.id) or jobs.save(store, sent)).key)
        for each in (each for each in records if "alert" in each):
            alerts.alert_once(
                store, job, f"{each['alert']} {job.id}", Notice("warning", each["title"], each["text"]), now
            )
        for run in (wire.unpack(each, KEPT)._replace(slot=None) for each in records if "alert" not in each):
            old = runs.get(store, run.id)
            if old and (old.job_key != KEPT or old.remote.stamp >= run.remote.stamp):
                continue
            fleet.put_copy(store, run._replace(position=runs.next_position(store, now)))
            if not run.remote.late:
                alerts.run_closed(store, job, run, now)
                told_of_loss = told_of_loss or run.reason == "interrupted"
            elif run.status == "ok":
                alerts.run_corrected(store, job, run, now)
    return told_of_loss


def _as_guest(definition: Json) -> Job:
    job = wire.job_of(definition)
    return job._replace(state="guest", next_at=None, paused_until=None, spec=job.spec._replace(on=None))


def _on_this_worker(store: Store, job: Job, item: Item, run: Run) -> tuple[Item, Run]:
    """The item as stored here. One that was to go on in another worker's session or worktree starts afresh."""
    options.name(run.id, "run")
    own = items.get(store, item.id)
    if item.is_cut and own:
        item = item._replace(data=own.data, is_cut=own.is_cut)
    if item.is_cut:
        run = run.with_note(
            "the worker of the last attempt was away, so this one has only the end of its data"
        )
    going_on = item.continuation
    if (going_on and not runs.last_with_session(store, job.id, job.key, going_on.session)) or (
        item.workspace and not (own and own.workspace == item.workspace)
    ):
        item = item.afresh()._replace(workspace=None)
        run = run._replace(trigger=item.trigger).with_note(
            "the worker of the last attempt was away, so this one began afresh"
        )
    for earlier in items.of_job(store, job.key, "owed", "failed", "dropped"):
        transitions.forget(store, earlier)
    item = item._replace(state="owed", run_id=run.id)
    if own and own.state in (
        "starting",
        "running",
    ):  # Its last attempt was given up, and is still ending here.
        item = item._replace(id=run.id, key=run.id)
    return transitions.claim(store, item) or item, run
