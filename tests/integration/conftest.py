"""Each test process shares one real API server among its tests; each test has a namespace of its own."""

import shutil
import uuid

import pytest

from sandbox import objects as make
from sandbox.cluster import Cluster
from sandbox.proxy import Proxy
from tests.support.kueue_manager import NAMESPACE
from tests.support.module_process import ModuleProcess
from tests.support.real_kueue import real_kueue
from tests.support.stand_in.manager import stand_in_kueue


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started
    shutil.rmtree(started.folder / "etcd")


@pytest.fixture(scope="session")
def stand_in_manager(tmp_path_factory):
    """It has a cluster of its own, as has the real one, since a manager acts on every namespace."""
    with stand_in_kueue(tmp_path_factory.mktemp("stand-in")) as manager:
        yield manager


@pytest.fixture(scope="session")
def real_manager(tmp_path_factory):
    with real_kueue(tmp_path_factory.mktemp("kueue")) as manager:
        yield manager


@pytest.fixture
def api(cluster):
    return cluster.api


@pytest.fixture
def ns(cluster, api):
    """A new namespace. Its name also suits the cluster-wide objects of the test."""
    name = f"t{uuid.uuid4().hex[:10]}"
    api.create(make.namespace(name))
    yield name
    if cluster.kueue:
        _clear_up(api, name)


def _clear_up(api, ns):
    """Remove what would reach the tests of other namespaces."""
    # A queue with a status tells a run that a Kueue has run on this cluster.
    for queue in api.items("LocalQueue"):
        if queue.get("status") and queue["metadata"]["namespace"].startswith(ns):
            api.delete(queue)
    # The tests' policies fail closed, and would refuse everything for a while after the API server restarts.
    for kind in ("MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"):
        bindings = api.items(f"{kind}Binding")
        own = [each for each in bindings if ns in each["metadata"]["name"]]
        for binding in own:
            api.delete(binding)
        in_use = {each["spec"]["policyName"] for each in bindings if each not in own}
        for name in {each["spec"]["policyName"] for each in own} - in_use:
            if policy := api.get(kind, None, name):
                api.delete(policy)


@pytest.fixture
def kueue_configuration(api):
    """Where the example roles may read it. An undo of jobs needs it where a queue has met a Kueue."""
    api.apply(make.namespace(NAMESPACE), "test")
    metadata, data = make.metadata(NAMESPACE, "kueue-manager-config"), {"controller_manager_config.yaml": "{}"}
    configuration = api.apply({"kind": "ConfigMap", "metadata": metadata, "data": data}, "test")
    yield {"kueue_namespace": NAMESPACE}
    api.delete(configuration)


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster) as started:
        yield started


@pytest.fixture
def start_module(cluster):
    def start(module, /, *, check=False, diff=False, env=None, constants=None, **args):
        args = {"kubeconfig": str(cluster.kubeconfig), **args}
        return ModuleProcess(module, args, check=check, diff=diff, env=env, constants=constants)

    return start


@pytest.fixture
def run_module(start_module):
    return lambda module, /, **args: start_module(module, **args).result()
