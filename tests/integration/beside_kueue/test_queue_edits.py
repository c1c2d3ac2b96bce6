"""Each edit that kueue_queues refuses does stop work, and its neighbour that it allows does not."""

import pytest

from sandbox.processes import wait_for
from tests.support.kueue_scene import PREEMPTING, KueueScene
from tests.support.module_process import ModuleProcess
from tests.support.queue_manifests import cluster_queue, cohort, delete_declared, local_queue, manifest, priority_class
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
        assert (result["failed"], result["changed"]) == (False, True), result["text"]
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
    def checked(flavor):
        queue = edits.quota(2, admissionChecksStrategy={"admissionChecks": [{"name": edits.ns, "onFlavors": [flavor]}]})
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
