"""Gemini CLI (as seen in 0.72.0)."""

from typing import TYPE_CHECKING

from matins.agents.fact_sheet import Facts

FACTS = Facts(
    package="@google/gemini-cli",
    oldest="0.58.0",
    folder_variables=("GEMINI_CLI_HOME", "GEMINI_CLI_TRUSTED_FOLDERS_PATH"),
    can_fork=True,
    mcp_client="gemini-cli-mcp-client",
    mcp_blanks_unset_variables=True,
)

if TYPE_CHECKING:
    from matins.agents.gemini import access, command, login, quota, registration, sessions, stream
    from matins.agents.protocols import Parts

    _CHECKED: Parts = (access, command, login, quota, registration, sessions, stream)
