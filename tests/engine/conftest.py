import pytest

from tests.rig.engine import World


@pytest.fixture
def world(store, monkeypatch):
    made = World(store, monkeypatch)
    yield made
    made.close()
