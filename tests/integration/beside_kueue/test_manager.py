"""What the scenarios rely on in a manager. Beside the real one, these show that the stand-in does as Kueue does."""

import pytest

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.processes import wait_for
from sandbox.proxy import refusal
from tests.support.informer import TROUBLE
from tests.support.kueue_scene import PREEMPTING, KueueScene
from tests.support.moments import admitting
from tests.support.safety import QUEUE, conditions
from tests.support.scene import ROOMY


def condition(scene, obj, name):
    found = scene.api.fresh(obj).get("status", {}).get("conditions", [])
    return next((each for each in found if each["type"] == name), {})


def test_work_is_stopped_unless_its_workload_is_sound_or_finished(scene):
    api = scene.api
    fates = {
        "missing": api.delete,
        "evicted": lambda workload: scene.set_condition(workload, "Evicted"),
        "inactive": lambda workload: api.patch(workload, {"spec": {"active": False}}),
        "unadmitted": lambda workload: api.patch(workload, {"status": {"admission": None, "conditions": []}}, "status"),
        "deleting": lambda workload: api.delete(api.patch(workload, {"metadata": {"finalizers": ["example.com/a"]}})),
        "finished": lambda workload: scene.set_condition(workload, "Finished"),
        "sound": lambda workload: None,
    }
    for fate, job in {fate: scene.submit(f"{fate}-job") for fate in fates}.items():
        scene.pod(f"{fate}-pod")
        scene.await_running(job)
    different, ends = scene.pod("different-pod"), scene.pod("ends")
    scene.group("ring", ["1", "2"])
    scene.succeed()
    # Or the scheduler might admit a Workload again before its work is stopped.
    api.patch(scene.queue, {"spec": {"stopPolicy": "Hold"}})
    assert scene.stopped() == []

    workloads = scene.workloads()
    for fate, befall in fates.items():
        befall(workloads[f"{fate}-pod"])
        befall(workloads[f"{fate}-job"])
    api.patch(different, [{"op": "replace", "path": "/spec/containers/0/image", "value": "other"}])
    api.delete(workloads["ring-0"])
    scene.finish(ends)
    doomed = [f"{fate}-{kind}" for fate in fates.keys() - {"finished", "sound"} for kind in ("pod", "job")]
    assert scene.stopped() == sorted([*doomed, "different-pod", "ring-0", "ring-1"])
    assert "Finished" in conditions(api.fresh(workloads["ends"]))


@pytest.mark.parametrize("kind", ["LocalQueue", "ClusterQueue"])
def test_a_hold_admits_nothing_and_a_drain_stops_everything(scene, kind):
    queue = scene.queue if kind == "LocalQueue" else scene.cluster_queue
    scene.bystanders(1)
    held = scene.api.patch(queue, {"spec": {"stopPolicy": "Hold"}})
    wait_for(lambda: condition(scene, queue, "Active")["reason"] == "Stopped", "the hold to be confirmed")
    waiting = scene.submit("waiting", {QUEUE: "main"})
    assert scene.stopped() == []
    assert condition(scene, queue, "Active")["observedGeneration"] == held["metadata"]["generation"]
    assert scene.api.fresh(waiting)["spec"]["suspend"]
    wait_for(lambda: scene.api.fresh(queue)["status"].get("admittedWorkloads") == 1, "the count")
    scene.api.patch(queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    assert scene.stopped() == ["bystander0"]


def test_a_drain_of_the_cluster_queue_does_not_show_while_the_local_queue_is_held(scene):
    scene.bystanders(1)
    scene.api.patch(scene.queue, {"spec": {"stopPolicy": "Hold"}})
    scene.kueue.catch_up()
    scene.api.patch(scene.cluster_queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    assert scene.stopped() == []


def test_urgent_work_preempts_no_more_than_it_needs(kueue):
    scene = KueueScene(kueue, quota=ROOMY | {"cpu": "3"}, preemption=PREEMPTING)
    scene.bystanders(2)
    scene.job("important", {QUEUE: "main", **scene.priority(10)})
    scene.job("urgent", {QUEUE: "main", **scene.priority(1000)}, pods=2)
    assert scene.stopped() == ["bystander0", "bystander1"]


def test_lent_quota_is_reclaimed_unless_the_borrower_is_on_hold(kueue):
    borrower = KueueScene(kueue, quota=ROOMY | {"cpu": "0"})
    lender = borrower.lender("1")
    borrower.bystanders(1)
    borrower.api.patch(borrower.cluster_queue, {"spec": {"stopPolicy": "Hold"}})
    kueue.catch_up()
    borrower.submit("owner", {QUEUE: lender})
    assert borrower.stopped() == []
    borrower.api.patch(borrower.cluster_queue, {"spec": {"stopPolicy": "None"}})
    borrower.await_active(borrower.queue)
    borrower.submit("another", {QUEUE: lender})
    assert borrower.stopped() == ["bystander0"]


def test_the_queue_label_of_running_work_cannot_be_changed(scene):
    for obj, hook in ((scene.pod("pod"), "vpod.kb.io"), (scene.job("job"), "vjob.kb.io")):
        with pytest.raises(RefusedError, match=hook):
            scene.api.patch(obj, {"metadata": {"labels": {QUEUE: "main"}}})


def test_a_lag_delays_its_own_kind_alone(scene):
    def owners():
        workloads = scene.api.items("Workload", scene.ns)
        return [w["metadata"]["ownerReferences"][0]["kind"] for w in workloads if condition(scene, w, "QuotaReserved")]

    scene.kueue.lag(Pod=3600)
    scene.api.create(make.pod(scene.ns, "gated", {QUEUE: "nowhere"}, node=None, status=None))
    scene.submit("suspended", {QUEUE: "nowhere"})
    assert wait_for(owners, "a verdict on the Job") == ["Job"]
    scene.kueue.lag()
    wait_for(lambda: owners() == ["Job", "Pod"], "a verdict on the pod")
    assert not any("QuotaReserved" in conditions(w) for w in scene.api.items("Workload", scene.ns))


@pytest.mark.parametrize(("halt", "resume"), [("freeze", "thaw"), ("stop", "restart")])
def test_a_halted_manager_acts_when_it_is_back(scene, halt, resume):
    scene.bystanders(1)
    getattr(scene.kueue, halt)()
    scene.api.patch(scene.queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
    # At the timeout, the API server may refuse or hang up.
    with pytest.raises(TROUBLE, match=r"failed calling webhook|Timeout|Connection aborted"):
        scene.api.request("POST", scene.api.path("Pod", scene.ns) + "?timeout=1s", make.pod(scene.ns, "new"))
    assert scene.stopped_so_far() == []
    getattr(scene.kueue, resume)()
    assert scene.stopped() == ["bystander0"]


def test_an_admission_that_could_not_be_written_is_made_again(scene):
    refusals = [refusal(500)]
    with scene.kueue.intercepted(lambda call: refusals.pop() if refusals and admitting(call) else call.forward()):
        scene.job("late", {QUEUE: "main"})
    assert refusals == []


def test_a_waiting_pod_has_two_gates_and_keeps_its_priority_class(scene):
    priority = scene.priority(1)
    pod = scene.api.create(make.pod(scene.ns, "gated", {QUEUE: "nowhere", **priority}, node=None, status=None))
    gates = [gate["name"] for gate in pod["spec"]["schedulingGates"]]
    assert gates == ["kueue.x-k8s.io/admission", "kueue.x-k8s.io/topology"]
    with pytest.raises(RefusedError, match="priority-class"):
        scene.api.patch(pod, {"metadata": {"labels": dict.fromkeys(priority)}})
