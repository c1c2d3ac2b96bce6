import pytest

from tests.integration.volcano.scene import Scene


@pytest.fixture
def scene(api, ns):
    return Scene(api, ns)
