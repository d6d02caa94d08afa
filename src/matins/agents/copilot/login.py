"""Which provider Copilot uses, and whether it is logged in."""

from collections.abc import Mapping, Sequence

_TOKEN_VARIABLES = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "github"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    # It has no command that says, and a login may be in the keychain or be that of gh.
    has_key = any(env.get(name) for name in (*_TOKEN_VARIABLES, "COPILOT_PROVIDER_BASE_URL"))
    return has_key or None, "run copilot login"
