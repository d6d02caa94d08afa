"""GitHub Copilot CLI (as seen in 1.0.102)."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    keys=("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"),
    addresses=("COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDER_TYPE", "COPILOT_OFFLINE"),
    folder_variables=("COPILOT_HOME",),
    marks_open_sessions=True,
    mcp_client="copilot-cli",
)

if TYPE_CHECKING:
    from matins.agents.contract import Parts
    from matins.agents.copilot import access, command, login, registration, sessions, stream

    _CHECKED: Parts = (access, command, login, registration, sessions, stream)
