"""Profiles are named ways to start an agent. A job runs with what its own options and its profile say."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matins.errors import BadInput, quote, suggest
from matins.model.job import Access, Job, Spec

DEFAULT = "default"


class Profile(NamedTuple):
    agent: str | None = None
    model: str | None = None
    access: Access | None = None
    env: Mapping[str, str] = {}
    args: Sequence[str] = ()
    wrapper: Sequence[str] = ()
    """Goes before the agent's command. Where one word is "{}", the agent's program stands there."""


def pick(profiles: Mapping[str, Profile], name: str) -> Profile:
    if name not in profiles:
        hint = suggest(name, profiles) or f'; make it with "matins profile set {name}"'
        raise BadInput(f"there is no profile {quote(name)}{hint}")
    return profiles[name]


def as_json(name: str, profile: Profile) -> dict[str, Any]:
    return {"name": name, **profile._asdict(), "env": sorted(profile.env)}


class Defaults(NamedTuple):
    profiles: Mapping[str, Profile]
    agent: str | None
    model: str | None


def resolve(spec: Spec, given: Defaults, *, fallback: bool = False) -> Profile:
    """The profile in force. Raises `BadInput` if the job names one that is gone."""
    base = pick(given.profiles, spec.profile) if spec.profile else given.profiles.get(DEFAULT, Profile())
    agent = spec.agent or base.agent or given.agent
    env = {**base.env, **spec.env}
    if agent == "shell" and not spec.profile:
        return Profile(agent, env=env)
    if base.agent not in (None, agent):
        # One agent's model and arguments mean nothing to another.
        base = Profile(access=base.access)
    model = spec.model or base.model or (given.model if given.agent in (None, agent) else None)
    own = Profile(agent, model, spec.access or base.access or "inherit", env, base.args, base.wrapper)
    if agent == "shell":
        return own._replace(model=None, access=None)
    if not (fallback and spec.fallback):
        return own
    other = pick(given.profiles, spec.fallback)
    same = other.agent in (None, agent)
    return other._replace(
        agent=other.agent or agent,
        model=other.model or (model if same else None),
        access=own.access if own.access != "inherit" else other.access or "inherit",
        env={**spec.env, **other.env},
    )


def in_force(job: Job, defaults: Defaults) -> Profile:
    """Its agent, model and access, as far as this machine knows them."""
    own = Profile(job.spec.agent, job.spec.model, job.spec.access)
    try:
        return own if job.spec.on else resolve(job.spec, defaults)
    except BadInput:
        return own
