"""What Gemini needs in the sandbox."""

import json
import os
from collections.abc import Mapping

from matins.agents.contract import Launch, Request
from matins.agents.gemini import folders
from matins.agents.needs import Needs, SessionFolder, text_at, within
from matins.agents.text import as_record

PROJECT_SETTINGS = (".gemini",)

_SETTINGS = (
    "settings.json .env GEMINI.md trustedFolders.json trusted_hooks.json google_accounts.json installation_id "
    "gemini-credentials.json policies commands skills agents extensions hooks"
)


def users_folders(env: Mapping[str, str]) -> list[str]:
    return [folders.folder(env)]


def needs(request: Request, stand_in: str) -> Needs:
    env, folder = request.env, folders.folder(request.env)
    settings = folders.read_json(env, "settings.json")
    variables = ("GEMINI_CLI_TRUSTED_FOLDERS_PATH", "GOOGLE_APPLICATION_CREDENTIALS")
    return Needs(
        _addresses(text_at(settings, "security", "auth", "selectedType"), env),
        {"GEMINI_CLI_HOME": stand_in, "GEMINI_SANDBOX": "false"},
        within(folder, _SETTINGS, ".gemini"),
        # Until it has a name for the folder, a session could be resumed only as a copy.
        {".gemini/projects.json": json.dumps({"projects": {os.path.realpath(request.cwd): "job"}})},
        within(folder, "oauth_creds.json", ".gemini"),
        # So that a session outlives a runner that dies. No file is copied out, as the job keeps Gemini's.
        sessions=SessionFolder(".gemini/tmp/job/chats", folder, ()),
        servers=as_record(settings.get("mcpServers")),
        read=[env.get(name, "") for name in variables],
    )


def adapt(request: Request, launch: Launch, stand_in: str) -> None:
    pass


def _addresses(method: str, env: Mapping[str, str]) -> list[str]:
    if method == "oauth-personal":
        return [env.get("CODE_ASSIST_ENDPOINT") or "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"]
    if method == "vertex-ai" or (not method and env.get("GOOGLE_GENAI_USE_VERTEXAI")):
        host = f"{env.get('GOOGLE_CLOUD_LOCATION') or 'global'}-aiplatform.googleapis.com".removeprefix(
            "global-"
        )
        return [env.get("GOOGLE_VERTEX_BASE_URL") or host, "oauth2.googleapis.com"]
    return [env.get("GOOGLE_GEMINI_BASE_URL") or "generativelanguage.googleapis.com"]
