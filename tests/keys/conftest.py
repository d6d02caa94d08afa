import pytest

from matins import clock
from matins.execute import environment
from matins.model import profiles
from matins.service import lookup, operations
from matins.store import settings


@pytest.fixture
def shell(store, monkeypatch):
    """`shell(NAME="value")` is now all that this process has, beyond the scratch home's variables."""
    given = []

    def become(**variables):
        while given:
            monkeypatch.delenv(given.pop())
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
            given.append(name)

    return become


@pytest.fixture
def add(store):
    def create(name="job", agent="claude", **options):
        options = {"prompt": "Go.", "when": "manual", "agent": agent, **options}
        return operations.create(store, name, options, clock.now())

    return create


@pytest.fixture
def gets(store):
    """What the job's agent is given, or its commands, beyond the variables that every run has."""

    def variables(name="job", *, fallback=False, commands=False):
        job = lookup.find(store, name)
        profile = profiles.resolve(job.spec, settings.defaults(store), fallback=fallback)
        env = (environment.of_commands if commands else environment.build)(store, job, profile, "")
        return {k: v for k, v in env.items() if k not in environment.CAPTURED and not k.startswith("MATINS_")}

    return variables
