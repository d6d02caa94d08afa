"""This machine's copy of the queues' jobs and records. Writing it happens inside a transaction."""

import json
from collections.abc import Iterable

from matins.errors import quote
from matins.fleet import wire
from matins.fleet.wire import Json, Progress
from matins.model.job import Job, Spec
from matins.model.run import OPEN, Run
from matins.schedule import slots
from matins.store import Store, fleet, jobs, runs, values

SERVED = "fleet served"
"""The fact that names the queues which had a worker when the server was last asked."""
_ALIVE = ("enabled", "disabled")


def unserved(store: Store, queues: Iterable[str]) -> list[str]:
    served = (values.get(store, "facts", SERVED) or "").split()
    return [
        f"The queue {quote(queue)} has no worker, so its jobs do not fire; {start_one(queue)}."
        for queue in queues
        if queue not in served
    ]


def start_one(queue: str) -> str:
    return f'start one with "matins worker --queue {queue} --root DIR"'


def take(store: Store, progress: Progress, definition: Json | None) -> bool:
    """Make the copy of a job agree with the server. False if a job of this machine has its name."""
    copies = fleet.copies(store, progress.name)
    created_at = definition["job"]["created_at"] if definition else progress.created_at
    link = next((each.link for each in copies if each.created_at == created_at), None)
    old = jobs.by_key(store, link.job_key) if link else None
    if link and link.sender:
        return True
    if definition and definition["revision"] != (link.revision if link else 0):
        job, revision = wire.job_of(definition), definition["revision"]
        job = job._replace(key=old.key, spec_id=old.spec_id, last_run=old.last_run) if old else job
    elif old and link and link.revision:
        job, revision = old, link.revision
    else:
        return True
    is_news = not link or progress.stamp >= link.stamp
    if not link or progress.stamp > link.stamp:
        job = job._replace(last_run=progress.last_run or job.last_run)
        if progress.ticket and (given_up := runs.get(store, progress.open[0]["id"])):
            if given_up.remote.presumed:
                fleet.remove_copy(store, given_up.id)
    if is_news and progress.revision >= revision:
        job = job._replace(state=progress.state, next_at=progress.next_at, times_used=progress.times_used)
    holder = jobs.by_name(store, job.id)
    if holder and holder.key != job.key and holder.state in _ALIVE:
        if not holder.spec.on:
            return job.state not in _ALIVE
        if fleet.link(store, holder.key).sender or not definition:
            return True
        jobs.update(store, holder.key, state="deleted", deleted_from=holder.state, next_at=None)
    job = jobs.save(store, job, old) if job != old else job
    fleet.put_link(store, fleet.Link(job.key, revision, max(progress.stamp, link.stamp if link else 0)))
    if is_news:
        fleet.raise_spend(store, job.id, progress.spend)
        going = [as_copy(run, job) for run in progress.open if run["status"] in OPEN]
        fleet.put_open_runs(store, job.id, going)
    return True


def take_records(store: Store, records: Iterable[Json]) -> None:
    """Of two versions of a record, the one from the later step stands."""
    owners: dict[str, Job | None] = {}
    for fields in records:
        name = fields["job_id"]
        if name not in owners:
            owners[name] = next(
                (jobs.by_key(store, each.link.job_key) for each in fleet.copies(store, name)[-1:]), None
            )
        if not (job := owners[name]):
            continue
        run, old = as_copy(fields, job), runs.get(store, fields["id"])
        if old and not old.remote.queue:
            continue  # This is a worker's store, and the run is its guest's.
        if not old or old.status in OPEN or run.remote.stamp > old.remote.stamp:
            fleet.put_copy(store, run)
            fleet.note_result(store, run)


def give_up(store: Store, run: Run, progress: Progress, now: int) -> None:
    """Until the queue's next step, which has the last word."""
    if runs.get(store, run.id) == run:
        why = wire.WORKER_LOST.format(progress.worker)
        remote = run.remote._replace(stamp=progress.stamp, presumed=True)
        fleet.put_copy(store, run.failed("interrupted", why)._replace(finished_at=now, remote=remote))
        jobs.update(store, run.job_key, last_run=run.id)


def lose(store: Store, copy: fleet.Copy, now: int) -> None:
    """The server does not have it: it ended long ago, or the server's data is gone."""
    if fleet.link(store, copy.link.job_key) != copy.link:
        return
    job = jobs.by_key(store, copy.link.job_key)
    if job.state == "enabled" and job.plan().schedule.has_end and slots.next_slot(job.plan(), now) is None:
        jobs.update(store, job.key, state="done", next_at=None)
    elif job.state in _ALIVE:
        jobs.update(
            store, job.key, state="disabled", next_at=None, review="the Temporal server no longer has it"
        )
    fleet.put_link(store, fleet.Link(job.key))
    fleet.put_open_runs(store, job.id, ())


def saved(job: Job | None) -> str:
    return json.dumps(job and job._asdict() | {"spec": job.spec._asdict()})


def undo(store: Store, link: fleet.Link) -> None:
    """Take back a change that the server may not have had. If it did, the next look finds that."""
    if (before := json.loads(link.before or "null")) is None:
        fleet.remove_job(store, link.job_key)
        return
    job = Job(**before | {"spec": Spec(**before["spec"])})
    jobs.save(store, job, job)
    if job.spec.on:
        fleet.put_link(store, fleet.Link(job.key, link.revision, link.stamp))
    else:
        fleet.unlink(store, job.key)


def as_copy(fields: Json, job: Job) -> Run:
    run = wire.unpack(fields, job.key)
    return run._replace(slot=None, remote=run.remote._replace(queue=job.spec.on))
