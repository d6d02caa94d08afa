"""The caller's session and model, from what each agent tells an MCP server."""

import os
from collections.abc import Mapping
from typing import Any

from matins import agents
from matins.service.rules import Actor

# An agent starts a server for each of its own processes.
_CONVERSATION = os.urandom(8).hex()


def actor(agent: str | None, meta: Mapping[str, Any], env: Mapping[str, str], *, with_model: bool) -> Actor:
    session, model = (
        agents.sessions(agent).caller(meta, env, with_model=with_model) if agent else (None, None)
    )
    return Actor("agent", agent, session, None, model, _CONVERSATION)
