"""Profiles are named ways to start an agent. A job runs with what its own options and its profile say."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matins.model.job import Access, Job, Spec
lazy from matins.errors import BadInput, quote, suggest

DEFAULT = "default"
# With its stock settings it asks for nothing, so no other agent's own settings allow more.
_UNCONFINED = "pi"

type _ProfileOrNone = Profile | None


class Sources(NamedTuple):
    """Where the variables of a profile in force come from."""

    name: str = DEFAULT
    env: Mapping[str, str] = {}
    """That profile's own."""
    agent: str | None = None
    """The agent that it names."""
    default: _ProfileOrNone = None
    stands_in_for: str | None = None
    """The job's usual agent, if this is its fallback."""


class Profile(NamedTuple):
    agent: str | None = None
    model: str | None = None
    access: Access | None = None
    env: Mapping[str, str] = {}
    args: Sequence[str] = ()
    wrapper: Sequence[str] = ()
    """Goes before the agent's command. Where one word is "{}", the agent's program stands there."""
    logins: Mapping[str, Mapping[str, str]] = {}
    """By agent: what `setup` stored for it alone."""
    sources: Sources = Sources()
    """Set by `resolve`, and never stored."""


def pick(profiles: Mapping[str, Profile], name: str) -> Profile:
    if name not in profiles:
        hint = suggest(name, profiles) or f'; make it with "matins profile set {name}"'
        raise BadInput(f"there is no profile {quote(name)}{hint}")
    return profiles[name]


def as_json(name: str, profile: Profile) -> dict[str, Any]:
    logins = {agent: sorted(variables) for agent, variables in profile.logins.items()}
    return {"name": name, **stored_fields(profile), "env": variable_names(profile), "logins": logins}


def stored_fields(profile: Profile) -> dict[str, Any]:
    left_out = ("sources",) if profile.logins else ("sources", "logins")
    return {field: value for field, value in profile._asdict().items() if field not in left_out}


def variable_names(profile: Profile) -> list[str]:
    return sorted({*profile.env, *(name for variables in profile.logins.values() for name in variables)})


class Defaults(NamedTuple):
    profiles: Mapping[str, Profile]
    agent: str | None
    model: str | None


def resolve(spec: Spec, given: Defaults, *, fallback: bool = False) -> Profile:
    """The profile in force. Raises `BadInput` if the job names one that is gone."""
    default = given.profiles.get(DEFAULT)
    base = pick(given.profiles, spec.profile) if spec.profile else default or Profile()
    agent = spec.agent or base.agent or given.agent
    env, sources = {**base.env, **spec.env}, Sources(spec.profile or DEFAULT, base.env, base.agent, default)
    if agent == "shell" and not spec.profile:
        return Profile(agent, env=env, sources=sources)
    if base.agent not in (None, agent):
        # One agent's model and arguments mean nothing to another.
        base = Profile(access=base.access)
    model = spec.model or base.model or (given.model if given.agent in (None, agent) else None)
    access = spec.access or base.access or "inherit"
    own = Profile(agent, model, access, env, base.args, base.wrapper, sources=sources)
    if agent == "shell":
        return own._replace(model=None, access=None)
    if not (fallback and spec.fallback):
        return own
    other = pick(given.profiles, spec.fallback)
    same = other.agent in (None, agent)
    if access == "inherit":
        # What one agent's settings allow says nothing of another's.
        access = other.access or "inherit"
        if access == "inherit" and not (same or agent == _UNCONFINED or spec.sandbox):
            access = "read"
    return other._replace(
        agent=other.agent or agent,
        model=other.model or (model if same else None),
        access=access,
        env={**spec.env, **other.env},
        sources=Sources(spec.fallback, other.env, other.agent, default, agent),
    )


def in_force(job: Job, defaults: Defaults) -> Profile:
    """Its agent, model and access, as far as this machine knows them."""
    own = Profile(job.spec.agent, job.spec.model, job.spec.access)
    try:
        return own if job.spec.on else resolve(job.spec, defaults)
    except BadInput:
        return own
