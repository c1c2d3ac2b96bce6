import pytest

from tests.support.scene import Scene


@pytest.fixture
def scene(cluster, ns):
    return Scene(cluster, ns)
