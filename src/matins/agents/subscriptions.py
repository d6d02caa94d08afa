"""Who pays, for the agents that serve many providers and keep a login for each in one file."""

import re

from matins.agents import user_settings
from matins.agents.text import as_record
from matins.errors import Failure
from matins.model.run import Billing

_SOLD_AS_A_PLAN = r"coding|-plan\b|^opencode-go$|^github-copilot|^openai-codex$"


def billing(provider: str, logins_file: str) -> Billing | None:
    """Anthropic bills other programs' use of a Claude plan by the token, as extra usage."""
    try:
        login = as_record(user_settings.settings(logins_file).get(provider))
    except Failure:
        return None
    if re.search(_SOLD_AS_A_PLAN, provider) or (login.get("type") == "oauth" and provider == "openai"):
        return "plan"
    if not provider or (login.get("type") == "oauth" and provider != "anthropic"):
        return None
    return "billed"
