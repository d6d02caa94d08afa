"""Who pays for OpenCode's requests."""

import os
from collections.abc import Mapping

from matins.agents import subscriptions
from matins.agents.opencode import folders
from matins.model.run import Billing

GIVES_READINGS = False


def billing(provider: str, env: Mapping[str, str]) -> Billing | None:
    return subscriptions.billing(provider, os.path.join(folders.data_folder(env), "auth.json"))
