"""Which provider OpenCode uses, and whether it is logged in."""

import os
from collections.abc import Mapping, Sequence

from matins.agents import providers, text
from matins.model.login import Provider
lazy from matins.agents.opencode import folders

_KNOWN = (
    Provider("anthropic", ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL",)),
    Provider("openai", ("OPENAI_API_KEY",), ("OPENAI_BASE_URL",)),
    Provider(
        "google", ("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"), ignored=("GOOGLE_GEMINI_BASE_URL",)
    ),
    *providers.COMMON,
)


def known(env: Mapping[str, str]) -> Sequence[Provider]:
    return _KNOWN


def files(env: Mapping[str, str]) -> Sequence[str]:
    own = ("auth.json", "mcp-auth.json", "opencode.db", "opencode.db-wal")
    return [os.path.join(folders.data_folder(env), name) for name in own]


def from_settings(env: Mapping[str, str]) -> Mapping[str, str]:
    return {}


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return providers.named(args, model) or ""


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    # Only the models of providers that are set up are listed. Some need no login.
    code, listing = text.ask([program, "models"], env)
    models = listing.split()
    known = any(each.startswith(model.partition("/")[0] + "/") for each in models) if model else bool(models)
    return known if code == 0 else None, "run opencode auth login"
