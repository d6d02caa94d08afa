"""Pi (as seen in 1.11.0). A prompt runs in JSON mode, and a slash command in RPC mode."""

from typing import TYPE_CHECKING

from matins.agents import providers
from matins.agents.fact_sheet import Facts

FACTS = Facts(
    keys=(
        *providers.KEYS,
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_OAUTH_TOKEN",
        "COPILOT_GITHUB_TOKEN",
        "HF_TOKEN",
    ),
    addresses=("AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_RESOURCE_NAME"),
    folder_variables=("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"),
    many_providers=True,
    reports_cost=True,
    can_fork=True,
    takes_messages=True,
    has_extension=True,
    mcp_client="pi",
)

if TYPE_CHECKING:
    from matins.agents.contract import Parts
    from matins.agents.pi import access, command, login, registration, sessions, stream

    _CHECKED: Parts = (access, command, login, registration, sessions, stream)
