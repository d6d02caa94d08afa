"""What `matins setup` changes in OpenCode's settings."""

import os
from collections.abc import Sequence

from matins.agents import mcp_entry, user_settings
from matins.agents.offer import Done, Offer


def register(offer: Offer) -> Done:
    return mcp_entry.register(_place(), {"command": offer.server})


def remove() -> Done:
    return mcp_entry.remove(_place())


def variables(own: Sequence[str], of_jobs: Sequence[str]) -> list[str]:
    return []


def _place() -> mcp_entry.Place:
    folder = os.path.join(user_settings.folder("XDG_CONFIG_HOME", ".config"), "opencode")
    files = [os.path.join(folder, file) for file in ("opencode.json", "opencode.jsonc")]
    # OpenCode 1.19 has no `mcp remove`.
    return mcp_entry.Place("opencode", files, "mcp", add_flags=())
