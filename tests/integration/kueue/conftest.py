import pytest

from tests.support.scene import Scene


@pytest.fixture
def scene(cluster, ns):
    return Scene(cluster, ns)


@pytest.fixture
def run_through(scene, proxy):
    """Runs the import with each of its requests going through an interceptor."""

    def run(intercept, **args):
        proxy.intercept = intercept
        return scene.run(kubeconfig=str(proxy.kubeconfig), **args)

    return run
