"""Who pays for Copilot's requests, and how wide its limits are (as seen in 1.0.102)."""

from collections.abc import Mapping

from matins.agents.contract import Record
from matins.agents.text import as_text
from matins.model.run import Billing

GIVES_READINGS = False

_OF_ONE_MODEL = "user_model_rate_limited"


def billing(provider: str, env: Mapping[str, str]) -> Billing | None:
    if not env.get("COPILOT_PROVIDER_BASE_URL"):
        return "plan"
    return "billed" if env.get("COPILOT_PROVIDER_API_KEY") else None


def limited_model(error: Record, failed_call: Record) -> str | None:
    """For `Fault.model`. Behind another provider, the code is only in the last `model.call_failure`."""
    if error.get("errorCode") == _OF_ONE_MODEL or _OF_ONE_MODEL in as_text(failed_call.get("errorMessage")):
        return as_text(failed_call.get("model")).lower()
    return None
