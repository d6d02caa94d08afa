"""What Pi needs in the sandbox."""

import json
import os
from collections.abc import Mapping

from matins.agents import text
from matins.agents.contract import Launch, Record, Request
from matins.agents.needs import Needs, provider_hosts, read_json, text_at, within
from matins.agents.pi import folders, login
from matins.agents.text import as_record, as_records

PROJECT_SETTINGS = (".pi",)

_SETTINGS = (
    "models.json models-store.json mcp.json trust.json AGENTS.md CLAUDE.md SYSTEM.md APPEND_SYSTEM.md "
    "extensions skills prompts themes tools bin npm git"
)
_LISTS_OF_PATHS = ("packages", "extensions", "skills", "prompts", "themes")


def users_folders(env: Mapping[str, str]) -> list[str]:
    return [folders.folder(env)]


def needs(request: Request, stand_in: str) -> Needs:
    folder = folders.folder(request.env)
    settings = read_json(os.path.join(folder, "settings.json"))
    elsewhere = _make_paths_absolute(settings, folder, text.home(request.env))
    return Needs(
        _addresses(request, folder),
        {"PI_CODING_AGENT_DIR": os.path.join(stand_in, "pi"), "PI_SKIP_VERSION_CHECK": "1"},
        within(folder, _SETTINGS, "pi"),
        {"pi/settings.json": json.dumps(settings)},
        within(folder, "auth.json mcp-auth.json", "pi"),
        servers=as_record(read_json(os.path.join(folder, "mcp.json")).get("mcpServers")),
        read=elsewhere,
    )


def adapt(request: Request, launch: Launch, stand_in: str) -> None:
    pass


def _make_paths_absolute(settings: Record, folder: str, home: str) -> list[str]:
    """They are relative to Pi's folder, which moves. Returns them."""
    found = []
    for listed in (settings[name] for name in _LISTS_OF_PATHS if isinstance(settings.get(name), list)):
        for index, entry in enumerate(listed):
            source = entry.get("source") if isinstance(entry, dict) else entry
            if isinstance(source, str) and source.startswith((".", "~/", "/")):
                found.append(os.path.normpath(os.path.join(folder, source.replace("~/", f"{home}/", 1))))
                listed[index] = entry | {"source": found[-1]} if isinstance(entry, dict) else found[-1]
    return found


def _addresses(request: Request, folder: str) -> list[str]:
    own = as_record(read_json(os.path.join(folder, "models.json")).get("providers"))
    if named := login.provider(request.args, request.model, request.env):
        candidates = [named]
    else:
        # Pi picks among those that it has a login or a key for.
        keys = [name.removesuffix("_API_KEY") for name in request.env if name.endswith("_API_KEY")]
        candidates = [*own, *read_json(os.path.join(folder, "auth.json"))]
        candidates += ["google" if name == "GEMINI" else name.lower().replace("_", "-") for name in keys]
    found = []
    for name in candidates:
        entries = [as_record(own.get(name)), *as_records(as_record(own.get(name)).get("models"))]
        usual = provider_hosts(name)
        given = [address for entry in entries if (address := text_at(entry, "baseUrl"))]
        found += given + usual[1:] if given else usual
    return found
