"""What `matins setup` changes in Copilot's settings."""

import os
from collections.abc import Sequence

from matins.agents import mcp_entry, user_settings
from matins.agents.offer import Done, Offer


def register(offer: Offer) -> Done:
    return mcp_entry.register(_place(), {"type": "local", **mcp_entry.usual(offer.server), "tools": ["*"]})


def remove() -> Done:
    return mcp_entry.remove(_place())


def variables(own: Sequence[str], of_jobs: Sequence[str]) -> list[str]:
    return []


def _place() -> mcp_entry.Place:
    # Copilot 1.0's `mcp add` and `mcp remove` drop the keys of other servers that it does not know.
    file = os.path.join(user_settings.folder("COPILOT_HOME", ".copilot"), "mcp-config.json")
    return mcp_entry.Place("copilot", [file])
