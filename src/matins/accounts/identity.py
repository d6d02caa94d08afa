"""Which account a run spends from, as far as can be told from outside the agent."""

import json
import zlib
from collections.abc import Mapping

from matins import agents
from matins.model.profiles import Profile

_PLACES = ("_BASE_URL", "_ENDPOINT", "AWS_PROFILE", "_PROJECT", "_PROJECT_ID", "_USE_BEDROCK", "_USE_VERTEX")


def account(profile: Profile, env: Mapping[str, str]) -> str | None:
    """One key is one account whichever agent uses it. A login is the agent's own."""
    agent = profile.agent
    if agent in (None, "shell"):
        return None
    assert agent
    facts, provider = agents.facts(agent), agents.login(agent).provider(profile.args, profile.model, env)
    names = facts.keys
    if facts.many_providers and provider:
        stem = provider.upper().replace("-", "_") + "_"
        names = tuple(n for n in names if n.startswith((stem, "GEMINI_") if provider == "google" else stem))
    keys = sorted({env[name] for name in names if env.get(name)})
    places = sorted(f"{name}={value}" for name, value in env.items() if name.endswith(_PLACES))
    if keys:
        return f"{provider or agent}:key-{_digest(keys + places)}"
    own = [env[name] for name in facts.folder_variables if name in env]
    login = f"{agent}:{provider}" if facts.many_providers and provider else agent
    marks = [*own, *places, *profile.wrapper]
    return f"{login}:login-{_digest(marks)}" if marks else login


def _digest(parts: list[str]) -> str:
    return f"{zlib.crc32(json.dumps(parts).encode()):08x}"
