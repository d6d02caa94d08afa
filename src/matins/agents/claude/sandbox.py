"""What Claude Code needs in the sandbox."""

import json
import os
from collections.abc import Mapping

from matins.agents import text
from matins.agents.claude import folders
from matins.agents.contract import Launch, Request
from matins.agents.needs import Needs, SessionFolder, read_json, within
from matins.agents.text import as_record, as_text

PROJECT_SETTINGS = (".claude", ".mcp.json")

_SETTINGS = "settings.json CLAUDE.md rules skills commands agents hooks plugins output-styles"


def users_folders(env: Mapping[str, str]) -> list[str]:
    return [folders.folder(env), _state_file(env)]


def needs(request: Request, stand_in: str) -> Needs:
    folder, state = folders.folder(request.env), read_json(_state_file(request.env))
    # A project's entry has its servers' keys. Only this folder's is passed on, and whether others are trusted.
    here = os.path.realpath(request.cwd)
    projects = {
        path: entry
        if path == here
        else {"hasTrustDialogAccepted": as_record(entry).get("hasTrustDialogAccepted")}
        for path, entry in as_record(state.get("projects")).items()
    }
    own_servers = as_record(as_record(projects.get(here)).get("mcpServers"))
    return Needs(
        _addresses({**request.env, **as_record(read_json(os.path.join(folder, "settings.json")).get("env"))}),
        {
            "CLAUDE_CONFIG_DIR": os.path.join(stand_in, "claude"),
            "CLAUDE_CODE_TMPDIR": stand_in,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "IS_SANDBOX": "1",  # Otherwise it refuses root full access.
        },
        within(folder, _SETTINGS, "claude"),
        {"claude/.claude.json": json.dumps(state | {"projects": projects})},
        within(folder, ".credentials.json", "claude"),
        SessionFolder("claude/projects", os.path.join(folder, "projects"), ["*/{}.jsonl"]),
        as_record(state.get("mcpServers")) | own_servers,
    )


def adapt(request: Request, launch: Launch, stand_in: str) -> None:
    # The last --settings is the only one that counts.
    given = [after for flag, after in zip(launch.args, launch.args[1:], strict=False) if flag == "--settings"]
    settings = {}
    if given:
        inline = given[-1].lstrip().startswith("{")
        settings = (
            as_record(json.loads(given[-1])) if inline else read_json(os.path.join(request.cwd, given[-1]))
        )
    settings["sandbox"] = as_record(settings.get("sandbox")) | {"enabled": False}
    launch.args += ["--settings", text.scratch_file(request, "sandboxed.json", json.dumps(settings))]


def _state_file(env: Mapping[str, str]) -> str:
    return os.path.join(env.get("CLAUDE_CONFIG_DIR") or text.home(env), ".claude.json")


def _addresses(env: Mapping[str, object]) -> list[str]:
    def value(name: str, usual: str = "") -> str:
        return as_text(env.get(name)) or usual

    if value("CLAUDE_CODE_USE_BEDROCK"):
        region = value("AWS_REGION", "us-east-1")
        return [value("ANTHROPIC_BEDROCK_BASE_URL", f"bedrock-runtime.{region}.amazonaws.com")]
    if value("CLAUDE_CODE_USE_VERTEX"):
        host = f"{value('CLOUD_ML_REGION', 'us-east5')}-aiplatform.googleapis.com".removeprefix("global-")
        return [value("ANTHROPIC_VERTEX_BASE_URL", host), "oauth2.googleapis.com"]
    renewal = [] if value("ANTHROPIC_API_KEY") or value("ANTHROPIC_AUTH_TOKEN") else ["platform.claude.com"]
    return [value("ANTHROPIC_BASE_URL", "api.anthropic.com"), *renewal]
