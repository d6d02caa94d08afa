"""What an agent needs in the sandbox. Each agent's `sandbox` module says so in these terms.

An agent never sees its own folder there. It gets a stand-in, new for each start, with copies of its settings.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from matins.agents import NAMES, jsonc
from matins.agents.contract import Launch, Record, Request
from matins.agents.text import as_record, as_text

# For Pi and OpenCode, by the names that they give a provider. A second host is where a login is renewed.
_PROVIDER_HOSTS = {
    "ant-ling": "api.ant-ling.com",
    "anthropic": "api.anthropic.com platform.claude.com",
    "baseten": "inference.baseten.co",
    "cerebras": "api.cerebras.ai",
    "cloudflare-ai-gateway": "gateway.ai.cloudflare.com",
    "cloudflare-workers-ai": "api.cloudflare.com",
    "deepseek": "api.deepseek.com",
    "fireworks": "api.fireworks.ai",
    "github-copilot": "*.githubcopilot.com api.github.com",
    "google": "generativelanguage.googleapis.com",
    "google-ai-ultra": "generativelanguage.googleapis.com oauth2.googleapis.com",
    "groq": "api.groq.com",
    "huggingface": "router.huggingface.co",
    "kimi-coding": "api.kimi.com auth.kimi.com",
    "meta": "api.meta.ai auth.meta.com",
    "minimax": "api.minimax.io",
    "minimax-cn": "api.minimaxi.com",
    "mistral": "api.mistral.ai",
    "moonshotai": "api.moonshot.ai",
    "moonshotai-cn": "api.moonshot.cn",
    "nvidia": "integrate.api.nvidia.com",
    "openai": "api.openai.com auth.openai.com",
    "openai-codex": "chatgpt.com auth.openai.com",
    "opencode": "opencode.ai",
    "opencode-go": "opencode.ai",
    "openrouter": "openrouter.ai",
    "together": "api.together.ai",
    "vercel-ai-gateway": "ai-gateway.vercel.sh",
    "xai": "api.x.ai auth.x.ai",
    "xiaomi": "api.xiaomimimo.com",
    "zai": "api.z.ai",
    "zai-coding-cn": "open.bigmodel.cn",
}

NEVER_EMPTY = (".opencode",)
"""Project settings that must be absent rather than an empty, read-only folder, at which their agent stops."""


class SessionFolder(NamedTuple):
    """For an agent that keeps sessions in its own folder. Inside, it finds only the job's there."""

    name: str
    real: str
    patterns: Sequence[str]
    """The files of one session, with `{}` for its id. Nothing else is copied out."""


class Needs(NamedTuple):
    """Names are paths relative to the stand-in."""

    addresses: Sequence[str] = ()
    """Of its provider, and of where its login is renewed."""
    variables: Mapping[str, str] = {}
    settings: Mapping[str, str] = {}
    """The person's path for each name. A file is copied, and a folder is shown read-only."""
    written: Mapping[str, str] = {}
    """The text for each name."""
    logins: Mapping[str, str] = {}
    """Like `settings`, but renewed tokens are carried back."""
    sessions: SessionFolder | None = None
    servers: Record = {}
    """The person's MCP servers, by name."""
    read: Sequence[str] = ()
    cache_links: Mapping[str, str] = {}
    """Read-only folders of the person's, by their name in the job's cache."""
    may_edit: bool = True


class Sandboxed(Protocol):
    PROJECT_SETTINGS: Sequence[str]
    """Paths in a project from which the agent takes hooks, servers or plugins."""

    def users_folders(self, env: Mapping[str, str]) -> list[str]:
        """Where the person's settings are."""

    def needs(self, request: Request, stand_in: str) -> Needs: ...

    def adapt(self, request: Request, launch: Launch, stand_in: str) -> None:
        """Change a launch for the sandbox, in which the agent cannot make a sandbox of its own."""


def of(agent: str) -> Sandboxed:
    return cast(Sandboxed, import_module(f"matins.agents.{agent}.sandbox"))


def every_project_setting() -> list[str]:
    """One agent can write another's settings."""
    return [name for agent in NAMES if agent != "shell" for name in of(agent).PROJECT_SETTINGS]


def every_users_folder(env: Mapping[str, str]) -> list[str]:
    return [path for agent in NAMES if agent != "shell" for path in of(agent).users_folders(env)]


def provider_hosts(provider: str) -> list[str]:
    return _PROVIDER_HOSTS.get(provider, "").split()


def within(folder: str, names: str | Iterable[str], under: str = "") -> dict[str, str]:
    """For `Needs.settings`."""
    listed = names.split() if isinstance(names, str) else names
    return {os.path.join(under, name): os.path.join(folder, name) for name in listed}


def read_json(path: str) -> Record:
    """Empty if it cannot be read: the agent will say what is wrong with it."""
    with suppress(OSError, ValueError), open(path, encoding="utf-8-sig") as file:
        return as_record(jsonc.loads(file.read()))
    return {}


def text_at(record: Record, *keys: str) -> str:
    for key in keys[:-1]:
        record = as_record(record.get(key))
    return as_text(record.get(keys[-1]))
