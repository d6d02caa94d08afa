"""The seven tools that agents schedule with. The Pi extension and the MCP server both relay them."""

from collections.abc import Mapping
from typing import Any

from matins.errors import BadInput, quote, suggest
from matins.store import Error, Store
from matins.tools.definitions import DEFINITIONS
lazy from matins.service import timer
lazy from matins.service.rules import Actor
lazy from matins.tools import actions, size
lazy from matins.tools.arguments import checked

__all__ = ["DEFINITIONS", "call"]

_SCHEMAS = {tool["name"]: tool["inputSchema"] for tool in DEFINITIONS}


def call(
    store: Store, name: str, arguments: Mapping[str, Any] | None, actor: Actor, cwd: str, now: int
) -> dict[str, Any]:
    """The reply, of bounded size. Raises `Failure` with words for the model, having changed nothing."""
    if name not in _SCHEMAS:
        raise BadInput(f"unknown tool {quote(name)}{suggest(name, _SCHEMAS)}")
    given = checked(_SCHEMAS[name], arguments)
    # Whoever holds the tools is an agent, whatever the relay made of it.
    caller = actions.Caller(store, actor._replace(kind="agent"), cwd, now)
    try:
        timer.catch_up(store)
        return size.bounded(actions.ACTIONS[name](caller, given))
    except (Error, OSError) as error:
        raise store.explain(error) from None
