"""Each edit that kueue_queues refuses does stop work, and its neighbour that it allows does not."""

import copy
import json

import pytest

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.processes import wait_for
from tests.support.kueue_scene import PREEMPTING, KueueScene
from tests.support.module_process import ModuleProcess
from tests.support.queue_manifests import (
    admission_check,
    cluster_queue,
    cohort,
    delete_declared,
    flavor,
    local_queue,
    manifest,
    priority_class,
    topology,
)
from tests.support.safety import QUEUE, conditions

pytestmark = pytest.mark.xdist_group("real-kueue")


class Edits(KueueScene):
    """A Job `victim` fills a ClusterQueue of 2 CPUs."""

    def __init__(self, kueue):
        super().__init__(kueue, quota={"cpu": "2"})

    def quota(self, cpus, suffix="", **spec):
        return cluster_queue(self.ns + suffix, cpus, self.ns, **spec)

    def declare(self, *objects, **args):
        args = {"kubeconfig": str(self.cluster.kubeconfig), "objects": objects, **args}
        return ModuleProcess("kueue_queues", args).result()

    def allow(self, *objects):
        result = self.declare(*objects)
        assert (result["failed"], result["changed"]) == (False, True), "\n".join(result["text"])
        assert self.stopped() == []
        assert not self.declare(*objects)["changed"]

    def force(self, risk, *objects):
        mark = self.cluster.audit_mark()
        result = self.declare(*objects)
        assert f"Job {self.ns}/victim" in result["msg"]
        assert f"add {risk} to accept_risks" in result["msg"]
        assert self.cluster.writes_since(mark) == []
        assert not self.declare(*objects, accept_risks=[risk])["failed"]

    def await_stop(self):
        wait_for(lambda: self.stopped_so_far() == ["victim"], "Kueue to stop the Job")

    def starts(self, name, **options):
        """Whether Kueue starts a new Job in the queue."""
        job = self.submit(name, {QUEUE: "main"}, **options)
        self.kueue.catch_up()
        return not self.api.fresh(job)["spec"]["suspend"]

    def workload_of(self, name):
        return next(w for w in self.api.items("Workload", self.ns) if w["metadata"]["name"].startswith(f"job-{name}"))


@pytest.fixture
def edits(real_manager):
    real_manager.run()
    scene = Edits(real_manager)
    scene.job("victim", {QUEUE: "main"}, requests={"cpu": "2"})
    return scene


def test_a_drain_stops_work_and_a_hold_or_a_quota_of_0_does_not(edits):
    edits.allow(edits.quota(0, stopPolicy="Hold"))
    edits.force("drain", local_queue("main", edits.ns, edits.ns, stopPolicy="HoldAndDrain"))
    edits.await_stop()


def test_raising_quota_lets_waiting_work_preempt(edits):
    edits.allow(edits.quota(2, preemption=PREEMPTING))
    edits.submit("rival", {QUEUE: "main", **edits.priority(9)}, requests={"cpu": "3"})
    assert edits.stopped() == []
    edits.force("preemption", edits.quota(4, preemption=PREEMPTING))
    edits.await_stop()


def test_a_hold_in_the_same_run_may_reach_kueue_too_late(edits):
    edits.submit("rival", {QUEUE: "main", **edits.priority(9)}, requests={"cpu": "2"})
    assert edits.stopped() == []
    edits.kueue.lag(LocalQueue=10)
    try:
        held = local_queue("main", edits.ns, edits.ns, stopPolicy="Hold")
        edits.force("preemption", held, edits.quota(2, preemption=PREEMPTING))
        edits.await_stop()
    finally:
        edits.kueue.lag()


def test_raising_a_priority_does_too(edits):
    if edits.cluster.kueue == "v1beta1":
        pytest.skip("this Kueue leaves the priority of a Workload as it was")
    edits.submit("rival", {QUEUE: "main", **edits.priority(0)})
    edits.allow(edits.quota(2, preemption=PREEMPTING))
    edits.force("preemption", priority_class(f"{edits.ns}-0", 9))
    edits.await_stop()


def test_quota_that_is_taken_away_is_reclaimed_by_the_next_work(edits):
    reclaims = {"cohortName": edits.ns, "preemption": {"reclaimWithinCohort": "Any"}}
    edits.allow(
        edits.quota(2, cohortName=edits.ns),
        edits.quota(1, "-b", **reclaims),
        local_queue("b", f"{edits.ns}-b", edits.ns),
    )
    edits.force("preemption", edits.quota(1, cohortName=edits.ns))
    assert edits.stopped() == []
    edits.submit("next", {QUEUE: "b"})
    edits.await_stop()


