"""What Codex needs in the sandbox."""

import os
from collections.abc import Mapping

from matins.agents.codex import folders
from matins.agents.contract import Launch, Record, Request
from matins.agents.needs import Needs, SessionFolder, read_json, text_at, within
from matins.agents.text import as_record, as_text

PROJECT_SETTINGS = (".codex",)

_SETTINGS = (
    "config.toml hooks.json AGENTS.md AGENTS.override.md models_cache.json rules prompts agents plugins"
)


def users_folders(env: Mapping[str, str]) -> list[str]:
    return [folders.folder(env)]


def needs(request: Request, stand_in: str) -> Needs:
    folder = folders.folder(request.env)
    settings = folders.settings(folder)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    skills = os.path.join(folder, "skills")
    # It writes its built-in skills into .system at each start.
    own_skills = [name for name in os.listdir(skills) if name != ".system"] if "skills" in names else []
    return Needs(
        _addresses(request, settings, read_json(os.path.join(folder, "auth.json"))),
        {"CODEX_HOME": os.path.join(stand_in, "codex")},
        within(
            folder, [*_SETTINGS.split(), *(name for name in names if name.endswith(".config.toml"))], "codex"
        )
        | within(skills, own_skills, "codex/skills"),
        logins=within(folder, "auth.json .credentials.json", "codex"),
        sessions=SessionFolder(
            "codex/sessions", os.path.join(folder, "sessions"), ["*/*/*/rollout-*-{}.jsonl"]
        ),
        servers=as_record(settings.get("mcp_servers")),
        may_edit=request.access != "read",
    )


def adapt(request: Request, launch: Launch, stand_in: str) -> None:
    """Its own sandbox is all that holds it to read access. Ours does that here, by `Needs.may_edit`."""
    if "default_permissions='matins'" in launch.args:  # That does not go with --sandbox.
        last = launch.args.index("default_permissions='matins'")
        launch.args[last - 1] = "--sandbox"
        del launch.args[last + 1 : last + 3]  # The profile itself.
    else:
        last = len(launch.args) - launch.args[::-1].index("--sandbox")
    launch.args[last] = "danger-full-access"
    launch.args[last + 1 : last + 1] = ["-c", "analytics.enabled=false"]


def _addresses(request: Request, settings: Record, login: Record) -> list[str]:
    name = as_text(settings.get("model_provider")) or "openai"
    is_subscriber = login.get("tokens") and not request.env.get("CODEX_API_KEY")
    renewal = request.env.get("CODEX_REFRESH_TOKEN_URL_OVERRIDE") or "auth.openai.com"
    usual = {"ollama": "localhost:11434", "lmstudio": "localhost:1234"}.get(name)
    own = (
        text_at(settings, "model_providers", name, "base_url")
        or usual
        or text_at(settings, "openai_base_url")
    )
    if is_subscriber:
        return [own or text_at(settings, "chatgpt_base_url") or "chatgpt.com", renewal]
    return [own or "api.openai.com"]
