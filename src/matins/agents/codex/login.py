"""Which provider Codex uses, and whether it is logged in."""

from collections.abc import Mapping, Sequence

from matins.agents import text
from matins.agents.codex import folders
from matins.agents.text import as_record, as_text
from matins.errors import Failure


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "openai"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    advice = "run `codex login`, or give the job --env CODEX_API_KEY"
    try:
        settings = folders.settings(folders.folder(env))
    except Failure as failure:
        return None, str(failure)
    # `codex login status` knows only of the stored login.
    name = as_text(settings.get("model_provider")) or "openai"
    entry = as_record(as_record(settings.get("model_providers")).get(name))
    if key := as_text(entry.get("env_key")):
        return bool(env.get(key)), f"give the job --env {key}"
    if name != "openai" and not entry.get("requires_openai_auth"):
        return None, advice
    if env.get("CODEX_API_KEY"):
        return True, advice
    code, _ = text.ask([program, "login", "status"], env)
    return (None if code is None else code == 0), advice
