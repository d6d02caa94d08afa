"""The last step of a change: storing a job, enabled or not. Inside a transaction."""

from matins.engine import upkeep
from matins.errors import BadInput, quote
from matins.model.job import Job
from matins.notify import network
from matins.service import backend, rules
from matins.service.rules import Actor
from matins.store import Store, jobs, sockets
lazy from matins.engine import planning
lazy from matins.execute import workspace
lazy from matins.notify import alerts
lazy from matins.service import relations


def switched(store: Store, job: Job, old: Job | None, enable: bool, actor: Actor, now: int) -> Job:
    """Stored as enabled or not: as asked, where the rules allow it."""
    if not old or job.schedule != old.schedule:
        relations.chain(store, job)
    if actor.kind == "agent":
        job = job._replace(review=job.review or rules.review_in_place(store, job, old, actor))
        if twins := rules.switched_off_twin(store, job.id, job.spec, old):
            enable = False
            if others := [twin for twin in twins if twin.review or not actor.drafted(twin)]:
                job = job._replace(
                    review=job.review or f"it would stand in for the {others[0].state} job {others[0].id}"
                )
        enable = enable and not job.review
        if old and (rules.guards(old.spec) or job.review) and not actor.drafted(old):
            jobs.note_former(store, old, job.spec)
        if not old or job.schedule != old.schedule:
            rules.within_limits(store, job, now, adds_one=not old)
    if job.state == "done":
        return stored(store, job, old, now)
    if not enable:
        job = off(job, now)
    elif job.state != "enabled" or not old or _moved(job, old):
        if old and old.state == "done":
            name_is_free(store, job.id)
        job = planning.started(store, job._replace(review=None, draft_of=None), now)
    job = stored(store, job, old, now)
    if job.review and not (old and old.review):
        alerts.needs_review(store, job, now)
    return job


def stored(store: Store, job: Job, old: Job | None, now: int) -> Job:
    job = jobs.save(store, job, old)
    backend.job_saved(store, job, old, now)
    upkeep.soon(store, now)
    sockets.note(store)
    network.note(store)
    if (
        job.spec.worktree
        and not job.spec.on
        and not (old and old.spec.worktree and old.spec.cwd == job.spec.cwd)
    ):
        store.after_commit(lambda: workspace.note_first_branch(store, job))
    return job


def off(job: Job, now: int) -> Job:
    return job._replace(state="disabled", next_at=None, updated_at=now)


def name_is_free(store: Store, name: str) -> None:
    holder = jobs.by_name(store, name)
    if holder and holder.state in ("enabled", "disabled"):
        raise BadInput(f'the name {quote(name)} is taken; choose another, or use "matins edit {name}"')


def _moved(job: Job, old: Job) -> bool:
    return job.anchor is None or (job.zone, job.jitter, job.schedule) != (old.zone, old.jitter, old.schedule)