def test_a_new_check_can_evict_unless_it_is_for_another_flavor(edits):
    def checked(on_flavor):
        queue = edits.quota(
            2, admissionChecksStrategy={"admissionChecks": [{"name": edits.ns, "onFlavors": [on_flavor]}]}
        )
        flavors = queue["spec"]["resourceGroups"][0]["flavors"]
        flavors.append(flavors[0] | {"name": "ping"})
        return queue

    edits.allow(manifest("AdmissionCheck", edits.ns, {"controllerName": "example.com/check"}))
    edits.set_condition(edits.api.get("AdmissionCheck", None, edits.ns), "Active")
    edits.allow(checked("ping"))
    assert not edits.workload_of("victim")["status"].get("admissionChecks")

    edits.force("admission_checks", checked(edits.ns))
    (state,) = wait_for(lambda: edits.workload_of("victim")["status"].get("admissionChecks"), "the check to start")
    assert "Admitted" in conditions(edits.workload_of("victim"))
    edits.api.patch(
        edits.workload_of("victim"), {"status": {"admissionChecks": [state | {"state": "Retry"}]}}, "status"
    )
    edits.await_stop()


def test_a_cohort_is_not_pruned_while_work_runs_on_its_quota(edits):
    delete_declared(edits.api)
    queues = (
        edits.quota(0, cohortName=edits.ns),
        edits.quota(1, "-b", cohortName=edits.ns, preemption={"reclaimWithinCohort": "Any"}),
        local_queue("b", f"{edits.ns}-b", edits.ns),
    )
    lender = cohort(f"{edits.ns}-lender", edits.ns, 2, edits.ns)
    assert not edits.declare(*queues, lender, accept_risks=["preemption"])["failed"]
    assert not edits.declare(*queues, prune=True)["failed"]
    edits.job("next", {QUEUE: "b"})
    assert edits.stopped() == []
    assert edits.api.get("Cohort", None, f"{edits.ns}-lender")


def test_renaming_a_flavor_in_use_admits_its_quota_twice(edits):
    renamed = f"{edits.ns}-renamed"
    edits.force("overcommit", flavor(renamed), cluster_queue(edits.ns, 2, renamed))
    assert edits.starts("second", requests={"cpu": "2"})
    assert edits.stopped() == []


def test_moving_only_the_free_quota_to_a_new_flavor_admits_no_more_than_there_is(edits):
    renamed = f"{edits.ns}-renamed"
    edits.allow(edits.quota(3))
    groups = [make.resource_group({edits.ns: {"cpu": "0"}, renamed: {"cpu": "1"}})]
    edits.allow(flavor(renamed), edits.quota(0, resourceGroups=groups))
    assert [edits.starts(name, requests={"cpu": "1"}) for name in ("second", "third")] == [True, False]


STRANDING = {
    "no selector": lambda ns: [cluster_queue(ns, 4, ns, namespaceSelector=None)],
    "other namespaces": lambda ns: [cluster_queue(ns, 4, ns, namespaceSelector={"matchLabels": {"team": "other"}})],
    "another resource": lambda ns: [cluster_queue(ns, resourceGroups=[make.resource_group({ns: {"memory": "1Gi"}})])],
    "an inactive check": lambda ns: [
        admission_check(ns),
        cluster_queue(
            ns,
            resourceGroups=[make.resource_group({ns: {"cpu": "4"}, "ping": {"cpu": "0"}})],
            admissionChecksStrategy={"admissionChecks": [{"name": ns, "onFlavors": ["ping"]}]},
        ),
    ],
}


@pytest.mark.parametrize("case", STRANDING)
def test_an_edit_that_is_refused_as_stranding_does_keep_new_work_waiting(edits, case):
    edits.allow(edits.quota(4))
    assert edits.starts("before", requests={"cpu": "1"})
    edits.force("stranding", *STRANDING[case](edits.ns))
    assert not edits.starts("after", requests={"cpu": "1"})


def test_a_provisioning_check_can_be_made_and_named_in_one_run(edits):
    config = manifest("ProvisioningRequestConfig", edits.ns, {"provisioningClassName": "example.com"})
    check = admission_check(edits.ns, "kueue.x-k8s.io/provisioning-request", edits.ns)
    queue = edits.quota(
        4,
        resourceGroups=[make.resource_group({edits.ns: {"cpu": "4"}, "ping": {"cpu": "0"}})],
        admissionChecksStrategy={"admissionChecks": [{"name": edits.ns, "onFlavors": ["ping"]}]},
    )
    edits.allow(config, check, queue)
    edits.job("next", {QUEUE: "main"}, requests={"cpu": "1"})


