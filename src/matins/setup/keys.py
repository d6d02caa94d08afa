"""The shell's login for an agent, kept in the default profile for that agent's jobs."""

import os
from collections.abc import Mapping

from matins import agents
from matins.agents import logins
from matins.model import profiles
from matins.service import config
from matins.store import Store, settings


def missing(store: Store, agent: str) -> list[str]:
    """The variables of this shell's login for the agent, unless it is stored as it is."""
    stored = settings.all_profiles(store).get(profiles.DEFAULT, profiles.Profile()).logins.get(agent, {})
    found = _login_in(agent, os.environ)
    return [] if _login_in(agent, stored) == found else list(found)


def keep(store: Store, agent: str) -> None:
    config.put_login(store, agent, _login_in(agent, os.environ))


def _login_in(agent: str, variables: Mapping[str, str]) -> dict[str, str]:
    """Of an agent with many providers: each that has a key, and its usual one."""
    usual = agents.login(agent).provider((), None, os.environ)
    return logins.found_in(agent, variables) | logins.found_in(agent, variables, usual)
