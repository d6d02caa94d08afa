"""The shell's API keys, kept in the default profile for jobs that agents make."""

import os

from matins import agents
from matins.model import profiles
from matins.service import config
from matins.store import Store, settings


def missing(store: Store, agent: str) -> list[str]:
    """The names of this shell's keys for the agent that the profile lacks, or has with another value."""
    stored = settings.all_profiles(store).get(profiles.DEFAULT, profiles.Profile()).env
    names = (*agents.facts(agent).keys, *agents.facts(agent).addresses)
    return [name for name in names if (value := os.environ.get(name)) and value != stored.get(name)]


def keep(store: Store, names: list[str]) -> None:
    config.put_profile(store, profiles.DEFAULT, {"env": {name: os.environ[name] for name in names}})