def test_a_default_queue_blocks_the_edits_of_a_deployment(real_manager):
    real_manager.run_with_controllers()
    edits = Edits(real_manager)
    template = {"metadata": {"labels": {"app": "web"}}, "spec": make.pod_spec() | {"restartPolicy": "Always"}}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    web = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": make.metadata(edits.ns, "web"), "spec": spec}
    web = edits.api.create(web)
    wait_for(lambda: edits.api.fresh(web)["status"].get("readyReplicas"), "its pod")
    edits.api.patch(web, {"spec": {"replicas": 2}})

    default = local_queue("default", edits.ns, edits.ns)
    refused = edits.declare(default)
    assert f"That concerns Deployment {edits.ns}/web" in refused["msg"]
    assert not refused["changed"]
    assert not edits.declare(default, accept_risks=["default_queue"])["failed"]
    edits.await_active(edits.api.get("LocalQueue", edits.ns, "default"))
    with pytest.raises(RefusedError, match="immutable"):
        edits.api.patch(web, {"spec": {"replicas": 3}})


HOST, RACK = "kubernetes.io/hostname", "example.com/rack"
TAINT = {"key": "example.com/reserved", "effect": "NoSchedule"}


@pytest.fixture
def loose_rules(real_manager):
    """The CRDs let levels and tolerations change, as those of Kueue 0.20 do."""
    if real_manager.cluster.kueue == "v1beta1":
        pytest.skip("this Kueue expects levels and tolerations never to change")
    api = real_manager.cluster.api
    names = ("topologies.kueue.x-k8s.io", "resourceflavors.kueue.x-k8s.io")
    originals = [api.get("CustomResourceDefinition", None, name) for name in names]
    topologies, flavors = copy.deepcopy(originals)
    ends_in_host = " && ".join(f"{side}[{side}.size() - 1].nodeLabel == '{HOST}'" for side in ("oldSelf", "self"))
    for version in topologies["spec"]["versions"]:
        levels = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["levels"]
        levels["x-kubernetes-validations"] = [{"rule": f"({ends_in_host}) || self == oldSelf"}]
    for version in flavors["spec"]["versions"]:
        spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
        rules = spec["x-kubernetes-validations"]
        spec["x-kubernetes-validations"] = [each for each in rules if "tolerations" not in each["rule"]]

    def install(*crds):
        for crd in crds:
            api.patch(crd, {"spec": {"versions": crd["spec"]["versions"]}})

    def published():
        return json.dumps(api.request("GET", "/openapi/v3/apis/kueue.x-k8s.io/v1beta2"))

    install(topologies, flavors)
    wait_for(lambda: "oldSelf.size()" in published() and "oldSelf.tolerations" not in published(), "the new schemas")
    yield
    install(*originals)
    wait_for(lambda: "oldSelf.size()" not in published(), "the old schemas")


@pytest.mark.usefixtures("loose_rules")
def test_levels_and_tolerations_can_be_added_under_running_work_and_not_taken_from_it(real_manager):
    # With this gate on, Kueue gives up a tainted node only once the work's pods on it have ended.
    real_manager.run(featureGates={"TASReplaceNodeOnPodTermination": False, "VisibilityOnDemand": False})
    edits = Edits(real_manager)
    ns, name = edits.ns, f"{edits.ns}-tas"
    room = {"cpu": "8", "pods": "99"}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    node = edits.api.create(make.node(ns, {ns: "a", "zone": "z", RACK: "r", HOST: ns}) | {"status": status})
    edits.api.patch(node, {"spec": {"taints": [TAINT]}})

    def tolerating(*keys):
        tolerations = [{"key": key, "operator": "Exists"} for key in keys]
        return flavor(name, topologyName=ns, nodeLabels={ns: "a"}, tolerations=tolerations)

    try:
        edits.allow(topology(ns, RACK, HOST), tolerating(TAINT["key"]), cluster_queue(ns, 8, name))
        job = make.job(ns, "victim", {QUEUE: "main"}, requests={"cpu": "2"}) | {"status": None}
        job["spec"]["template"]["metadata"] = {"annotations": {"kueue.x-k8s.io/podset-required-topology": RACK}}
        edits.await_running(edits.api.create(job))

        edits.allow(topology(ns, "zone", RACK, HOST), tolerating(TAINT["key"], "example.com/more"))
        assert edits.starts("next", requests={"cpu": "1"})
        assert f"only while {HOST} is the last" in edits.declare(topology(ns, "zone", RACK))["msg"]

        edits.force("stranding", topology(ns, "zone", HOST))
        job["metadata"]["name"] = "again"
        again = edits.api.create(job)
        real_manager.catch_up()
        assert edits.api.fresh(again)["spec"]["suspend"]

        edits.force("drain", tolerating("example.com/more"))
        real_manager.catch_up()
        edits.api.patch(node, {"spec": {"taints": [TAINT, TAINT | {"key": "example.com/more"}]}})
        edits.await_stop()
    finally:
        edits.api.delete(node)
