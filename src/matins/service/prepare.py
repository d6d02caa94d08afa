"""From what was asked to a job that is checked, with its schedule, zone, agent and session worked out."""

from collections.abc import Mapping

from matins.execute import checks, environment
from matins.model import options, profiles, timing
from matins.model.job import Job, Spec
from matins.service import combinations, defaults, rules
from matins.service.rules import Actor
from matins.store import Store, settings
lazy from matins import sessions


def revised(store: Store, old: Spec, changes: Mapping[str, object], actor: Actor) -> Spec:
    """With the changes, and without what they make moot."""
    spec = options.revise(old, changes)
    if spec.deliver != old.deliver and spec.deliver in ("new", "continue") and "session" not in changes:
        spec = spec._replace(session=None)
    if spec.profile != old.profile and "agent" not in changes and _names_agent(store, spec):
        spec = spec._replace(agent=None)
    return defaults.complete(spec._replace(cwd=spec.cwd or old.cwd), settings.defaults(store), actor)


def prepared(store: Store, job: Job, old: Job | None, actor: Actor, now: int, reread: bool = False) -> Job:
    """Checked, and with all that follows from its options."""
    given, spec, before = settings.defaults(store), job.spec, old.spec if old else None
    combinations.check_options(spec)
    checks.sound(store, job.id, spec, given, before)
    if spec.deliver == "live" and spec.when and (not before or spec.when != before.when):
        job = job._replace(spec=spec._replace(when=_with_end(job, now)))
    if not old or spec.tz != old.spec.tz or old.state == "done":
        job = timing.moved(job, timing.zone(job))
    if not old or job.spec.when != old.spec.when or (reread and timing.reads_anew(old, now)):
        job = timing.scheduled(job, now)
    elif spec.tz != old.spec.tz and old.plan().schedule.kind == "once":
        job = timing.rezoned(job, old, now)
    if not old or spec.jitter != old.spec.jitter or _needs_new_jitter(job, old):
        job = timing.jittered(job, now)
    if not before or (spec.agent, spec.profile, spec.session) != (
        before.agent,
        before.profile,
        before.session,
    ):
        job = _located(store, job, actor)
    combinations.check_schedule(job)
    if actor.kind == "person":
        return job._replace(draft_of=None)
    own = defaults.usual_agent(given, actor)
    review = rules.review(job.spec, before, actor, own or (defaults.only_agent() if spec.agent else None))
    return job._replace(review=review or job.review)


def _needs_new_jitter(job: Job, old: Job) -> bool:
    """A time such as "around 7am" is placed by the jitter too."""
    is_auto = job.spec.jitter == "auto" and job.schedule != old.schedule
    return is_auto or job.plan().schedule.spread != old.plan().schedule.spread


def _with_end(job: Job, now: int) -> str:
    """A loop that nobody ends would go on spending."""
    schedule = timing.scheduled(job._replace(zone=timing.zone(job)), now).plan().schedule
    endless = not schedule.has_end and schedule.has_slots
    return f"{job.spec.when} for 7 days" if endless else job.spec.when


def _located(store: Store, job: Job, actor: Actor) -> Job:
    """With its agent's program and its session found."""
    if job.spec.on:
        return job
    profile = profiles.resolve(job.spec, settings.defaults(store))
    job = job._replace(context=environment.with_agent(job.context, profile.agent or ""), session_file=None)
    if not job.spec.session:
        return job
    if job.spec.session == actor.session:
        return job._replace(session_file=actor.session_file)
    env = environment.build(store, job, profile, "")
    session, file = sessions.resolve(profile.agent or "", job.spec.session, job.spec.cwd, env, store)
    return job._replace(spec=job.spec._replace(session=session), session_file=file)


def _names_agent(store: Store, spec: Spec) -> bool:
    profile = settings.defaults(store).profiles.get(spec.profile or "")
    return bool(profile and profile.agent)
