"""Which account a run spends from, as far as can be told from outside the agent."""

import json
from collections.abc import Mapping
lazy import zlib

from matins import agents
from matins.agents import logins
from matins.model.profiles import Profile
lazy from matins.model.login import among

_WHO_PAYS = ("AWS_PROFILE", "_PROJECT", "_PROJECT_ID", "_ORGANIZATION")


def account(profile: Profile, env: Mapping[str, str]) -> str | None:
    """One key is one account whichever agent uses it. A login is the agent's own."""
    agent = profile.agent
    if agent in (None, "shell"):
        return None
    assert agent
    facts, provider = agents.facts(agent), agents.login(agent).provider(profile.args, profile.model, env)
    used = logins.in_use(agent, env, provider)
    if facts.many_providers and provider:
        used = [each for each in used if provider in each.name.split()]
    keys = sorted({value for each in used for value in among(env, each.keys).values()})
    names = [name for each in used for name in each.destination]
    names += [name for each in used for name in each.details if name.endswith(_WHO_PAYS)]
    places = sorted(f"{name}={value}" for name, value in among(env, names).items())
    if keys:
        return f"{provider or agent}:key-{_digest(keys + places)}"
    own = [env[name] for name in facts.folder_variables if name in env]
    login = f"{agent}:{provider}" if facts.many_providers and provider else agent
    marks = [*own, *places, *profile.wrapper]
    return f"{login}:login-{_digest(marks)}" if marks else login


def _digest(parts: list[str]) -> str:
    return f"{zlib.crc32(json.dumps(parts).encode()):08x}"
