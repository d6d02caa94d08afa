import pytest

from tests.proposals.forges import GitHub
from tests.proposals.repository import Repository


@pytest.fixture
def repo(matins):
    """The person's clone, in the folder that commands are typed in, with a remote."""
    return Repository.with_remote(matins, matins.folder)


@pytest.fixture
def github():
    forge = GitHub()
    yield forge
    forge.close()
