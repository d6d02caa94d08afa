"""Sending a job's change to the server once it is stored, and taking it back if the server will not have it."""

import json
import os
import threading
from functools import partial

from matins import clock
from matins.errors import BadInput, Failure, quote
from matins.fleet import cache, results, wire
from matins.model.job import Job
from matins.store import Store, fleet, jobs, pending, runs, values
lazy from matins.fleet import server, submit

_BATCH = 100


def changed(store: Store, job: Job, old: Job | None, now: int) -> None:
    """Inside the transaction that saved it."""
    if old and bool(old.spec.on) != bool(job.spec.on):
        _may_move(store, job, old)
    if job.spec.on and len(json.dumps(wire.define(job, 0, now))) > wire.MOST_DEFINITION:
        raise BadInput("a job on a queue may take 512 KiB as JSON; put the bulk of its prompt in a file")
    if job.spec.on and not (old and old.spec.on and old.created_at == job.created_at):
        results.subscribe(store, job.key, now)
    link = fleet.link(store, job.key)
    if not link.sender:
        link = link._replace(before=cache.saved(old))
    elif link.sender != _this_sender():
        raise Failure(f"another command is changing {quote(job.id)}; try again")
    fleet.put_link(store, link._replace(sender=_this_sender(), changed_at=now))
    store.after_commit(lambda: _send(store))


def _may_move(store: Store, job: Job, old: Job) -> None:
    """Between this machine and a queue. Each knows nothing of the other's runs."""
    if pending.is_busy(store, job.key) or any(run.job_key == job.key for run in runs.running_anywhere(store)):
        raise Failure(
            f'{quote(job.id)} has a run under way or owed; wait for it, or run "matins kill {job.id}"'
        )
    if old.spec.on and old.state == "enabled":
        raise BadInput(f'a slot could fire in both places; first run "matins disable {job.id}"')
    if followers := job.spec.on and jobs.following(store, job.id):
        raise BadInput(f"{quote(followers[0].id)} runs after it, and would not see it end on a queue")


def _this_sender() -> str:
    return f"{os.getpid()} {threading.get_ident()}"


def _send(store: Store) -> None:
    """The first call sends all of a transaction's changes."""
    left = [(link, _change(store, link)) for link in fleet.unsent(store) if link.sender == _this_sender()]
    refusals = []
    try:
        while batch := left[:_BATCH]:
            outcomes, served = server.call(store, partial(submit.all_of, [change for _, change in batch]))
            with store.write():
                for (link, _), outcome in zip(batch, outcomes, strict=True):
                    _settle(store, link, outcome)
                values.put(store, "facts", cache.SERVED, " ".join(served))
                fleet.still_sending(store, _this_sender(), clock.now())
            refusals += [each for each in outcomes if isinstance(each, Failure)]
            del left[:_BATCH]
    except Failure as error:
        raise Failure(f"{error}; {_names(store, [link for link, _ in left])} not changed") from None
    finally:
        if left:
            with store.write():
                for link, _ in left:
                    cache.undo(store, link)
    if refusals:
        raise type(refusals[0])("\n".join(map(str, refusals[:10])))


def _change(store: Store, link: fleet.Link) -> wire.Change:
    job, now = jobs.by_key(store, link.job_key), clock.now()
    if not job.spec.on:
        before = json.loads(link.before or "null")
        job = job._replace(
            state="deleted", next_at=None, spec=job.spec._replace(on=before and before["spec"]["on"])
        )
    return wire.Change(wire.define(job, max(now, link.revision + 1), link.changed_at or now), link.revision)


def _settle(store: Store, link: fleet.Link, revision: int | Failure) -> None:
    if isinstance(revision, Failure):
        cache.undo(store, link)
    elif jobs.by_key(store, link.job_key).spec.on:
        fleet.put_link(store, fleet.Link(link.job_key, revision, link.stamp))
    else:
        fleet.unlink(store, link.job_key)


def _names(store: Store, links: list[fleet.Link]) -> str:
    first = quote(jobs.by_key(store, links[0].job_key).id)
    return f"{first} was" if len(links) == 1 else f"{first} and {len(links) - 1} more on queues were"
