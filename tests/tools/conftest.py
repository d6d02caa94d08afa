import pytest

from matins import clock, tools
from matins.engine import detach
from matins.service.rules import Actor

CALLER = Actor("agent", "pi", "session-1", None, "mock/m1")


@pytest.fixture
def launched(monkeypatch):
    """The runs whose runners would have started. Here no process does."""
    started = []
    monkeypatch.setattr(detach, "start", lambda _store, _role, *args: started.extend(args))
    return started


@pytest.fixture
def tool(store, matins, launched):
    """`tool("create", id=...)` calls schedule_create as a Pi session in the scratch folder."""

    def call(name, actor=CALLER, now=None, **arguments):
        return tools.call(store, f"schedule_{name}", arguments, actor, str(matins.folder), now or clock.now())

    return call
