"""Which provider Codex uses, and whether it is logged in."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from matins.agents import text
from matins.agents.codex import folders
from matins.agents.text import as_record, as_text
from matins.errors import Failure
from matins.model.login import Provider
lazy from matins.agents.contract import Record

_KEYS = ("OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN")


def known(env: Mapping[str, str]) -> Sequence[Provider]:
    """Its address is in its settings, which may also name another variable for the key."""
    name, key = "openai", ""
    with suppress(Failure):  # The run says what is wrong with the file.
        name, entry = _chosen(env)
        key = as_text(entry.get("env_key"))
    keys = _KEYS if key in ("", *_KEYS) else (*_KEYS, key)
    ignored = ("OPENAI_BASE_URL",) if name == "openai" else ()
    return [Provider(name, keys, details=("OPENAI_ORGANIZATION", "OPENAI_PROJECT"), ignored=ignored)]


def files(env: Mapping[str, str]) -> Sequence[str]:
    return [
        os.path.join(folders.folder(env), name)
        for name in ("auth.json", ".credentials.json", ".env", "config.toml")
    ]


def from_settings(env: Mapping[str, str]) -> Mapping[str, str]:
    return {}


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "openai"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    advice = "run `codex login`, or give the job --env CODEX_API_KEY"
    try:
        name, entry = _chosen(env)
    except Failure as failure:
        return None, str(failure)
    # `codex login status` knows only of the stored login.
    if key := as_text(entry.get("env_key")):
        return bool(env.get(key)), f"give the job --env {key}"
    if name != "openai" and not entry.get("requires_openai_auth"):
        return None, advice
    if env.get("CODEX_API_KEY"):
        return True, advice
    code, _ = text.ask([program, "login", "status"], env)
    return (None if code is None else code == 0), advice


def _chosen(env: Mapping[str, str]) -> tuple[str, Record]:
    settings = folders.settings(folders.folder(env))
    name = as_text(settings.get("model_provider")) or "openai"
    return name, as_record(as_record(settings.get("model_providers")).get(name))
