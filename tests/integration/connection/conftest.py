import os
from contextlib import ExitStack

import pytest

from sandbox.binaries import binary, cache_folder
from tests.integration.connection.certificates import write_certificates
from tests.integration.connection.scene import Scene


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    # While the environment still has its proxies and its home.
    binary("kubectl")
    return write_certificates(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def make_scene(pki, tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHOPS_CACHE", str(cache_folder()))
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "KUBE", "SSL_CERT_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))

    def make(**certificates):
        scene = Scene(pki, tmp_path, stack, **certificates)
        monkeypatch.setenv("KUBECONFIG", str(scene.path))
        return scene

    with ExitStack() as stack:
        yield make


@pytest.fixture
def scene(make_scene):
    return make_scene()
