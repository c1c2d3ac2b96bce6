import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from sandbox.cluster import Cluster


@pytest.fixture(scope="module")
def clusters(tmp_path_factory):
    """Three real API servers, of which the last serves Kueue's older API."""
    versions = {"a": "v1beta2", "b": "v1beta2", "c": "v1beta1"}
    fleet = {name: Cluster(tmp_path_factory.mktemp(name), name, kueue=kueue) for name, kueue in versions.items()}
    with ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            list(pool.map(stack.enter_context, fleet.values()))
        yield fleet
    for cluster in fleet.values():
        shutil.rmtree(cluster.folder / "etcd")
