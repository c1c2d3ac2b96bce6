import shutil
from contextlib import ExitStack

import pytest

from sandbox.cluster import Cluster


@pytest.fixture(scope="package")
def clusters(tmp_path_factory):
    """Three real API servers, of which the last serves Kueue's older API."""
    versions = {"a": "v1beta2", "b": "v1beta2", "c": "v1beta1"}
    fleet = {
        name: Cluster(tmp_path_factory.mktemp(name), name, kueue=kueue, quick=True) for name, kueue in versions.items()
    }
    with ExitStack() as stack:
        # One by one: on a busy machine, servers that install their CRDs together time out.
        for cluster in fleet.values():
            stack.enter_context(cluster)
        yield fleet
    for cluster in fleet.values():
        shutil.rmtree(cluster.folder / "etcd")
