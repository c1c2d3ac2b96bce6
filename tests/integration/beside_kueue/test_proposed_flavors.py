"""Under the flavors that a survey proposes, Kueue gives new work a selector that some node matches."""

import pytest
import yaml

from sandbox import objects as make
from tests.support.module_process import ModuleProcess
from tests.support.queue_manifests import delete_declared
from tests.support.real_kueue import real_kueue
from tests.support.safety import QUEUE
from tests.support.scene import GPU

pytestmark = pytest.mark.xdist_group("real-kueue")

TYPE, SPOT, PROVISIONING, POOL = (
    f"cloud.google.com/gke-{name}" for name in ("accelerator", "spot", "provisioning", "nodepool")
)
ROOM = {"cpu": "8", "memory": "8Gi", GPU: "2"}
NODES = {
    "a100": {TYPE: "nvidia-tesla-a100", PROVISIONING: "standard", POOL: "a100"},
    "l4": {TYPE: "nvidia-l4", PROVISIONING: "standard", POOL: "l4"},
    "l4-spot": {TYPE: "nvidia-l4", PROVISIONING: "spot", SPOT: "true", POOL: "l4-spot"},
}


@pytest.fixture(scope="module")
def kueue(tmp_path_factory):
    """On a cluster of its own, since a survey proposes only what other tests' ClusterQueues have left."""
    with real_kueue(tmp_path_factory.mktemp("gke")) as manager:
        manager.run()
        yield manager


@pytest.fixture
def gke(kueue):
    api = kueue.cluster.api
    nodes = [api.create(make.node(name, labels) | {"status": {"allocatable": ROOM}}) for name, labels in NODES.items()]
    yield kueue.cluster
    for obj in (*nodes, *(job for job in api.items("Job") if job["metadata"]["namespace"].startswith("gke-team"))):
        api.delete(obj)
    delete_declared(api)


def declare_the_proposal(cluster, ns, node, selector):
    args = {"kubeconfig": str(cluster.kubeconfig)}
    cluster.api.create(make.namespace(ns))
    cluster.api.create(make.pod(ns, "old", requests={GPU: "1"}, node=node, nodeSelector=selector))
    survey = ModuleProcess("kueue_survey_info", args | {"namespaces": [ns]}).result()
    objects = list(filter(None, yaml.safe_load_all(survey["proposal"]["queues.yml"])))
    assert not ModuleProcess("kueue_queues", args | {"objects": objects}).result()["failed"]


def submit(kueue, ns, name, selector):
    """The selector that Kueue starts the Job with; None if it keeps it waiting."""
    api, job = kueue.cluster.api, make.job(ns, name, {QUEUE: "main"}, requests={GPU: "1"}) | {"status": None}
    job["spec"]["template"]["spec"]["nodeSelector"] = selector
    job = api.create(job)
    kueue.catch_up()
    spec = api.fresh(job)["spec"]
    return None if spec["suspend"] else spec["template"]["spec"]["nodeSelector"]


@pytest.mark.parametrize(
    ("node", "selector"),
    [("l4-spot", {TYPE: "nvidia-l4", SPOT: "true"}), ("a100", {POOL: "a100"})],
    ids=["spot", "node pool"],
)
def test_new_work_like_the_old_can_run(kueue, gke, node, selector):
    ns = f"gke-team-{node}"
    declare_the_proposal(gke, ns, node, selector)
    *fitting, one_more = (submit(kueue, ns, f"new-{index}", selector) for index in range(3))
    assert all(each and each.items() <= NODES[node].items() for each in fitting)
    # Its flavor is full. It may wait, or get another that leaves its selector possible.
    assert one_more is None or one_more.items() <= NODES[node].items()


def test_work_that_selects_one_of_two_like_pools_gets_its_own(kueue, gke):
    second = gke.api.create(make.node("l4-2", NODES["l4"] | {POOL: "l4-2"}) | {"status": {"allocatable": ROOM}})
    ns, selector = "gke-team-two-pools", {POOL: "l4"}
    declare_the_proposal(gke, ns, "l4", selector)
    given = submit(kueue, ns, "new", selector)
    gke.api.delete(second)
    assert given
    assert given.items() <= NODES["l4"].items()
