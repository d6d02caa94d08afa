"""Registration of the tools with each agent."""

import os
import sys

from matins import agents
from matins.agents.offer import Done as Done
from matins.agents.offer import Offer
lazy from matins import tools
lazy from matins.service import rules
lazy from matins.setup import extension, variables
lazy from matins.timers.entry import lasting

AGENTS = tuple(name for name in agents.NAMES if name != "shell")


def register(agent: str, home: str) -> Done:
    rules.outside_run("change an agent's settings")
    return agents.registration(agent).register(_offer(home))


def remove(agent: str) -> Done:
    rules.outside_run("change an agent's settings")
    return agents.registration(agent).remove()


def _offer(home: str) -> Offer:
    # -P keeps the agent's folder, which may be anyone's project, off sys.path.
    server = [lasting(sys.executable), "-P", "-m", "matins", "mcp"]
    if os.environ.get("MATINS_HOME"):
        server += ["--default-home", home]
    names = [tool["name"] for tool in tools.DEFINITIONS]
    return Offer(
        server, variables.OWN, variables.OF_JOBS, lambda: extension.install(home), extension.COMMANDS, names
    )
