"""What `matins setup` offers an agent, and what came of it."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple


class Offer(NamedTuple):
    """What `matins setup` has for an agent. Each takes the MCP server or the extension."""

    server: list[str]
    """The command that starts the MCP server."""
    own_variables: Sequence[str]
    job_variables: Sequence[str]
    install_extension: Callable[[], str]
    """Copies the extension into the state folder, and returns its path."""
    commands: Collection[str]
    tools: Collection[str]


class Done(NamedTuple):
    changed: bool
    file: str
    """The agent's settings file that holds the registration."""
    notes: tuple[str, ...] = ()
