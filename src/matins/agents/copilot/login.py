"""Which provider Copilot uses, and whether it is logged in."""

import os
from collections.abc import Mapping, Sequence

from matins.model.login import Provider
lazy from matins.agents.copilot import folders

_TOKEN_VARIABLES = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
_OWN_DETAILS = "TYPE WIRE_API WIRE_MODEL MODEL_ID AZURE_API_VERSION API_KEY_COMMAND"
_KNOWN = (
    Provider("github", _TOKEN_VARIABLES, ("COPILOT_GH_HOST",)),
    Provider(
        "custom",
        ("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_HEADERS"),
        details=("COPILOT_OFFLINE", *(f"COPILOT_PROVIDER_{name}" for name in _OWN_DETAILS.split())),
        switch="COPILOT_PROVIDER_BASE_URL",
        is_hidden=True,
    ),
)


def known(env: Mapping[str, str]) -> Sequence[Provider]:
    return _KNOWN


def files(env: Mapping[str, str]) -> Sequence[str]:
    return [os.path.join(folders.folder(env), name) for name in ("config.json", "mcp-config.json")]


def from_settings(env: Mapping[str, str]) -> Mapping[str, str]:
    return {}


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "github"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    # It has no command that says, and a login may be in the keychain or be that of gh.
    has_key = any(env.get(name) for name in (*_TOKEN_VARIABLES, "COPILOT_PROVIDER_BASE_URL"))
    return has_key or None, "run copilot login"
