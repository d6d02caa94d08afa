"""Making, changing, switching and deleting jobs."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from matins import clock
from matins.engine import upkeep, wake
from matins.errors import BadInput, quote
from matins.model import options
from matins.model.job import PERSON, Job, Role, Spec
from matins.service import backend, report, rules, save
from matins.service.rules import A_PERSON, Actor
from matins.store import Store, jobs, settings, values
lazy from matins import agents
lazy from matins.engine import claim, requests
lazy from matins.execute import checks, environment
lazy from matins.model import profiles, timing
lazy from matins.model.message import Notice
lazy from matins.notify import alerts
lazy from matins.service import defaults, logins, prepare, relations
lazy from matins.service.lookup import find
lazy from matins.store import backup, items, secrets


class Change(NamedTuple):
    job: Job
    notes: list[str]
    """What the user must still do or know."""
    existed: bool = False
    """An agent asked for a job that was there already."""


def create(
    store: Store,
    name: str,
    changes: Mapping[str, object],
    now: int,
    *,
    enable: bool = False,
    actor: Actor = A_PERSON,
    role: Role = "job",
    jitter: int | None = None,
    created_at: int | None = None,
) -> Change:
    rules.outside_run("create jobs", store, actor)
    options.name(name)
    given, spec = settings.defaults(store), options.revise(Spec(), changes)
    spec = defaults.complete(spec._replace(cwd=spec.cwd or defaults.here()), given, actor)
    if spec.agent == actor.agent and not (spec.model or spec.profile):
        spec = spec._replace(model=actor.model)
    if spec.sandbox is None and spec.deliver not in ("origin", "live") and settings.is_on(store, "sandbox"):
        spec = spec._replace(sandbox=True)
    _check_outside(store, spec, None)
    maker = PERSON if actor.kind == "person" else actor.agent or "agent"
    job = Job(0, name, "disabled", 0, "", "", created_at or now, now, maker, role, spec=spec)
    job = prepare.prepared(store, job._replace(context=environment.capture()), None, actor, now)
    job = job._replace(jitter=job.jitter if jitter is None else jitter, draft_of=actor.mark)
    with _changing(store, job, enable and not job.review) as notes:
        if actor.kind == "agent" and (same := _same(store, job)):
            return Change(same, report.advice(store, same), existed=True)
        save.name_is_free(store, name)
        relations.room(store)
        job = save.switched(store, job, None, enable, actor, now)
    notes += filter(None, [report.store_trouble(store) if job.key == 1 else None])
    return Change(job, notes + report.advice(store, job))


def change(
    store: Store,
    name: str,
    changes: Mapping[str, object],
    now: int,
    *,
    enable: bool | None = None,
    actor: Actor = A_PERSON,
    recapture: bool = False,
) -> Change:
    """With `recapture`, the job takes PATH and the like from this process, as it did when it was made."""
    if enable is False and not changes and not recapture:
        return disable(store, name, now, actor)
    rules.outside_run("change or enable jobs", store, actor)
    seen = find(store, name)
    stays_on = seen.state == "enabled" or (seen.state == "done" and "when" in changes)
    asked = seen._replace(spec=options.revise(seen.spec, changes))
    _check_outside(store, asked.spec, seen.spec)
    lacks_timer = seen.state == "done" or not needs_timer(seen)
    with _changing(store, asked, enable or (enable is None and stays_on and lacks_timer)) as notes:
        old = _settled(store, name, now)
        if enable:
            rules.may_enable(old, actor)
        rules.may_change(old, actor)
        if isinstance(variables := changes.get("env"), Mapping) and old.spec.env:
            whole = logins.whole(variables, old.spec.env, old.spec.agent, adds_address=False)
            changes = {**changes, "env": whole}
        spec = prepare.revised(store, old.spec, changes, actor)
        job = prepare.prepared(
            store, old._replace(spec=spec, updated_at=now), old, actor, now, "when" in changes
        )
        if recapture := recapture or bool(old.spec.on and not job.spec.on):
            agent = profiles.resolve(job.spec, settings.defaults(store)).agent or ""
            job = job._replace(context=environment.with_agent(environment.capture(), agent))
        if recapture or "env" in changes:
            job = job._replace(context=logins.context_after(old, job, recapture=recapture))
        if old.state == "done" and (enable or job.anchor is None or job.schedule != old.schedule):
            job = job._replace(state="disabled")
        job = save.switched(store, job, old, stays_on if enable is None else enable, actor, now)
    return Change(job, notes + report.advice(store, job))


def enable(store: Store, name: str, now: int, actor: Actor = A_PERSON) -> Change:
    return change(store, name, {}, now, enable=True, actor=actor)


def disable(store: Store, name: str, now: int, actor: Actor = A_PERSON) -> Change:
    """A run that is going may finish."""
    rules.may_disable(store, find(store, name), actor)
    with wake.changing(store):
        old = _settled(store, name, now)
        job = old._replace(draft_of=None) if actor.kind == "person" else old
        job = save.stored(store, save.off(job, now) if old.state == "enabled" else job, old, now)
    return Change(job, report.owed(store, job))


def delete(store: Store, name: str, now: int, actor: Actor = A_PERSON) -> Change:
    """Its history stays, and a run that is going is ended."""
    rules.outside_run("delete jobs", store, actor)
    backend.refresh_job(store, name)
    with wake.changing(store):
        old = _settled(store, name, now)
        # To an agent, deleting a job and making it anew must not be a way round a pause or a guard.
        owed = [item for item in items.of_job(store, old.key, "owed", "aside") if not item.is_bare]
        was = "disabled" if old.state == "enabled" and (old.paused_until or 0) > now else old.state
        if actor.kind == "agent":
            was = "disabled" if rules.guards(old.spec) and not actor.drafted(old) else was
            _tell_of_deletion(store, old, actor, now)
        job = save.off(old, now)._replace(state="deleted", deleted_from=was)
        job = save.stored(store, job if actor.drafted(old) else job._replace(draft_of=None), old, now)
        requests.kill(store, job, "the job was deleted", now)
        stranded = ", ".join(follower.id for follower in jobs.following(store, name)[:10])
    notes = [f"It no longer starts {stranded}, which ran after it."] if stranded else []
    if owed:
        notes.append(
            f'What it owed ({len(owed):,}) was dropped; once it is restored, "matins retry {name}" runs that.'
        )
    return Change(job, notes)


def restore(store: Store, name: str, now: int, actor: Actor = A_PERSON) -> Change:
    rules.outside_run("restore jobs", store, actor)
    backend.refresh_job(store, name)
    with wake.changing(store):
        old = find(store, name, deleted=True)
        if old.state != "deleted":
            raise BadInput(f"there is a job {quote(name)} already, so none is restored under that name")
        rules.may_change(old._replace(draft_of=None), actor)
        relations.room(store)
        if _leader_exists(store, old):
            relations.chain(store, old)
        job = save.off(old, now)._replace(deleted_from=None, draft_of=None)
        if lost := secrets.erased_names(store, old):
            job = job._replace(spec=job.spec._replace(env={}))
        job = save.stored(store, job if job.spec.on else timing.moved(job, timing.zone(job)), old, now)
    flags = " ".join(f"--env {name}" for name in lost)
    notes = [f'Its variables were erased; give them again with "matins edit {name} {flags}".'] if lost else []
    return Change(job, notes + report.advice(store, job))


def purge(store: Store, names: list[str], now: int) -> None:
    """Erase the secrets of the deleted jobs with these names, from the backup too."""
    rules.outside_run("delete jobs")
    upkeep.erase_secrets(store, [key for name in names for key in secrets.of_deleted_jobs(store, now, name)])
    backup.take(store)


def pause(store: Store, name: str | None, until: int | None, now: int) -> None:
    """One job or all, until an instant or until resumed."""
    _pause(store, name, until or clock.NEVER, now)


def resume(store: Store, name: str | None, now: int) -> list[str]:
    """With no name, every pause ends. Returns notes."""
    _pause(store, name, None, now)
    return (
        ['All jobs are paused too; "matins resume" ends that.']
        if settings.all_paused_until(store) > now
        else []
    )


def needs_timer(job: Job) -> bool:
    """An open Pi delivers to itself, so its reminders are of use on a machine with no timer too."""
    return not (job.spec.on or job.role != "job" or is_delivered_by_its_session(job))


def is_delivered_by_its_session(job: Job) -> bool:
    return job.spec.deliver == "live" and agents.facts(job.spec.agent or "shell").has_extension


def together(store: Store, *, needs_timer: bool = False) -> AbstractContextManager[list[str]]:
    """For changes that are made all or none. Look their jobs up first, and ask `check_outside` of new options."""
    return wake.changing(store, needs_timer=needs_timer)


def check_outside(store: Store, old: Job | None, changes: Mapping[str, object]) -> None:
    """The checks of a change that start another program, and so are not made inside `together`."""
    if not changes:
        return
    spec = options.revise(old.spec if old else Spec(), changes)
    _check_outside(store, spec._replace(cwd=spec.cwd or defaults.here()), old and old.spec)


def _check_outside(store: Store, spec: Spec, old: Spec | None) -> None:
    if not store.is_writing:
        checks.outside(spec, old)
        checks.new_enough(store, spec, old, settings.defaults(store))


def _tell_of_deletion(store: Store, job: Job, actor: Actor, now: int) -> None:
    """An agent may clear away its own reminders and drafts unremarked."""
    has_guards = rules.guards(job.spec) and not (job.review or job.draft_of)
    if (job.created_by == PERSON and job.role == "job") or has_guards or jobs.following(store, job.id):
        text = f'{actor.agent or "An agent"} deleted it. "matins restore {job.id}" brings it back.'
        alerts.alert_once(
            store, job, f"deleted {job.key}", Notice("warning", f"{job.id} was deleted", text), now
        )


def _pause(store: Store, name: str | None, until: int | None, now: int) -> None:
    rules.outside_run("pause or resume jobs")
    if name is not None:
        backend.refresh_job(store, name)
    with wake.changing(store):
        if name is None:
            claim.all_due(store, now)
            values.put(store, "facts", "paused_until", str(until) if until else None)
            for old in jobs.paused_here(store) if until is None else ():
                save.stored(store, old._replace(paused_until=None), old, now)
            items.look_again(store, "paused")
        else:
            old = _settled(store, name, now)
            save.stored(store, old._replace(paused_until=until, draft_of=None), old, now)


def _changing(store: Store, job: Job, enabling: bool) -> AbstractContextManager[list[str]]:
    wanted = enabling and not job.spec.on and not is_delivered_by_its_session(job)
    return wake.changing(store, needs_timer=wanted, or_note=not needs_timer(job))


def _settled(store: Store, name: str, now: int) -> Job:
    """The job, once the slots that passed before this change are accounted for."""
    job = find(store, name)
    if job.next_at is not None and job.next_at <= now and not job.spec.on:
        claim.due(store, job, now)
        return jobs.by_key(store, job.key)
    return job


def _same(store: Store, job: Job) -> Job | None:
    def essence(each: Job) -> object:
        spec = each.spec
        return spec.prompt, spec.cwd, spec.agent, spec.deliver, spec.session, each.schedule, each.zone

    alive = [each for each in jobs.alike(store, job.id, job.spec) if each.state in ("enabled", "disabled")]
    return next((each for each in alive if essence(each) == essence(job)), None)


def _leader_exists(store: Store, job: Job) -> bool:
    leader = jobs.by_name(store, job.plan().schedule.after_job or "")
    return leader is not None and leader.state != "deleted"
