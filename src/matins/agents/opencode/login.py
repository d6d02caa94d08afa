"""Which provider OpenCode uses, and whether it is logged in."""

from collections.abc import Mapping, Sequence

from matins.agents import providers, text


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return providers.named(args, model) or ""


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    # Only the models of providers that are set up are listed. Some need no login.
    code, listing = text.ask([program, "models"], env)
    models = listing.split()
    known = any(each.startswith(model.partition("/")[0] + "/") for each in models) if model else bool(models)
    return known if code == 0 else None, "run opencode auth login"
