"""Codex (as seen in 0.177.4), through `codex exec`."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    package="@openai/codex",
    oldest="0.160.0",
    efforts=None,
    folder_variables=("CODEX_HOME",),
    can_fork=True,
    marks_open_sessions=True,
    takes_messages=True,
    mcp_client="codex-mcp-client",
    mcp_needs_quick_handshake=True,
)

if TYPE_CHECKING:
    from matins.agents.codex import access, command, login, quota, registration, sessions, stream
    from matins.agents.protocols import Parts

    _CHECKED: Parts = (access, command, login, quota, registration, sessions, stream)
