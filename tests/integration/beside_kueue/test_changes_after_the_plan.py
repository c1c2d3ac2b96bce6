"""What the plan has checked must still hold when the labels go on."""

import os
import signal
import threading

import pytest

from sandbox.processes import wait_for
from sandbox.proxy import refusal
from tests.support.kueue_scene import PREEMPTING, KueueScene, complaints
from tests.support.kueue_stand_in import refuses_queue_label
from tests.support.moments import Once, admitting, creating, holding, labelling, unlabelling
from tests.support.safety import QUEUE
from tests.support.scene import ROOMY


@pytest.mark.parametrize(("moment", "preemption"), [(holding, {}), (admitting, PREEMPTING)], ids=["early", "late"])
def test_the_cluster_queue_begins_to_drain(kueue, proxy, token, moment, preemption):
    scene = KueueScene(kueue, preemption=preemption)
    scene.pods(12)
    scene.act_as(token)
    drain = Once(moment, lambda: scene.api.patch(scene.cluster_queue, {"spec": {"stopPolicy": "HoldAndDrain"}}))
    result = scene.run_through(proxy, drain)
    assert scene.stopped() == []
    assert result["failed"]
    assert f"ClusterQueue {scene.ns}" in complaints(result)
    assert (scene.labelled(), scene.stop_policies()) == ({}, ["None", "HoldAndDrain"])


