"""After an import nothing has stopped, a new Job for just what is free runs, and one for a GPU more waits.

Kubernetes' own scheduler places the pods here, so a Job that Kueue sends to a full node does not run.
"""

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.accounts import new_token
from tests.support.kueue_scene import KueueScene
from tests.support.safety import QUEUE, conditions
from tests.support.scene import GPU, GROUP_NAME, GROUP_TOTAL, outcomes, reasons, warnings

pytestmark = pytest.mark.xdist_group("real-kueue")

HOST, RACK = "kubernetes.io/hostname", "example.com/rack"
IN_ONE_RACK = {"kueue.x-k8s.io/podset-required-topology": RACK}


class Placed(KueueScene):
    def nodes(self, pool, count, gpus):
        """Two to a rack."""
        room = {"cpu": "99", "pods": "99", GPU: str(gpus)}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        names = [f"{self.ns}-{pool}{n}" for n in range(count)]
        for n, name in enumerate(names):
            labels = {self.ns: pool, RACK: f"r{n // 2}", HOST: name}
            self.api.create(make.node(name, labels) | {"status": status})
        return names

    def offer(self, quotas, **spec):
        self.api.patch(self.cluster_queue, {"spec": {"resourceGroups": [make.resource_group(quotas)], **spec}})
        self.kueue.catch_up()

    def racks(self, *levels):
        """Four nodes of four GPUs. The quota is no limit."""
        spec = {"levels": [{"nodeLabel": level} for level in levels]}
        self.api.create({"kind": "Topology", "metadata": {"name": self.ns}, "spec": spec})
        self.api.create(make.flavor(f"{self.ns}-tas", {self.ns: "gpu"}, topologyName=self.ns))
        nodes = self.nodes("gpu", 4, 4)
        self.offer({f"{self.ns}-tas": {GPU: "99"}})
        return nodes

    def gpu_job(self, name, pods, gpus=1, labels=None, annotations=None, **pod_spec):
        job = make.job(self.ns, name, labels, pods=pods, requests={GPU: str(gpus)} if gpus else {}) | {"status": None}
        job["spec"]["template"]["metadata"] = {"annotations": annotations or {}}
        job["spec"]["template"]["spec"] |= pod_spec
        return self.api.create(job)

    def running_on(self, node, name, pods, annotations=None):
        selector = {HOST: node}
        return self.await_running(self.gpu_job(name, pods, annotations=annotations, nodeSelector=selector))

    def assert_free(self, pods, gpus=1, **pod_spec):
        """Returns the Job that fills it."""
        too_many = self.gpu_job("too-many", pods + 1, gpus, {QUEUE: "main"}, **pod_spec)
        assert self.stopped() == []
        assert self.api.fresh(too_many)["spec"]["suspend"]
        self.api.delete(too_many)
        filler = self.await_running(self.gpu_job("fits", pods, gpus, {QUEUE: "main"}, **pod_spec))
        assert self.stopped() == []
        self.excuse(filler)
        self.api.delete(filler)
        wait_for(lambda: not self.api.items("Pod", self.ns, "job-name=fits"), "its pods to go")

    def annotations(self):
        return {pod["metadata"]["name"]: pod["metadata"].get("annotations") for pod in self.api.items("Pod", self.ns)}


@pytest.fixture
def scheduled(real_manager):
    real_manager.run()
    scene, scheduler = Placed(real_manager), real_manager.cluster.start_scheduler()
    node, real_manager.kubelet.node = real_manager.kubelet.node, None
    yield scene
    real_manager.kubelet.node = node
    scheduler.stop()
    for each in scene.api.items("Node", selector=scene.ns):
        scene.api.delete(each)


@pytest.mark.parametrize("levels", [(RACK, HOST), (RACK,)], ids=["hostname", "rack"])
def test_each_pod_on_a_topology_aware_flavor_is_counted_once(scheduled, levels):
    scene, gpu = scheduled, {"requests": {GPU: "1"}}
    nodes = scene.racks(*levels)
    scene.pod("plain", node=nodes[0], **gpu)
    scene.pod("annotated", node=nodes[0], annotations=IN_ONE_RACK, **gpu)
    scene.pod("group0", {GROUP_NAME: "group"}, node=nodes[1], annotations={GROUP_TOTAL: "1"}, **gpu)
    for n in range(2):
        scene.pod(
            f"gang{n}", {GROUP_NAME: "gang"}, node=nodes[n + 1], annotations={GROUP_TOTAL: "2"} | IN_ONE_RACK, **gpu
        )
    scene.running_on(nodes[2], "job", 2)
    scene.running_on(nodes[3], "ranks", 3, IN_ONE_RACK)
    before = scene.annotations()

    scene.refuse("add topology to accept_risks")
    assert set(outcomes(scene.succeed(accept_risks=["topology"])).values()) == {"imported"}
    scene.assert_free(6)
    assert warnings(scene.assert_settled()) == ""

    scene.succeed(state="absent")
    assert scene.stopped() == []
    assert scene.annotations() == before


