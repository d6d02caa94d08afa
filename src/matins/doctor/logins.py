"""Which login each job will use, and the jobs whose stored keys need a look."""

from collections.abc import Iterator
from contextlib import suppress

from matins.agents import logins as tables
from matins.doctor.finding import Finding, merged
from matins.errors import Failure
from matins.execute import environment
from matins.model import profiles
from matins.model.job import Job
from matins.model.profiles import DEFAULT, Defaults, Profile
from matins.service import logins
from matins.store import Store, settings


def examine(store: Store, jobs: list[Job]) -> list[Finding]:
    given, found = settings.defaults(store), []
    for job in jobs:
        if not (job.review or job.spec.on or job.spec.deliver == "live"):
            with suppress(Failure):  # The readiness check reports it.
                found += [each._replace(jobs=(job.id,)) for each in _of_job(store, job, given)]
    return merged(found)


def _of_job(store: Store, job: Job, given: Defaults) -> Iterator[Finding]:
    for fallback in (False, True)[: 2 if job.spec.fallback else 1]:
        profile = profiles.resolve(job.spec, given, fallback=fallback)
        if profile.agent in tables.AGENTS:
            yield from _of_agent(store, job, profile)
        if not fallback:
            yield from _of_commands(job, profile)
    if note := logins.narrowed_fallback(job, given):
        yield Finding(
            "job", "note", note, f'for more, run "matins profile set {job.spec.fallback} --access LEVEL"'
        )


def _of_agent(store: Store, job: Job, profile: Profile) -> Iterator[Finding]:
    used, sources, agent = logins.used(store, job, profile), profile.sources, profile.agent
    message = f"{agent}{', as the fallback,' if sources.stands_in_for else ''} uses {used}"
    is_default = used.keys and used.source == f"the profile {DEFAULT}"
    if is_default and sources.default and not sources.default.agent:
        fix = 'that key goes to every agent that reads it; "matins setup AGENT --store-keys" keeps it to one'
        yield Finding("provider", "note", message, fix)
    elif is_default and sources.name != DEFAULT:
        fix = f'for its own login instead, run "matins profile set {sources.name} --env {used.keys[0]}="'
        yield Finding("provider", "note", message, fix)
    else:
        yield Finding("provider", "ok", message)
    if shell := logins.unfollowed_shell(store, job, profile):
        fix = 'to use the same, run "matins edit JOB --refresh-env"'
        yield Finding("provider", "note", f"this shell has {shell} for {agent}, and the job does not", fix)


def _of_commands(job: Job, profile: Profile) -> Iterator[Finding]:
    spec = job.spec
    if not (profile.agent == "shell" or spec.gate or spec.if_changed or spec.check):
        return
    if kept := sorted(profile.sources.env.keys() - environment.stored(job, profile).keys()):
        message = (
            f"scripts, gates and checks do not get {', '.join(kept)} from the profile {profile.sources.name}"
        )
        yield Finding(
            "login", "note", message, 'if they need it, give it to the job with "matins edit JOB --env"'
        )
