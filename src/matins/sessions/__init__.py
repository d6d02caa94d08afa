"""Which agent sessions are open, their locks, and deliveries waiting for them."""

import os
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from matins import agents, clock
from matins.errors import BadInput, quote
from matins.model.job import Job, Spec
from matins.sessions import lock
from matins.store import Store, jobs
lazy from matins.sessions import processes
lazy from matins.store import sessions

_SOON = 5 * clock.SECOND
_LATER = 30 * clock.SECOND


class Entry(NamedTuple):
    how: Literal["resume", "fork", "delivered", "wait"]
    release: Callable[[], None] = lambda: None


def resolve(
    agent: str, session: str, cwd: str, env: Mapping[str, str], store: Store
) -> tuple[str, str | None]:
    """The id and file of a session given as an id or as "last", which is never a job's own."""
    if agent == "shell":
        raise BadInput("a shell job has no session; name an agent with --agent")
    if session != "last":
        if found := agents.sessions(agent).by_id(session, cwd, env):
            return found
        raise BadInput(f'{agent} has no session {quote(session)}; give its whole id, or "last"')
    made_by_jobs = sessions.made_by_jobs(store, agent)
    for found in agents.sessions(agent).newest_first(os.path.realpath(cwd), env):
        if found[0] not in made_by_jobs:
            return found
    raise BadInput(f"{agent} has no session in {quote(cwd)}; give that session's folder as --cwd, or its id")


def refuse(agent: str, spec: Spec, access: str | None) -> str | None:
    """Why the job could never be delivered, if so. `access` is the one in force."""
    if spec.deliver == "live" and not agents.facts(agent).takes_messages:
        return f'an open {agent} session cannot be sent a message; deliver to "origin" or "new" instead'
    if spec.deliver not in ("origin", "live"):
        return None
    if spec.profile and access in ("read", "edit"):
        return f"the profile {quote(spec.profile)} has {access} access, which an open session cannot enforce"
    return "--budget-run cannot be enforced in an open session" if spec.budget_run else None


def wait_until(store: Store, job: Job, env: Mapping[str, str], now: int) -> int | None:
    """When to look again at an item for an origin session, or None to start its runner now."""
    agent, session, is_live = job.spec.agent or "", job.spec.session or "", job.spec.deliver == "live"
    if is_live and agents.facts(agent).has_extension:
        return clock.NEVER
    # A run that is being recorded lets go of the lock before another starts.
    if (holder := lock.holder(store.home, agent, session)) and not (
        holder.kind == "run" and _has_ended(store, holder.id)
    ):
        return now + _SOON
    state = agents.sessions(agent).presence(session, job.session_file, env)
    if state == "closed":
        return now + _LATER if is_live else None
    if state == "idle":
        return None
    return now + (_SOON if state == "busy" else _LATER)


def _has_ended(store: Store, run_id: str) -> bool:
    outcome = jobs.run_outcome(store, run_id)
    return outcome is not None and outcome[0] != "running"


def enter(
    store: Store,
    job: Job,
    run_id: str,
    agent: str,
    session: str,
    session_file: str | None,
    text: str,
    env: Mapping[str, str],
    *,
    fresh: bool = False,
) -> Entry:
    """Become the session's one writer, or say why not. `fresh` is for the session that this run has begun.

    Raises `Failure` if an open session was sent `text` and did not take it up.
    """
    release = lock.take(store.home, agent, session, lock.Holder("run", run_id))
    if release is None:
        return Entry("wait")
    try:
        how = "resume" if fresh else _way_in(job, agent, session, session_file, text, env)
    except BaseException:
        release()
        raise
    if how == "resume":
        return Entry(how, release)
    release()
    return Entry(how)


def _way_in(
    job: Job, agent: str, session: str, file: str | None, text: str, env: Mapping[str, str]
) -> Literal["resume", "fork", "delivered", "wait"]:
    state = agents.sessions(agent).presence(session, file, env)
    if session != job.spec.session:
        return "resume" if state == "closed" else "wait"
    if state == "idle":
        return "delivered" if agents.sessions(agent).send(session, text, env) else "wait"
    if state != "closed" or job.spec.deliver == "live":
        return "wait"
    facts = agents.facts(agent)
    if facts.marks_open_sessions:
        return "resume"
    # Where the extension is in use, a Pi without it is another project's helper, unless it is in this folder.
    extension_in_use = job.role != "job" or (
        job.created_by in agents.NAMES and agents.facts(job.created_by).has_extension
    )
    ages = processes.ages(agent, env, job.spec.cwd if extension_in_use else None)
    if facts.has_extension and any(age < processes.STARTING_SECONDS for age in ages):
        return "wait"
    return "fork" if ages else "resume"
