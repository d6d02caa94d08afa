"""What Copilot needs in the sandbox."""

import os
from collections.abc import Mapping

from matins.agents.contract import Launch, Request
from matins.agents.copilot import folders
from matins.agents.needs import Needs, SessionFolder, provider_hosts, read_json, within
from matins.agents.text import as_record

PROJECT_SETTINGS = (
    ".github/hooks",
    ".github/copilot",
    ".github/extensions",
    ".github/mcp.json",
    ".github/lsp.json",
)

_SETTINGS = (
    "config.json settings.json mcp-config.json lsp-config.json copilot-instructions.md instructions agents skills "
    "hooks extensions installed-plugins"
)


def users_folders(env: Mapping[str, str]) -> list[str]:
    return [folders.folder(env)]


def needs(request: Request, stand_in: str) -> Needs:
    folder, own_provider = folders.folder(request.env), request.env.get("COPILOT_PROVIDER_BASE_URL")
    return Needs(
        [own_provider] if own_provider else provider_hosts("github-copilot"),
        {"COPILOT_HOME": os.path.join(stand_in, "copilot"), "COPILOT_AUTO_UPDATE": "false"},
        within(folder, _SETTINGS, "copilot"),
        sessions=SessionFolder(
            "copilot/session-state",
            os.path.join(folder, "session-state"),
            ["{}/events.jsonl", "{}/workspace.yaml"],
        ),
        servers=as_record(read_json(os.path.join(folder, "mcp-config.json")).get("mcpServers")),
        read=[request.env.get("COPILOT_PKG_CACHE_HOME", "")],
    )


def adapt(request: Request, launch: Launch, stand_in: str) -> None:
    pass
