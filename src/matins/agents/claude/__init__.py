"""Claude Code (as seen in 2.1.358), with JSON lines in both directions."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    addresses=("ANTHROPIC_BASE_URL",),
    folder_variables=("CLAUDE_CONFIG_DIR",),
    reports_cost=True,
    can_fork=True,
    marks_open_sessions=True,
    takes_messages=True,
    mcp_client="claude-code",
)

if TYPE_CHECKING:
    from matins.agents.claude import access, command, login, registration, sessions, stream
    from matins.agents.contract import Parts

    _CHECKED: Parts = (access, command, login, registration, sessions, stream)
