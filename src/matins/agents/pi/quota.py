"""Who pays for Pi's requests."""

import os
from collections.abc import Mapping

from matins.agents import subscriptions
from matins.agents.pi import folders
from matins.model.run import Billing

GIVES_READINGS = False


def billing(provider: str, env: Mapping[str, str]) -> Billing | None:
    return subscriptions.billing(provider, os.path.join(folders.folder(env), "auth.json"))
