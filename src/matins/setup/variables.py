"""The variables that `matins mcp` must get from the shell, for agents that hand a server only some."""

from matins import agents
from matins.execute import environment
from matins.store import sockets

OWN = ("MATINS_HOME", "MATINS_TIMER", "MATINS_RUN_ID")
_LOCALE = ("LC_ALL", "LC_CTYPE", "LC_COLLATE", "LC_MESSAGES", "LC_NUMERIC", "LC_TIME")
OF_JOBS = sorted({*environment.CAPTURED, *sockets.SOCKETS, *_LOCALE})


def asked_of(agent: str) -> list[str]:
    """The agent's keys are among them only so that a reply can say which of them a job would lack."""
    return agents.registration(agent).variables(OWN, OF_JOBS)


def blank_when_unset() -> list[str]:
    """Those for which an empty value means that the shell has none."""
    blanking = (name for name in agents.NAMES if agents.facts(name).mcp_blanks_unset_variables)
    return [variable for name in blanking for variable in asked_of(name)]
