"""What `matins setup` changes in Gemini's settings."""

import os
import re
from collections.abc import Sequence

from matins.agents import logins, mcp_entry, user_settings
from matins.agents.offer import Done, Offer


def register(offer: Offer) -> Done:
    passed = {name: f"${{{name}:-}}" for name in variables(offer.own_variables, offer.job_variables)}
    return mcp_entry.register(_place(), mcp_entry.usual(offer.server) | {"env": passed})


def remove() -> Done:
    return mcp_entry.remove(_place())


def variables(own: Sequence[str], of_jobs: Sequence[str]) -> list[str]:
    # Gemini 0.72 holds back what looks like a secret: by its name, or as a URL with a password.
    return [
        *(name for name in of_jobs if re.search("(?i)auth|cert|[ps]_proxy|all_proxy", name)),
        *logins.names("gemini", os.environ),
    ]


def _place() -> mcp_entry.Place:
    # Gemini 0.72's `mcp add` and `mcp remove` write the secrets behind other servers' "$VARIABLE" into the file.
    file = os.path.join(user_settings.folder("GEMINI_CLI_HOME"), ".gemini", "settings.json")
    return mcp_entry.Place("gemini", [file])
