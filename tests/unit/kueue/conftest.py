import pytest

from tests.support.paper import Paper


@pytest.fixture
def paper():
    return Paper()
