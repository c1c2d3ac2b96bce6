"""Under the flavors that a survey proposes, Kueue gives new work a selector that some node matches."""

import pytest
import yaml

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.module_process import ModuleProcess
from tests.support.queue_manifests import delete_declared
from tests.support.real_kueue import real_kueue
from tests.support.safety import QUEUE
from tests.support.scene import GPU

pytestmark = pytest.mark.xdist_group("real-kueue")

TYPE, SPOT, PROVISIONING, POOL = (
    f"cloud.google.com/gke-{name}" for name in ("accelerator", "spot", "provisioning", "nodepool")
)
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
    api, room = kueue.cluster.api, {"cpu": "8", "memory": "8Gi", GPU: "2"}
    nodes = [api.create(make.node(name, labels) | {"status": {"allocatable": room}}) for name, labels in NODES.items()]
    yield kueue.cluster
    for obj in (*nodes, *(job for job in api.items("Job") if job["metadata"]["namespace"].startswith("gke-team"))):
        api.delete(obj)
    delete_declared(api)


@pytest.mark.parametrize(
    ("node", "selector", "jobs"),
    [("l4-spot", {TYPE: "nvidia-l4", SPOT: "true"}, 3), ("a100", {POOL: "a100"}, 2)],
    ids=["spot", "node pool"],
)
def test_new_work_like_the_old_can_run(gke, node, selector, jobs):
    """The third Job that asks for spot finds the spot flavor full."""
    api, ns, args = gke.api, f"gke-team-{node}", {"kubeconfig": str(gke.kubeconfig)}
    api.create(make.namespace(ns))
    api.create(make.pod(ns, "old", requests={GPU: "1"}, node=node, nodeSelector=selector))
    survey = ModuleProcess("kueue_survey_info", args | {"namespaces": [ns]}).result()
    assert "selects nodes by" not in str(survey["report"]["warnings"])
    objects = list(filter(None, yaml.safe_load_all(survey["proposal"]["queues.yml"])))
    assert not ModuleProcess("kueue_queues", args | {"objects": objects}).result()["failed"]

    for index in range(jobs):
        job = make.job(ns, f"new-{index}", {QUEUE: "main"}, requests={GPU: "1"}) | {"status": None}
        job["spec"]["template"]["spec"]["nodeSelector"] = selector
        job = api.create(job)
        wait_for(lambda job=job: not api.fresh(job)["spec"]["suspend"], "Kueue to start the Job")
        assert api.fresh(job)["spec"]["template"]["spec"]["nodeSelector"].items() <= NODES[node].items()
