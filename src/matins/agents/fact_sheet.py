"""What can be known of an agent without loading its code."""

from typing import NamedTuple


class Facts(NamedTuple):
    package: str = ""
    """Its name in npm."""
    oldest: str = "0.0.0"
    """The oldest version that works."""
    efforts: tuple[str, ...] | None = ()
    """The levels of `--effort`. None if each model has its own."""
    folder_variables: tuple[str, ...] = ()
    """The variables that tell it where its settings, logins and sessions are."""
    many_providers: bool = False
    reports_cost: bool = False
    """Its stream gives dollars."""
    can_fork: bool = False
    marks_open_sessions: bool = False
    """Without such a mark, a session reads as closed, and any process of the agent may have it."""
    takes_messages: bool = False
    """An open session can be sent a message."""
    has_extension: bool = False
    """Our extension runs inside it, holds the lock of an open session, and delivers to it."""
    mcp_client: str = ""
    """The name that it gives in the MCP handshake."""
    mcp_needs_quick_handshake: bool = False
    """It goes on without a server that is slow to list its tools."""
    mcp_blanks_unset_variables: bool = False
    """It passes an empty value for each variable that the server's entry asks for and the shell lacks."""
