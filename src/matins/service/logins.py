"""Storing a login whole, and saying which one a job will use."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from matins import agents
from matins.agents import logins
from matins.execute import environment, login
from matins.model import profiles
from matins.model.job import Job
from matins.model.login import Variables, among, is_shared, own_keys
from matins.model.profiles import Profile
from matins.store import Store, settings
lazy from matins.errors import BadInput, Failure
lazy from matins.model.mask import MARK, hide_address


class Used(NamedTuple):
    """The login of a job's agent. It holds no secret."""

    agent: str
    provider: str | None
    address: str | None
    keys: list[str]
    """The names of the variables. With none, the agent uses the login that it keeps itself."""
    source: str | None

    def __str__(self) -> str:
        how = f"{' and '.join(self.keys)} from {self.source}" if self.keys else f"{self.agent}'s own login"
        where = " at ".join(filter(None, (self.provider, self.address)))
        if self.source and not self.keys:
            where += f", chosen by {self.source}"
        return f"{how}, for {where}" if where else how


def used(store: Store, job: Job, profile: Profile) -> Used:
    """Raises `Failure` if a run would."""
    agent = profile.agent or ""
    env, sources = login.chosen(environment.of_commands(store, job, profile, ""), job, profile)
    own = agents.login(agent).from_settings(env)
    sources = dict.fromkeys(own, f"{agent}'s settings") | sources
    env, named = {**own, **env}, agents.login(agent).provider(profile.args, profile.model, env)
    providers = logins.in_use(agent, env, named)
    keys = [name for each in providers for name in among(env, each.keys)]
    places = among(env, (name for each in providers for name in each.destination))
    address = next(
        (hide_address(value).removesuffix("/" + MARK) for value in places.values() if "://" in value), None
    )
    source = next((sources.get(name, login.JOB) for name in (*keys, *places)), None)
    provider = (named or None) if agents.facts(agent).many_providers else providers[0].name
    return Used(agent, provider, address, keys, source)


def of_job(store: Store, job: Job, *, fallback: bool = False) -> Used | Failure | None:
    """None where this machine starts no agent for it."""
    if job.spec.on or job.spec.deliver == "live" or (fallback and not job.spec.fallback):
        return None
    try:
        profile = profiles.resolve(job.spec, settings.defaults(store), fallback=fallback)
        return used(store, job, profile) if profile.agent in logins.AGENTS else None
    except Failure as failure:
        return failure


def as_json(store: Store, job: Job) -> dict[str, Any]:
    both = {"login": of_job(store, job), "fallbackLogin": of_job(store, job, fallback=True)}
    return {
        field: found._asdict() if isinstance(found, Used) else found and {"error": str(found)}
        for field, found in both.items()
    }


def notes(store: Store, job: Job) -> list[str]:
    """What a person would not expect of a job's login and its fallback."""
    found = []
    if isinstance(own := of_job(store, job), Used):
        if own.source == login.SHELL or (
            own.address
            and own.source == login.JOB
            and not any("://" in value for value in job.spec.env.values())
        ):
            found.append(f"It uses {own}.")
        elif not own.source and job.created_by == own.agent and _hides_its_login(own.agent):
            found.append(
                f"The job has no key, and will use {own}. If this session has a key or a provider from its"
                f' shell, the user must run "matins setup {own.agent} --store-keys" there.'
            )
    if note := narrowed_fallback(job, settings.defaults(store)):
        fix = f"matins profile set {job.spec.fallback} --access LEVEL"
        found.append(f'{note[0].upper()}{note[1:]}; for more, run "{fix}".')
    return found


def unfollowed_shell(store: Store, job: Job, profile: Profile) -> str | None:
    """The variables by which this shell selects a provider, if the job is left to the agent's own login."""
    agent, env = profile.agent or "", environment.build(store, job, profile, "")
    if profile.wrapper or used(store, job, profile).source:
        return None
    providers = logins.in_use(
        agent, os.environ, agents.login(agent).provider(profile.args, profile.model, env)
    )
    names = [name for each in providers for name in (*each.destination, *each.details) if name not in env]
    return " and ".join(among(os.environ, names)) or None


def narrowed_fallback(job: Job, given: profiles.Defaults) -> str | None:
    if not job.spec.fallback:
        return None
    own, other = (profiles.resolve(job.spec, given, fallback=fallback) for fallback in (False, True))
    if other.access in (own.access, given.profiles[job.spec.fallback].access):
        return None
    return (
        f"its fallback has read access, since {other.agent}'s own settings may allow more than {own.agent}'s"
    )


def whole(
    given: Mapping[str, str | None], stored: Variables, agent: str | None, *, adds_address: bool
) -> dict[str, str | None]:
    """A change of variables, with what must change along with each key that is among them.

    A job remembers the address of its shell by itself, and a profile needs `adds_address`.
    """
    shell, changes = os.environ, dict(given)
    new = {name: value for name, value in given.items() if isinstance(value, str)}
    candidates = [agent] if agent else logins.AGENTS
    for owner, slot in [(each, slot) for each in candidates for slot in logins.slots(each, shell)]:
        keys, old_keys = own_keys(slot, new), own_keys(slot, stored)
        if not keys or keys == old_keys or any(name in given for name in slot.destination):
            continue
        was, here = among(stored, slot.destination), among(shell, slot.destination)
        is_shells = keys.items() <= own_keys(slot, shell).items()
        if was and old_keys and is_shells and not here:
            name = next(iter(was))
            raise BadInput(
                f"the old key went with {name}, and this shell has the new {next(iter(keys))} without it;"
                f" also give --env {name}=VALUE to go on with that, or --unset-env {name}"
            )
        if here and (is_shells if was else adds_address):
            gone = {name: None for name in slot.names if name in stored and not is_shared(name)}
            beside = among(logins.found_in(owner, shell, slot.name), (*slot.destination, *slot.details))
            changes = {**gone, **beside, **changes}
    return changes


def context_after(old: Job, job: Job, *, recapture: bool) -> dict[str, str]:
    """A changed job's context. The address that it took from a shell goes only when its key does."""
    kept = {name: value for name, value in job.context.items() if name != login.OF_SHELL}
    private = logins.private_names(os.environ, *logins.AGENTS)
    keys = {name for agent in logins.AGENTS for slot in logins.slots(agent, os.environ) for name in slot.keys}
    own = among(job.spec.env, keys & private)
    is_from_here = any(os.environ.get(name) == value != old.spec.env.get(name) for name, value in own.items())
    if is_from_here or (recapture and not (own or job.spec.env_file)):
        return kept | login.capture(os.environ)
    return kept | among(old.context, [login.OF_SHELL])


def _hides_its_login(agent: str) -> bool:
    return any(each.is_hidden for each in agents.login(agent).known(os.environ))
