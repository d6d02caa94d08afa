"""Which provider Gemini uses, and whether it is logged in."""

import os
from collections.abc import Mapping, Sequence

from matins.agents import text
from matins.agents.gemini import folders
from matins.agents.text import as_record


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "google"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    advice = "start gemini and type /auth, or give the job --env GEMINI_API_KEY"
    security = as_record(folders.read_json(env, "settings.json").get("security"))
    method = as_record(security.get("auth")).get("selectedType")
    folder = folders.folder(env)
    if method == "oauth-personal":
        return os.path.exists(os.path.join(folder, "oauth_creds.json")) or None, advice
    if method in (None, "gemini-api-key") and env.get("GEMINI_API_KEY"):
        return True, advice
    # A key may also be in the keychain or a .env file, and a cloud login anywhere.
    files = (os.path.join(folder, ".env"), os.path.join(text.home(env), ".env"))
    might = method or any(map(os.path.exists, files)) or any(name.startswith("GOOGLE_") for name in env)
    return None if might else False, advice