def test_an_assigned_job_drifts_and_after_an_eviction_is_placed_like_any_other(scheduled):
    scene = scheduled
    nodes = scene.racks(RACK, HOST)
    job = scene.await_running(
        scene.gpu_job("ranks", 2, 4, annotations=IN_ONE_RACK, nodeSelector={RACK: "r1", scene.ns: "gpu"})
    )
    scene.succeed(kinds=["Job"], accept_risks=["topology"])
    pods = scene.api.items("Pod", scene.ns)
    assert {pod["metadata"]["annotations"]["kueue.x-k8s.io/workload"] for pod in pods} == {
        scene.workloads()["ranks"]["metadata"]["name"]
    }

    node = scene.api.get("Node", None, nodes[3])
    scene.api.patch(node, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status")
    assert scene.stopped() == []
    assert "unhealthyNodes" not in scene.workloads()["ranks"]["status"]
    scene.api.patch(node, {"status": node["status"]}, "status")

    scene.api.patch(node, {"metadata": {"labels": {HOST: "renamed"}}})
    assert "no longer true" in reasons(scene.run(dry_run=True))["ranks"]
    scene.api.patch(node, {"metadata": {"labels": node["metadata"]["labels"]}})

    scene.api.patch(scene.queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    wait_for(lambda: not scene.api.items("Pod", scene.ns), "the eviction")
    scene.api.patch(scene.queue, {"spec": {"stopPolicy": "None"}})
    wait_for(lambda: scene.api.items("Pod", scene.ns) and scene.when_ready(job), "the Job to run again")
    assert warnings(scene.assert_settled()) == ""


def test_gpus_are_charged_to_the_flavor_that_has_quota_for_them(scheduled):
    scene, ns = scheduled, scheduled.ns
    (node,) = scene.nodes("gpu", 1, 8)
    scene.api.create(make.flavor(f"{ns}-gpu", {ns: "gpu"}))
    scene.offer({ns: {GPU: "0"}, f"{ns}-gpu": {GPU: "8"}})
    scene.running_on(node, "job", 3)
    scene.act_as(new_token(scene.cluster, "first-rbac"))
    scene.succeed()
    scene.assert_free(5)


def test_flavors_fill_up_as_they_do_for_new_work(real_manager):
    real_manager.run()
    found = {}
    for queued in (True, False):
        scene = Placed(real_manager)
        tainted = make.flavor(f"{scene.ns}-tainted", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}])
        scene.api.create_all([tainted, make.flavor(f"{scene.ns}-second")])
        scene.offer({scene.ns + suffix: {"cpu": "2"} for suffix in ("-tainted", "", "-second")})
        for name in "abc":
            scene.job(name, {QUEUE: "main"} if queued else {})
        scene.succeed()
        admissions = (each["status"]["admission"] for each in scene.api.items("Workload", scene.ns))
        found[queued] = [each["podSetAssignments"][0]["flavors"]["cpu"].removeprefix(scene.ns) for each in admissions]
    assert found[False] == found[True] == ["", "", "-second"]


def test_devices_are_charged_as_kueue_charges_them(real_manager):
    newer = real_manager.cluster.kueue == "v1beta2"
    gates = {"VisibilityOnDemand": False} | ({} if newer else {"DynamicResourceAllocation": True})
    mappings = [{"name": "gpus", "deviceClassNames": ["gpu.example.com"]}]
    real_manager.run(featureGates=gates, resources={"deviceClassMappings": mappings})
    scene, backed = Placed(real_manager), "example.com/gpu"
    device_class = {"metadata": {"name": "gpu.example.com"}, "spec": {"extendedResourceName": backed}}
    scene.api.apply({"kind": "DeviceClass", **device_class}, "test")
    for name, count in (("one", 1), ("two", 2)):
        requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu.example.com", "count": count}}]
        spec = {"spec": {"devices": {"requests": requests}}}
        scene.api.create({"kind": "ResourceClaimTemplate", "metadata": make.metadata(scene.ns, name), "spec": spec})
    scene.offer({scene.ns: {"gpus": "10", backed: "10"}})

    def claims(template):
        return {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": template}]}

    scene.await_running(scene.gpu_job("job", 2, 0, **claims("two")))
    scene.pod("claims", requests={}, **claims("one"))
    scene.pod("extended", requests={backed: "3"})
    scene.succeed()
    scene.assert_free(2 if newer else 5, 0, **claims("one"))


def test_a_provisioning_check_asks_for_no_capacity_until_the_work_is_evicted(real_manager):
    real_manager.run(waitForPodsReady={"timeout": "30m"})
    scene = Placed(real_manager)
    retries = {"backoffLimitCount": 1, "backoffBaseSeconds": 60, "backoffMaxSeconds": 60}
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": scene.ns}
    for kind, spec in (
        ("ProvisioningRequestConfig", {"provisioningClassName": "queued.example.com", "retryStrategy": retries}),
        ("AdmissionCheck", {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters}),
    ):
        check = scene.api.create({"kind": kind, "metadata": {"name": scene.ns}, "spec": spec})
    wait_for(lambda: "Active" in conditions(scene.api.fresh(check)), "an active check")
    scene.offer({scene.ns: {"cpu": "9"}}, admissionChecksStrategy={"admissionChecks": [{"name": scene.ns}]})
    scene.job("job")
    pod = scene.pod("pod")
    scene.succeed()

    # Kueue writes the status anew when a pod is no longer ready, and looks at everything when it starts.
    scene.api.patch(pod, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status")
    wait_for(lambda: "PodsReady" not in conditions(scene.workloads()["pod"]), "Kueue to write the status")
    real_manager.restart()
    assert scene.stopped() == []
    assert [each["status"]["admissionChecks"][0]["state"] for each in scene.workloads().values()] == ["Ready"] * 2
    assert scene.api.items("ProvisioningRequest", scene.ns) == []

    scene.api.patch(scene.queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    wait_for(lambda: "admission" not in scene.workloads()["job"]["status"], "the eviction")
    scene.api.patch(scene.queue, {"spec": {"stopPolicy": "None"}})
    wait_for(lambda: scene.api.items("ProvisioningRequest", scene.ns), "Kueue to ask for capacity")
