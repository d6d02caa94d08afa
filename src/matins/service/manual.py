"""Runs that someone asks for, follows, or asks to end."""

from matins.model.item import Continuation, Item, new_item
from matins.model.job import Job
from matins.model.run import Run
from matins.service import backend, lookup, rules
from matins.service.rules import A_PERSON, Actor
from matins.store import Store, runs, settings
lazy from matins.engine import wake
lazy from matins.errors import BadInput, Failure, quote
lazy from matins.model import options
lazy from matins.store import proposals

TIME_TO_END = 15
"""Seconds in which a run that was asked to end has done so."""


def start(store: Store, job: Job, now: int, *, actor: Actor = A_PERSON, detached: bool = False) -> Run:
    """Returns at once: with the run going, waiting, or skipped with the reason."""
    return ask(store, job, new_item(job, "manual", "manual", now)._replace(detached=detached), actor, now)


def addressee(store: Store, name: str) -> tuple[Job, Run | None]:
    """Whom a reply is for: a job by its name, or the run that last worked on the proposal with that id."""
    proposal = proposals.get(store, name) if name.isprintable() else None
    if proposal is None or proposal.state == "draft":
        return lookup.find(store, name), None
    if proposal.state != "open":
        raise Failure(f"proposal {proposal.id} {proposal.ending()}")
    return lookup.find(store, proposal.job_id), runs.get(store, proposal.run_id)


def reply(
    store: Store, job: Job, text: str, now: int, to: Run | None = None, *, detached: bool = False
) -> Run:
    """Go on in the session of a run, by default the job's last."""
    last = last_session(store, job, to)
    if not (prompt := options.value(options.OPTIONS["prompt"], text)):
        raise BadInput("the reply is empty")
    item = new_item(job, "reply", "reply", now)._replace(
        continuation=Continuation("reply", last.session_id or "", prompt),
        folder=last.work.folder,
        gated=True,
        detached=detached,
        workspace=last.id if last.worktree else None,
        fallback=last.start.fallback,
    )
    return ask(store, job, item, A_PERSON, now)


def retry(store: Store, job: Job, run_id: str | None, now: int, *, detached: bool = False) -> Run:
    """Run a failed or dropped item again, with its data."""
    _permit(store, job, A_PERSON, now)
    return _left_to_the_timer(store, backend.of_job(job).retry(store, job, run_id, now, detached))


def last_session(store: Store, job: Job, of: Run | None = None) -> Run:
    """The job's last finished run in the session of that run, or in any."""
    if job.spec.on:
        raise BadInput(
            f"{quote(job.id)} runs on the queue {quote(job.spec.on)}, whose workers keep its sessions"
        )
    if job.spec.agent == "shell" and not runs.last_with_session(store, job.id, job.key):
        raise BadInput(f"{quote(job.id)} is a shell job, which has no session")
    if run := runs.last_with_session(store, job.id, job.key, of and (of.session_id or "")):
        return run
    if of:
        raise Failure(f"the run {of.id} has no finished session in which the model answered")
    raise Failure(f'{quote(job.id)} has no finished run with a session; "matins run {job.id}" makes one')


def kill(store: Store, name: str, now: int) -> list[Run]:
    """Ask a job's run to end, and return it; also one that waits. `wait` gives the outcome."""
    rules.outside_run("end runs")
    job = lookup.find(store, name, deleted=True)
    return backend.of_job(job).kill(store, job, "it was ended by request", now)


def wait(store: Store, run: Run, patience: float = float("inf")) -> Run:
    """The run once it has ended, or as it stands after that many seconds."""
    return backend.of_run(run).wait(store, run, patience)


def until_begun(store: Store, run: Run) -> Run | None:
    """The run once there is something to follow. None if it goes on waiting, and is left to the timer."""
    begun = backend.of_run(run).until_begun(store, run)
    if begun is None:
        wake.ensure_timer(store)
    return begun


def leave(store: Store) -> None:
    """Nobody follows a run that is going, so a tick must notice if its runner dies."""
    wake.ensure_timer(store)


def ask(store: Store, job: Job, item: Item, actor: Actor, now: int) -> Run:
    run = backend.of_job(job).start(store, job, item, lambda fresh: _permit(store, fresh, actor, now), now)
    return _left_to_the_timer(store, run)


def _permit(store: Store, job: Job, actor: Actor, now: int) -> None:
    if job.state == "deleted":
        raise BadInput(f"the job {quote(job.id)} was deleted")
    rules.may_run(store, job, actor, settings.paused_until(store, job) > now)


def _left_to_the_timer(store: Store, run: Run) -> Run:
    if run.status == "waiting":
        wake.ensure_timer(store)
    return run
