"""Each test here runs beside the stand-in, and also beside the real manager when KUEUE_BIN names one."""

import pytest

from sandbox.proxy import Proxy
from tests.support.accounts import ACCOUNTS, new_token
from tests.support.kueue_scene import KueueScene


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs all of a file's tests beside the stand-in, since they mostly share its settings."""
    for item in items:
        if hasattr(item, "callspec") and item.callspec.params.get("manager") == "stand_in":
            item.add_marker(pytest.mark.xdist_group(f"stand-in-{item.path.stem}"))


@pytest.fixture(params=["stand_in", pytest.param("real", marks=pytest.mark.xdist_group("real-kueue"))])
def manager(request):
    """With the settings of the last test. A file that needs others overrides `kueue`, and so spares restarts."""
    return request.getfixturevalue(f"{request.param}_manager")


@pytest.fixture
def kueue(manager):
    manager.run()
    return manager


@pytest.fixture
def scene(kueue):
    return KueueScene(kueue)


@pytest.fixture
def proxy(kueue):
    with Proxy(kueue.cluster) as started:
        yield started


@pytest.fixture(params=ACCOUNTS)
def token(request, kueue):
    """For `scene.act_as`."""
    return new_token(kueue.cluster, request.param)
