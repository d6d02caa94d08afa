"""Has each job what it needs to start: its folder, its agent and a login?"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from matins import agents, clock, programs
from matins.accounts import identity, ledger
from matins.doctor.finding import Finding, from_failure, merged
from matins.errors import Failure, quote
from matins.execute import environment, turn, versions
from matins.model import holds, profiles
from matins.model.job import Job
from matins.model.profiles import Profile
from matins.service.operations import is_delivered_by_its_session
from matins.store import Store, settings
from matins.store.jobs import by_name

TRY_LIVE = 'run "matins doctor --live"'
_VIRTUAL_ENVIRONMENT = r"(?i)(?:venv[^/\\]*|[/\\]\.?env|envs[/\\][^/\\]+)[/\\](?:bin|scripts)[/\\]?$"
type Logins = dict[object, tuple[bool | None, str]]


def examine(store: Store, jobs: list[Job], now: int) -> list[Finding]:
    given = settings.defaults(store)
    logins: Logins = {}
    found = merged(
        finding._replace(jobs=(job.id,))
        for job in jobs
        for finding in _of_job(store, job, given, logins, now)
    )
    order = ["job", "folder", "agent", "login", "account"]
    return sorted(found, key=lambda finding: order.index(finding.check))


def left_out(job: Job) -> Finding | None:
    """Why nothing is started here on this job's behalf."""
    if job.review:
        # Its variables and its profile are an agent's choice, and could make any program run.
        fix = 'read it with "matins get", and enable it if it is right'
        return Finding("job", "note", "not checked: it waits for review", fix)
    if job.spec.on:
        fix = "look at the output of that queue's workers"
        return Finding("job", "note", f"not checked: it runs on the queue {quote(job.spec.on)}", fix)
    if is_delivered_by_its_session(job):
        return Finding("job", "ok", "it runs inside an open Pi, which has its own login")
    return None


def surroundings(env: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    """Equal for jobs whose agents see the same variables."""
    return frozenset(pair for pair in env.items() if pair[0] != "MATINS_JOB")


def _of_job(store: Store, job: Job, given: profiles.Defaults, logins: Logins, now: int) -> Iterator[Finding]:
    if reason := left_out(job):
        yield reason
        return
    if job.state == "enabled" and (until := settings.paused_until(store, job)) > now:
        end = "" if until >= clock.NEVER else f" until {clock.local(until)}"
        yield Finding("job", "note", f"paused{end}", 'run "matins resume"')
    yield _folder(job.spec.cwd)
    yield from _leader(store, job)
    for fallback in (False, True)[: 2 if job.spec.fallback else 1]:
        try:
            profile = profiles.resolve(job.spec, given, fallback=fallback)
            env = environment.build(store, job, profile, "")
        except Failure as failure:
            yield from_failure("job", failure, 'mend that, or change the job with "matins edit"')
            continue
        yield from _gone_from_environment(job, profile, env)
        yield from _agent(store, job, profile, env, logins)
        names = holds.names(identity.account(profile, env), profile.agent, profile.model)
        for hold in ledger.standing(store, now):
            if hold.account in names:
                found = from_failure("account", str(hold), 'wait, or run "matins holds clear"')
                yield found._replace(status="note") if hold.until else found


def _folder(path: str) -> Finding:
    if not os.path.isdir(path):
        fix = 'bring it back, or run "matins edit JOB --cwd DIR"'
        return Finding("folder", "problem", f"there is no folder {quote(path)}", fix)
    if not os.access(path, os.R_OK | os.X_OK):
        return Finding("folder", "problem", f"{quote(path)} cannot be read", "change its permissions")
    return Finding("folder", "ok", f"{path} is there")


def _leader(store: Store, job: Job) -> Iterator[Finding]:
    if not (name := job.plan().schedule.after_job):
        return
    leader = by_name(store, name)
    if leader is None or leader.state == "deleted":
        fix = f'run "matins restore {name}", or "matins edit JOB --when WHEN"'
        yield Finding("job", "problem", f"it runs after {quote(name)}, which was deleted", fix)
    elif leader.state != "enabled" and job.state == "enabled":
        message = f"it runs after {quote(name)}, which is {leader.state} and so runs only when you ask"
        yield Finding("job", "note", message, f'run "matins enable {name}"')


def _gone_from_environment(job: Job, profile: Profile, env: Mapping[str, str]) -> Iterator[Finding]:
    """A shell's PATH often names folders that never were, so only a missing virtual environment counts."""
    fix = 'run "matins edit JOB --refresh-env" from a shell that is set up for the job'
    folder = (environment.captured(job) | environment.stored(job, profile)).get("TMPDIR")
    if folder and not os.path.isdir(folder):
        yield Finding("folder", "problem", f"its TMPDIR {quote(folder)} is gone", fix)
    for folder in env["PATH"].split(os.pathsep):
        if re.search(_VIRTUAL_ENVIRONMENT, folder) and not os.path.isdir(os.path.join(job.spec.cwd, folder)):
            message = (
                f"the virtual environment {quote(folder)} on its PATH is gone, so other programs would run"
            )
            yield Finding("folder", "problem", message, fix)


def _wrapper(job: Job, profile: Profile, env: Mapping[str, str]) -> Finding:
    name = quote(profile.wrapper[0])
    with suppress(Failure):
        if os.access(os.path.join(job.spec.cwd, turn.wrapped(profile, [""], dict(env))[0]), os.X_OK):
            return Finding("agent", "note", f"{name} starts {profile.agent}, and may log it in", TRY_LIVE)
    fix = 'install it, or give its whole path to "matins profile set NAME --wrapper"'
    return Finding("agent", "problem", f"the profile's wrapper {name} is not found", fix)


def _agent(
    store: Store, job: Job, profile: Profile, env: Mapping[str, str], logins: Logins
) -> Iterator[Finding]:
    agent = profile.agent or ""
    if profile.wrapper:
        yield _wrapper(job, profile, env)
        return
    try:
        program = environment.program(agent, env, job.context.get(environment.PROGRAM))
    except Failure as failure:
        yield from_failure("agent", failure, f"install {agent}")
        return
    if agent == "shell":
        return
    if programs.which(agent, env) == program:
        yield Finding("agent", "ok", f"{agent} is {program}")
    else:
        fix = 'run "matins edit JOB --refresh-env", since its tools may have moved too'
        yield Finding("agent", "note", f"{agent} has left the job's PATH, and was found at {program}", fix)
        env = {**env, "PATH": os.path.dirname(program) + os.pathsep + env["PATH"]}  # As in a run.
    if why := versions.refusal(store, agent, program, env):
        yield from_failure("agent", why, f"upgrade {agent}")
        return
    key = (program, profile.model, surroundings(env))
    if key not in logins:
        logins[key] = agents.login(agent).check(program, env, profile.model)
    logged_in, advice = logins[key]
    who = f"{agent} ({profile.model})" if profile.model else agent
    if logged_in:
        yield Finding("login", "ok", f"{who} has a login")
    elif logged_in is None:
        yield Finding("login", "note", f"only a prompt can tell whether {who} is logged in", TRY_LIVE)
    else:
        fix = environment.unseen_key(job, profile, env) or advice
        yield Finding("login", "problem", f"{who} is not logged in", fix)