@pytest.mark.parametrize("signalled", [False, True])
def test_it_begins_to_drain_at_the_first_label_and_kueue_has_yet_to_see_that(scene, proxy, signalled):
    scene.pods(6)
    labelled = []

    def on_write(call, process):
        if labelling(call):
            labelled.append(call)
            if len(labelled) == 1:
                scene.kueue.lag(ClusterQueue=8)
                scene.api.patch(scene.cluster_queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
            if signalled and len(labelled) == 3:
                os.kill(process.pid, signal.SIGTERM)

    result = scene.run_with(proxy, on_write, workers=1)
    assert scene.stopped() == []
    assert "HoldAndDrain" in complaints(result)
    assert (scene.labelled(), result["summary"]["imported"]) == ({}, 0)


def test_the_queue_stays_on_hold_if_the_labels_cannot_be_taken_off_again(scene, proxy):
    scene.pods(1)

    def drain():
        scene.kueue.lag(ClusterQueue=3600)
        scene.api.patch(scene.cluster_queue, {"spec": {"stopPolicy": "HoldAndDrain"}})

    refusing = Once(labelling, drain, then=lambda call: refusal(403) if unlabelling(call) else call.forward())
    assert "stay on hold" in complaints(scene.run_through(proxy, refusing))
    assert scene.policies() == {"main": "Hold*"}


def test_one_pod_that_keeps_its_labels_does_not_keep_the_others_in_danger(scene, proxy):
    scene.pods(6)

    def intercept(call):
        if labelling(call) and "/pods/p5" in call.path:
            scene.kueue.lag(ClusterQueue=3600)
            scene.api.patch(scene.cluster_queue, {"spec": {"stopPolicy": "HoldAndDrain"}})
        return refusal(403) if unlabelling(call) and "/pods/p0" in call.path else call.forward()

    assert "stay on hold" in complaints(scene.run_through(proxy, intercept, workers=1))
    assert (scene.labelled(), scene.policies()) == ({"p0": "main"}, {"main": "Hold*"})


@pytest.mark.parametrize("late", [0, 20])
def test_an_urgent_job_joins_the_held_queue(kueue, proxy, token, late):
    scene = KueueScene(kueue, quota=ROOMY | {"cpu": "10"}, preemption=PREEMPTING)
    scene.pods(10)
    scene.act_as(token)
    urgent = {QUEUE: "main", **scene.priority(1000)}

    def join():
        kueue.lag(Job=late)
        scene.submit("urgent", urgent, requests={"cpu": "8"})
        wait_for(lambda: late or "urgent" in str(scene.api.items("Workload", scene.ns)), "its Workload")

    result = scene.run_through(proxy, Once(creating, join))
    kueue.lag(Job=0)
    assert scene.stopped() == []
    assert result["failed"]
    assert "urgent" in complaints(result)
    scene.assert_nothing_left()


def test_someone_lifts_the_hold_while_our_workloads_are_pending(kueue, proxy):
    scene = KueueScene(kueue, quota=ROOMY | {"cpu": "6"}, preemption=PREEMPTING)
    scene.bystanders(6)
    scene.pods(10, labels=scene.priority(1000))

    def lift():
        scene.api.patch(scene.queue, {"spec": {"stopPolicy": "None"}})
        scene.kueue.catch_up()

    result = scene.run_through(proxy, Once(admitting, lift), workers=2)
    assert scene.stopped() == []
    assert "lifted the hold" in complaints(result)
    scene.assert_nothing_left()


def test_a_lifted_hold_lets_only_one_workload_reclaim_and_its_victim_is_named(kueue, proxy):
    scene = KueueScene(kueue, quota=ROOMY | {"cpu": "0"})
    lender = scene.lender("4")
    scene.bystanders(4)
    scene.pods(4)

    def lift():
        scene.api.patch(scene.api.get("LocalQueue", scene.ns, lender), {"spec": {"stopPolicy": "None"}})
        wait_for(scene.stopped_so_far, "Kueue to preempt")

    result = scene.run_through(proxy, Once(admitting, lift), workers=4, rules=[{"toLocalQueue": lender}])
    (victim,) = scene.stopped()
    assert victim.startswith("bystander")
    assert result["failed"]
    assert victim in complaints(result)


def test_the_sample_ends_just_before_it_is_tried_and_so_needs_no_exemption(scene, proxy):
    sample, *_ = scene.pods(3)
    scene.succeed()
    scene.excuse(sample)
    ending = Once(lambda call: "/pods/p0" in call.path and "dryRun" in call.path, lambda: scene.finish(sample))
    assert not scene.run_through(proxy, ending, state="absent")["failed"]
    assert (ending.happened, scene.stopped(), scene.labelled()) == (True, [], {})


@pytest.fixture
def unguarded(scene):
    """Kueue's webhook leaves the namespace alone. Otherwise it refuses a late write once the exemption is gone."""
    hooks = scene.api.get("ValidatingWebhookConfiguration", None, "kueue-validating-webhook-configuration")
    path = f"/webhooks/{[hook['name'] for hook in hooks['webhooks']].index('vpod.kb.io')}/namespaceSelector"
    elsewhere = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [scene.ns]}
    scene.api.patch(hooks, [{"op": "add", "path": path, "value": {"matchExpressions": [elsewhere]}}])
    yield
    scene.api.patch(hooks, [{"op": "add", "path": path, "value": {}}])


@pytest.mark.usefixtures("unguarded")
@pytest.mark.parametrize(("ending", "workers"), [("killed", 1), ("timed out", 8)])
def test_label_writes_land_after_the_next_run_has_cleaned_up(scene, proxy, ending, workers):
    pods = scene.pods(20)
    wait_for(lambda: not refuses_queue_label(scene.api, pods[0]), "the webhook to let go")
    started, held, landed, go_on = [], [], [], threading.Event()

    def hold_up(call):
        if not labelling(call):
            return call.forward()
        held.append(call)
        if ending == "killed" and call is held[0]:
            os.kill(started[0].pid, signal.SIGKILL)
        go_on.wait()
        landed.append(reply := call.forward())
        return reply

    proxy.intercept = hold_up
    started.append(scene.start(kubeconfig=str(proxy.kubeconfig), request_timeout=3, retries=0, workers=workers))
    try:
        started[0].result()
        scene.age_heartbeats()
        scene.succeed(state="recovered")
    finally:
        go_on.set()
    wait_for(lambda: held and len(landed) == len(held), "the late writes")
    assert scene.stopped() == []
    scene.succeed()
    assert (scene.stopped(), len(scene.labelled())) == ([], 20)
    scene.assert_clean()
