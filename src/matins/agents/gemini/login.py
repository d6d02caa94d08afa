"""Which provider Gemini uses, and whether it is logged in."""

import os
from collections.abc import Mapping, Sequence

lazy from dotenv import dotenv_values

from matins.agents import providers, text
from matins.agents.text import as_record
from matins.model.login import Provider
lazy from matins.agents.gemini import folders

_DETAILS = (*providers.GOOGLE_DETAILS, "GOOGLE_GENAI_API_VERSION")
_KNOWN = (
    Provider("google", ("GEMINI_API_KEY", "GOOGLE_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",), _DETAILS),
    Provider(
        "vertex", ("GOOGLE_API_KEY",), ("GOOGLE_VERTEX_BASE_URL",), _DETAILS, "GOOGLE_GENAI_USE_VERTEXAI"
    ),
)
_ENDED = (
    "Google ended the free, Pro and Ultra logins on 2026-06-18; give the job --env GEMINI_API_KEY and choose"
    " that with /auth in gemini, or for a Code Assist licence give it --env GOOGLE_CLOUD_PROJECT"
)


def known(env: Mapping[str, str]) -> Sequence[Provider]:
    return _KNOWN


def files(env: Mapping[str, str]) -> Sequence[str]:
    own = ("oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json", ".env")
    return [os.path.join(folders.folder(env), name) for name in own]


def from_settings(env: Mapping[str, str]) -> Mapping[str, str]:
    if not (found := list(filter(os.path.isfile, _env_files(env)))):
        return {}
    return {
        name: value or ""
        for name, value in dotenv_values(found[0], encoding="latin-1", interpolate=False).items()
    }


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "google"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    advice = "start gemini and type /auth, or give the job --env GEMINI_API_KEY"
    security = as_record(folders.read_json(env, "settings.json").get("security"))
    method = as_record(security.get("auth")).get("selectedType")
    if method == "oauth-personal":
        given = {**from_settings(env), **env}
        # The licences that are left all belong to a project.
        if not (given.get("GOOGLE_CLOUD_PROJECT") or given.get("GOOGLE_CLOUD_PROJECT_ID")):
            return False, _ENDED
        return os.path.exists(os.path.join(folders.folder(env), "oauth_creds.json")) or None, advice
    if method in (None, "gemini-api-key") and env.get("GEMINI_API_KEY"):
        return True, advice
    # A key may also be in the keychain or a .env file, and a cloud login anywhere.
    might = (
        method or any(map(os.path.exists, _env_files(env))) or any(name.startswith("GOOGLE_") for name in env)
    )
    return None if might else False, advice


def _env_files(env: Mapping[str, str]) -> list[str]:
    return [os.path.join(folder, ".env") for folder in (folders.folder(env), text.home(env))]
