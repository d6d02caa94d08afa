"""Which provider Pi uses, and whether it is logged in."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from matins.agents import providers, text


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    if (named := providers.named(args, model)) is not None:
        return named
    folder = env.get("PI_CODING_AGENT_DIR") or os.path.join(env.get("HOME", ""), ".pi", "agent")
    with suppress(OSError, ValueError, LookupError, TypeError):
        with open(os.path.join(folder, "settings.json"), "rb") as file:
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
