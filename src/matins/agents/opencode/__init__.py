"""OpenCode (as seen in 1.19.5). A plugin of ours, run.js, adds what its stream leaves out."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    package="opencode-ai",
    oldest="1.18.26",
    efforts=None,
    folder_variables=("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"),
    many_providers=True,
    reports_cost=True,
    can_fork=True,
    mcp_client="opencode",
)

if TYPE_CHECKING:
    from matins.agents.opencode import access, command, login, quota, registration, sessions, stream
    from matins.agents.protocols import Parts

    _CHECKED: Parts = (access, command, login, quota, registration, sessions, stream)
