"""Which provider Pi uses, and whether it is logged in."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from matins.agents import providers, text
from matins.model.login import Provider
lazy from matins.agents.pi import folders

_KNOWN = (
    Provider(
        "anthropic",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"),
        ignored=("ANTHROPIC_BASE_URL",),
    ),
    Provider("openai", ("OPENAI_API_KEY",), ignored=("OPENAI_BASE_URL",)),
    Provider("google", ("GEMINI_API_KEY",), ignored=("GOOGLE_GEMINI_BASE_URL",)),
    Provider("github-copilot", ("COPILOT_GITHUB_TOKEN",), ignored=("COPILOT_GH_HOST",)),
    *providers.COMMON,
)


def known(env: Mapping[str, str]) -> Sequence[Provider]:
    return _KNOWN


def files(env: Mapping[str, str]) -> Sequence[str]:
    return [os.path.join(folders.folder(env), name) for name in ("auth.json", "models.json", "mcp-auth.json")]


def from_settings(env: Mapping[str, str]) -> Mapping[str, str]:
    return {}


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    if (named := providers.named(args, model)) is not None:
        return named
    with suppress(OSError, ValueError, LookupError, TypeError):
        with open(os.path.join(folders.folder(env), "settings.json"), "rb") as file:
            return str(json.load(file)["defaultProvider"])
    return ""


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    advice = "start pi and type /login"
    if model:
        code, _ = text.ask([program, "auth", "check", "--no-refresh", "--model", model], env)
        return {0: True, 1: False}.get(-1 if code is None else code), advice
    # Only models that have a credential are listed.
    code, listing = text.ask([program, "--list-models"], env)
    return ("No models available" not in listing if code == 0 else None), advice
