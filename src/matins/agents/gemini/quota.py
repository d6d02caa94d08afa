"""Who pays for Gemini's requests, and what its refusal of a login means (as seen in 0.72.0)."""

from collections.abc import Mapping

from matins.agents.contract import Fault
from matins.agents.gemini import folders
from matins.agents.text import as_record
from matins.model.run import Billing

GIVES_READINGS = False


def billing(provider: str, env: Mapping[str, str]) -> Billing | None:
    method = _method(env)
    if method == "oauth-personal":
        return "plan"
    return "billed" if method in ("gemini-api-key", "vertex-ai") or env.get("GEMINI_API_KEY") else None


def login_fault(words: str, env: Mapping[str, str]) -> Fault:
    """With no network, it asks for a new login just as it does when Google has refused the stored one."""
    if _method(env) == "oauth-personal" and folders.read_json(env, "oauth_creds.json"):
        return Fault(f"Gemini could not use its Google login, or is offline: {words}", kind="refresh")
    return Fault(f"Gemini is not logged in: {words}", kind="auth")


def _method(env: Mapping[str, str]) -> object:
    security = as_record(folders.read_json(env, "settings.json").get("security"))
    return as_record(security.get("auth")).get("selectedType")
