"""What `matins setup` changes in Claude Code's settings."""

import os
from collections.abc import Sequence

from matins.agents import mcp_entry, user_settings
from matins.agents.offer import Done, Offer


def register(offer: Offer) -> Done:
    return mcp_entry.register(_place(), mcp_entry.usual(offer.server))


def remove() -> Done:
    return mcp_entry.remove(_place())


def variables(own: Sequence[str], of_jobs: Sequence[str]) -> list[str]:
    return []


def _place() -> mcp_entry.Place:
    file = os.path.join(user_settings.folder("CLAUDE_CONFIG_DIR"), ".claude.json")
    return mcp_entry.Place("claude", [file], add_flags=("--scope", "user"), remove_flags=("--scope", "user"))
