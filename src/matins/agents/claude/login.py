"""Which provider Claude Code uses, and whether it is logged in."""

import json
from collections.abc import Mapping, Sequence

from matins.agents import text


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "anthropic"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    _, output = text.ask([program, "auth", "status"], env)
    advice = "run `claude auth login`, or `claude setup-token` and give the job --env CLAUDE_CODE_OAUTH_TOKEN"
    try:
        return json.loads(output)["loggedIn"] is True, advice
    except (ValueError, KeyError, TypeError):
        return None, advice
