"""The tools over the Model Context Protocol."""

import sys
from typing import Any
lazy from importlib.metadata import version

from matins import agents
from matins.tools.definitions import DEFINITIONS, READ_ONLY
lazy from matins.mcp import handshake, server

# By the name that each gives in the handshake. Variables cannot tell: one agent may start another.
CLIENTS = {agents.facts(name).mcp_client: name for name in agents.NAMES if name != "shell"}
# Claude Code and Codex show a model little but this, until it searches for the tools.
INSTRUCTIONS = (
    "matins runs prompts on a schedule, also after this session has ended. Use its schedule_* tools when the"
    " user asks for something to be done later or repeatedly, for a reminder, or about their scheduled jobs."
)


def identity() -> dict[str, str]:
    return {"name": "matins", "version": version("matins")}


def listed() -> list[dict[str, Any]]:
    return [{**tool, "annotations": {"readOnlyHint": tool["name"] in READ_ONLY}} for tool in DEFINITIONS]


def serve(home: str) -> None:
    """On standard input and output, until the agent closes them."""
    wire = handshake.Wire(sys.stdin.buffer, sys.stdout.buffer)
    handshake.greet(wire)
    server.run(home, wire)
