"""Pi (as seen in 1.11.0). A prompt runs in JSON mode, and a slash command in RPC mode."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    package="@earendil-works/pi-coding-agent",
    oldest="1.1.0",
    efforts=("off", "minimal", "low", "medium", "high", "xhigh", "max"),
    folder_variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
    many_providers=True,
    reports_cost=True,
    can_fork=True,
    takes_messages=True,
    has_extension=True,
    mcp_client="pi",
)

if TYPE_CHECKING:
    from matins.agents.pi import access, command, login, quota, registration, sessions, stream
    from matins.agents.protocols import Parts

    _CHECKED: Parts = (access, command, login, quota, registration, sessions, stream)
