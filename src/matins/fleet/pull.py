"""Bringing this machine's copy up to date."""

import json
import time
from typing import NamedTuple

from temporalio.client import Client

from matins import clock
from matins.errors import BadInput, Failure, quote
from matins.fleet import cache, calls, results, server
from matins.fleet.calls import Seen
from matins.fleet.wire import Json
from matins.model import options
from matins.store import Store, fleet, runs, values

_FRESH = 1.0
"""Seconds. One command looks a job up several times."""
_OVERLAP = 2 * clock.MINUTE
"""Temporal lists a closed workflow a little after the time that it gives for the close."""
_OVERDUE = 2 * clock.MINUTE
_UNHEARD = 30 * clock.SECOND
_LEAST_RETENTION = clock.HOUR
_SENDER_DIED = 3 * clock.MINUTE
_looked: dict[tuple[str, str, bool], float] = {}


class _Found(NamedTuple):
    jobs: list[tuple[Seen, Json | None]]
    """With the definition, where it may have changed."""
    closed: list[Seen]
    workers: list[Json]


def everything(store: Store, *, history: bool) -> list[str]:
    """Returns warnings."""
    try:
        hidden = _pull(store, None, history)
    except Failure as error:
        return [f"{error}; jobs on its queues are shown as they were last seen"]
    warnings = [
        f"the job {quote(name)} on a queue is hidden by this machine's job of that name" for name in hidden
    ]
    return warnings + cache.unserved(store, fleet.enabled_by_queue(store))


def one(store: Store, name: str, *, history: bool, needed: bool) -> None:
    try:
        options.name(name)
    except BadInput:
        return
    if all(
        time.monotonic() - _looked.get((store.path, name, more), -_FRESH) >= _FRESH
        for more in {history, True}
    ):
        try:
            _pull(store, name, history)
            if results.may_have_gap(store, name):
                _pull(store, name, True)
            results.file(store, name)
        except Failure as error:
            if needed and not fleet.copies(store, name):
                raise Failure(f"this machine has no job {quote(name)}, and {error}") from None
            if needed:
                raise
        _looked[store.path, name, history] = time.monotonic()


def progress_only(store: Store, name: str) -> None:
    """A job's progress alone, for following a run."""
    if seen := server.call(store, lambda client: calls.describe(client, name)):
        with store.write():
            cache.take(store, seen.progress, None)
            cache.take_records(store, seen.records)
        _mind_abandoned(store, [seen], clock.now())
    else:
        _pull(store, name, False)
    results.file(store, name)


def _pull(store: Store, name: str | None, history: bool) -> list[str]:
    """Returns the names that local jobs hide."""
    now, cursor = clock.now(), f"fleet read {name or ''}"
    if any(abs(now - (link.changed_at or 0)) > _SENDER_DIED for link in fleet.unsent(store)):
        with store.write():
            for link in fleet.unsent(store):
                if abs(now - (link.changed_at or 0)) > _SENDER_DIED:
                    cache.undo(store, link)
    copies = fleet.copies(store, name)
    read = max(int(values.get(store, "facts", each) or 0) for each in (cursor, "fleet read "))
    found = server.call(store, lambda client: _look(client, name, copies, read if history else None, now))
    with store.write():
        # What was changed from here meanwhile is newer than what was found.
        revisions = {copy.link.job_key: copy.link.revision for copy in copies}
        now_held = fleet.copies(store, name)
        newer = {copy.name for copy in now_held if copy.link.revision != revisions.get(copy.link.job_key)}
        current = [(seen.progress, sent) for seen, sent in found.jobs if seen.progress.name not in newer]
        hidden = [progress.name for progress, sent in current if not cache.take(store, progress, sent)]
        there = {seen.progress.name for seen, _ in found.jobs}
        for copy in copies:
            if copy.name not in there and copy.link.revision and not copy.link.sender:
                cache.lose(store, copy, now)
        generations = found.closed + [seen for seen, _ in found.jobs]
        cache.take_records(store, (record for seen in generations for record in seen.records))
        if found.closed:
            values.put(
                store, "facts", cursor, str(max(read, *(seen.closed_at or 0 for seen in found.closed)))
            )
    latest = [seen for seen, _ in found.jobs]
    served = _served(found.workers, latest, now) - _mind_abandoned(store, latest, now)
    if (names := " ".join(sorted(served))) != values.get(store, "facts", cache.SERVED):
        with store.write():
            values.put(store, "facts", cache.SERVED, names)
    if history:
        _from_workers(store, found.workers, name, now)
        results.file(store, name)
    return hidden


