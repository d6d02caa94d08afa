"""Claude Code (as seen in 2.1.358), with JSON lines in both directions."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    package="@anthropic-ai/claude-code",
    oldest="2.1.302",  # 2.1.287 gives no cost, and does not mark each refused call.
    efforts=("low", "medium", "high", "xhigh", "max"),
    folder_variables=("CLAUDE_CONFIG_DIR",),
    reports_cost=True,
    can_fork=True,
    marks_open_sessions=True,
    takes_messages=True,
    mcp_client="claude-code",
)

if TYPE_CHECKING:
    from matins.agents.claude import access, command, login, quota, registration, sessions, stream
    from matins.agents.protocols import Parts

    _CHECKED: Parts = (access, command, login, quota, registration, sessions, stream)
