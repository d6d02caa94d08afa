"""GitHub Copilot CLI (as seen in 1.0.102)."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    package="@github/copilot",
    oldest="1.0.102",  # 1.0.92 gives no tokens, so no budget would hold.
    efforts=("none", "minimal", "low", "medium", "high", "xhigh", "max"),
    folder_variables=("COPILOT_HOME",),
    marks_open_sessions=True,
    mcp_client="copilot-cli",
)

if TYPE_CHECKING:
    from matins.agents.copilot import access, command, login, quota, registration, sessions, stream
    from matins.agents.protocols import Parts

    _CHECKED: Parts = (access, command, login, quota, registration, sessions, stream)