async def _look(
    client: Client, name: str | None, copies: list[fleet.Copy], read: int | None, now: int
) -> _Found:
    async def described(name: str) -> Seen | None:
        return await calls.describe(client, name)

    workers = await calls.workers(client)
    listed = [] if name else sorted(await calls.open_jobs(client), key=lambda seen: seen.progress.stamp)
    latest = {seen.progress.name: seen for seen in listed}
    # A list can miss a workflow that is just starting anew.
    missed = {name} if name else {copy.name for copy in copies if copy.link.revision} - set(latest)
    latest |= {seen.progress.name: seen for seen in await calls.each_of(missed, described) if seen}
    known = {(copy.name, copy.created_at): copy.link.revision for copy in copies}
    served = _served(workers, list(latest.values()), now)

    async def defined(seen: Seen) -> tuple[Seen, Json | None]:
        progress = seen.progress
        # With no worker, a change waits in the history and the memo does not show it.
        sure = not name and progress.queue in served
        if sure and progress.revision == known.get((progress.name, progress.created_at), 0):
            return seen, None
        return seen, await calls.definition(client, seen)

    jobs = await calls.each_of(latest.values(), defined)
    closed = [] if read is None else await calls.closed_since(client, max(0, read - _OVERLAP), name)
    return _Found(jobs, closed, workers)


def _served(workers: list[Json], jobs: list[Seen], now: int) -> set[str]:
    """A worker that died is still listed, and shows only in the slots that nobody takes up."""
    stuck = {seen.progress.queue for seen in jobs if (seen.progress.wake_at or now) < now - _OVERDUE}
    return {about["queue"] for about in workers} - stuck


def _mind_abandoned(store: Store, jobs: list[Seen], now: int) -> set[str]:
    """If a queue's last worker dies, none is left to record its runs, so the copies here say it meanwhile.

    Returns those queues.
    """
    going = [
        (seen, run)
        for seen in jobs
        if seen.progress.ticket and (run := runs.get(store, seen.progress.open[0]["id"]))
    ]
    queues = {seen.progress.queue for seen, run in going if run.status != "running"}
    long = [
        (seen, run)
        for seen, run in going
        if run.status == "running" and (run.started_at or 0) < now - _UNHEARD
    ]

    async def verdicts(client: Client) -> list[bool]:
        return await calls.each_of(long, lambda each: calls.is_abandoned(client, each[0], now - _UNHEARD))

    for (seen, run), abandoned in zip(long, server.call(store, verdicts) if long else (), strict=True):
        if abandoned:
            queues.add(seen.progress.queue)
            with store.write():
                cache.give_up(store, run, seen.progress, now)
    return queues


def _from_workers(store: Store, workers: list[Json], name: str | None, now: int) -> None:
    """The records that Temporal may have forgotten since the last look."""

    def fact(worker: str) -> str:
        return f"fleet worker {worker} {name or ''}"

    def since(worker: str) -> tuple[int, int]:
        """When it is next to be asked, and the place in its records."""
        facts = (values.get(store, "facts", each) for each in (fact(worker), f"fleet worker {worker} "))
        due, place = max(json.loads(each or "[0, 0]") for each in facts)
        return due, place

    places = {about["worker"]: since(about["worker"]) for about in workers}
    after = {
        worker: place for worker, (due, place) in places.items() if not 0 < due - now <= _LEAST_RETENTION
    }

    async def next_pages(client: Client) -> list[Json | None]:
        return await calls.each_of(after, lambda each: calls.ask(client, each, "records", after[each], name))

    while after:
        pages = server.call(store, next_pages)
        with store.write():
            for (worker, place), page in zip(list(after.items()), pages, strict=True):
                if page and page["after"] > place:
                    cache.take_records(store, page["records"])
                    after[worker] = page["after"]
                    continue
                due = now + (_LEAST_RETENTION - _OVERLAP if page else 5 * clock.MINUTE)
                values.put(store, "facts", fact(worker), json.dumps([due, place]))
                del after[worker]
