"""The hand-over when things happen meanwhile: Kueue lags, work changes, runs collide or are stopped."""

import itertools
import json
import signal
from datetime import UTC, datetime

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from sandbox.proxy import refusal
from tests.support.kueue_stand_in import QueueController
from tests.support.moments import Once, admitting, creating
from tests.support.safety import HOLD, MANAGED, QUEUE, SafetyWatch, is_admitted
from tests.support.scene import outcomes, reasons, warnings


def test_the_safety_watch_sees_a_naive_import(scene):
    pod = scene.pod("a")
    watch = SafetyWatch(scene.api, scene.ns)
    scene.api.patch(pod, {"metadata": {"labels": {QUEUE: "main", MANAGED: "true"}}})
    assert watch.violations() == ["Pod a is labelled without an admitted Workload"]


def test_labels_wait_for_kueue_to_confirm_the_hold_and_see_the_workloads(scene):
    scene.pods(3)
    with QueueController(scene.api, scene.ns) as kueue:
        kueue.confirms = kueue.answers = False
        mark = scene.cluster.audit_mark()
        assert "Kueue to confirm the hold" in scene.run(wait_timeout=0.5)["msg"]
        assert not [write for write in scene.cluster.writes_since(mark) if "localqueues" not in write]
        kueue.confirms = True
        assert "Kueue to see the changes to Workloads" in scene.run(wait_timeout=2)["msg"]
        assert (scene.labelled(), scene.workloads(), scene.policies()) == ({}, {}, {"main": "None"})
        kueue.answers = True
        assert scene.succeed()["summary"]["imported"] == 3


def test_other_work_may_finish_while_we_wait_for_kueue(scene, run_through):
    scene.pod("old")
    scene.succeed()
    scene.pod("new")
    with QueueController(scene.api, scene.ns):
        finish = Once(admitting, lambda: scene.set_condition(scene.workloads()["old"], "Finished"), landed=True)
        assert outcomes(run_through(finish, wait_timeout=20))["new"] == "imported"


def test_queues_are_held_a_batch_at_a_time(scene):
    scene.api.create(make.local_queue(scene.ns, "other", scene.ns))
    for name in ("main", "other"):
        scene.pods(2, name, {QUEUE: name})
    watch = SafetyWatch(scene.api, scene.ns)
    scene.succeed(rules=[], constants={"kueue.plan.turns.TURN_OBJECTS": 3})
    queues = [event["object"] for event in watch.events() if event["object"]["kind"] == "LocalQueue"]
    steps = [step for step, _ in itertools.groupby((q["metadata"]["name"], q["spec"]["stopPolicy"]) for q in queues)]
    assert steps == [("main", "Hold"), ("main", "None"), ("other", "Hold"), ("other", "None")]


def test_the_admins_hold_stays(scene, proxy):
    scene.pods(2)
    scene.api.patch(scene.queue, {"spec": {"stopPolicy": "Hold"}})
    assert scene.signal_at(proxy, 2) is None
    scene.age_heartbeats()
    assert scene.succeed()["summary"]["imported"] == 2
    assert scene.policies() == {"main": "Hold"}


def test_without_hold_queues_no_queue_is_written(scene):
    scene.pod("a")
    mark = scene.cluster.audit_mark()
    assert scene.succeed(hold_queues=False)["summary"]["imported"] == 1
    assert not [write for write in scene.cluster.writes_since(mark) if "localqueues" in write]


@pytest.mark.parametrize("change", ["evict", "deactivate", "delete", "image", "finish", "recreate", "lift", "touch"])
def test_what_changes_before_the_label_is_noticed(scene, run_through, change):
    api, pod = scene.api, scene.pod("a")
    happenings = {
        "evict": (lambda: scene.set_condition(scene.workloads()["a"], "Evicted"), "failed", "is evicted"),
        "deactivate": (lambda: api.patch(scene.workloads()["a"], {"spec": {"active": False}}), "failed", "deactivated"),
        "delete": (lambda: api.delete(scene.workloads()["a"]), "failed", "is gone"),
        "image": (
            lambda: api.patch(pod, [{"op": "add", "path": "/spec/containers/0/image", "value": "b"}]),
            "failed",
            "changed",
        ),
        "finish": (lambda: scene.finish(pod), "skipped", "finished during the run"),
        "recreate": (lambda: (api.delete(pod), scene.pod("a")), "skipped", "deleted during the run"),
        "lift": (lambda: api.patch(scene.queue, {"spec": {"stopPolicy": "None"}}), "failed", "ended before"),
        "touch": (lambda: api.patch(pod, {"metadata": {"annotations": {"x": "y"}}}), "imported", ""),
    }
    action, outcome, words = happenings[change]
    with QueueController(api, scene.ns) as kueue:
        kueue.answers = False

        def act():
            action()
            kueue.answers = True

        result = run_through(Once(admitting, act, landed=True))
    assert (outcomes(result), result["failed"]) == ({"a": outcome}, outcome == "failed")
    assert words in reasons(result)["a"]
    assert list(scene.labelled()) == list(scene.workloads()) == (["a"] if outcome == "imported" else [])
    scene.assert_clean()


@pytest.mark.parametrize(("with_pod", "outcome"), [(False, "failed"), (True, "skipped")])
def test_a_workload_that_goes_before_its_admission_is_a_failure_unless_its_pod_went_too(
    scene, run_through, with_pod, outcome
):
    pod = scene.pod("a")

    def delete():
        for obj in (scene.workloads()["a"], *[pod] * with_pod):
            scene.api.delete(obj)

    assert outcomes(run_through(Once(creating, delete, landed=True))) == {"a": outcome}
    assert scene.labelled() == {}
    scene.assert_clean()


@pytest.mark.parametrize(
    ("happening", "words"), [("delete", "it is gone"), ("evict", "Workload is evicted"), ("finish", "")]
)
def test_verification_says_what_no_longer_runs(scene, proxy, happening, words):
    pod, _ = scene.pods(2)
    action = {
        "delete": lambda: scene.api.delete(pod),
        "evict": lambda: scene.set_condition(scene.workloads()["p0"], "Evicted"),
        "finish": lambda: (scene.finish(pod), scene.api.delete(pod)),
    }[happening]

    def on_release(call, _):
        if b'"remove"' in call.body and b"managedFields" not in call.body:
            action()

    with QueueController(scene.api, scene.ns):
        result = scene.run_with(proxy, on_release)
    assert outcomes(result) == {"p0": "failed" if words else "imported", "p1": "imported"}
    assert words in result.get("msg", "")
    assert result["failed"] == bool(words)


def test_drift_is_reported_and_left_alone(scene):
    _, changed = scene.pods(2)
    scene.succeed()
    scene.set_condition(scene.workloads()["p0"], "Evicted")
    scene.api.patch(changed, [{"op": "replace", "path": "/spec/containers/0/image", "value": "example.com/app:2"}])
    result = scene.assert_settled()
    assert reasons(result) == {
        "p0": "Drift: its Workload is evicted.",
        "p1": "Drift: its Workload no longer matches it.",
    }
    assert f"{scene.ns}/p0: Drift" in warnings(result)


def test_workloads_of_ended_work_are_swept_whatever_is_selected(scene):
    finished, deleted, terminating, _ = scene.pods(4)
    job = scene.api.create(make.training_job("TFJob", scene.ns, "tf", {"Worker": 1}))
    scene.succeed()
    theirs = scene.workload("theirs", finished)
    scene.finish(finished)
    scene.api.delete(deleted)
    scene.api.delete(terminating, grace_seconds=3600)
    scene.set_condition(job, "Succeeded")
    narrow = {"kinds": ["Job"], "label_selector": "nothing"}
    assert scene.assert_settled(dry_run=True, **narrow)["report"]["changes"] == 3
    assert scene.succeed(**narrow)["report"]["changes"] == 3
    assert scene.workloads().keys() == {"p2", "p3"}
    assert scene.api.fresh(theirs)
    scene.assert_settled()


def test_what_kueues_importer_left_half_done_is_completed(scene):
    marks = {QUEUE: "main", MANAGED: "true"}
    scene.pod("labelled", marks)
    pod = scene.pod("created", marks)
    theirs = scene.workload("pod-created", pod, spec=pod["spec"])
    assert outcomes(scene.succeed(rules=[])) == {"labelled": "imported", "created": "imported"}
    assert is_admitted(scene.api.fresh(theirs))
    assert scene.workloads().keys() == {"labelled"}
    assert scene.assert_settled(rules=[])["summary"]["unchanged"] == 2
    scene.refuse("labels from something other than this import", state="absent")


def test_a_label_is_not_sent_again_once_its_workload_is_gone(scene, run_through):
    scene.pod("a")
    refused = []

    def intercept(call):
        if call.is_write and "/pods/" in call.path and not refused:
            refused.append(scene.api.delete(scene.workloads()["a"]))
            return refusal(429, retry_after=1)
        return call.forward()

    assert outcomes(run_through(intercept)) == {"a": "failed"}
    assert scene.labelled() == {}


def test_a_killed_runs_workload_goes_under_its_own_queues_lock(scene, proxy):
    scene.api.create(make.local_queue(scene.ns, "another", scene.ns))
    scene.pod("a")
    assert scene.signal_at(proxy, 3) is None
    scene.api.patch(scene.queue, {"metadata": {"annotations": {HOLD: None}}, "spec": {"stopPolicy": "None"}})
    locked = []

    def on_write(call, _):
        if call.method == "DELETE":
            locked.append(scene.policies()["main"])

    options = {"rules": [{"toLocalQueue": "another"}], "constants": {"kueue.plan.turns.TURN_OBJECTS": 0}}
    assert outcomes(scene.run_with(proxy, on_write, **options)) == {"a": "imported"}
    assert (locked, scene.labelled()) == (["None*"], {"a": "another"})


def test_a_killed_runs_hold_is_released_though_pods_cannot_be_read(scene, proxy, run_through):
    scene.pod("a")
    assert scene.signal_at(proxy, 2) is None
    scene.age_heartbeats()
    result = run_through(lambda call: refusal(403) if "/pods?" in call.path else call.forward())
    assert "Could not list pods" in result["msg"]
    assert (scene.workloads(), scene.policies()) == ({}, {"main": "None"})


def test_new_add_labels_reach_what_is_already_imported(scene):
    pod = scene.pod("a")
    scene.succeed(add_labels={"wave": "1"})
    uid = scene.workloads()["a"]["metadata"]["uid"]
    assert scene.succeed(add_labels={"wave": "2"})["changed"]
    workload = scene.workloads()["a"]["metadata"]
    assert (workload["uid"], workload["labels"]["wave"], scene.api.fresh(pod)["metadata"]["labels"]["wave"]) == (
        uid,
        "2",
        "2",
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("nth_write", [1, 5, 45])
def test_a_signal_cleans_up_and_releases(scene, proxy, number, nth_write):
    scene.pods(20)
    watch = SafetyWatch(scene.api, scene.ns)
    result = scene.signal_at(proxy, nth_write, number, workers=2)
    assert "interrupted" in result["msg"]
    assert result["summary"]["imported"] == len(scene.labelled()) < 20
    scene.assert_clean()
    assert watch.violations() == []


@pytest.mark.parametrize(
    "next_run", [{"state": "recovered", "rules": None}, {"rules": []}, {"mapping_file": "/no/such"}]
)
def test_the_next_run_cleans_up_even_if_it_imports_nothing(scene, proxy, next_run):
    scene.pods(3)
    assert scene.signal_at(proxy, 4, workers=1) is None
    assert sorted(map(is_admitted, scene.workloads().values())) == [False, True]
    scene.age_heartbeats()
    assert "left on hold by a killed run" in warnings(scene.assert_settled(dry_run=True))
    watch = SafetyWatch(scene.api, scene.ns)
    result = scene.run(**next_run)
    assert (result["changed"], result["failed"]) == (True, "state" not in next_run)
    assert (scene.workloads(), scene.policies()) == ({}, {"main": "None"})
    assert watch.violations() == []


def test_a_run_waits_for_a_live_hold_and_takes_over_a_silent_one(scene):
    scene.pod("a")
    record = json.dumps({"format": 1, "run": "other", "previous": "None"})
    beat = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    held = {"metadata": {"annotations": {HOLD: record, f"{HOLD}-heartbeat": beat}}, "spec": {"stopPolicy": "Hold"}}
    scene.api.patch(scene.queue, held)
    mark = scene.cluster.audit_mark()
    process = scene.start()
    wait_for(lambda: any(event["verb"] == "watch" for event in scene.cluster.requests_since(mark)), "the run to wait")
    assert process.running
    assert scene.cluster.writes_since(mark) == []
    scene.age_heartbeats()
    assert process.result()["summary"]["imported"] == 1
    scene.assert_clean()


def test_a_waiting_run_keeps_its_heartbeat_fresh(scene):
    scene.pod("a")
    with QueueController(scene.api, scene.ns) as kueue:
        kueue.answers = False
        process = scene.start(constants={"kueue.apply.protocol.lease.HEARTBEAT_SECONDS": 0.2})
        beats = set()

        def beats_twice():
            beats.add(scene.api.fresh(scene.queue)["metadata"].get("annotations", {}).get(f"{HOLD}-heartbeat"))
            return len(beats - {None}) > 1

        wait_for(beats_twice, "a second heartbeat")
        kueue.answers = True
        assert not process.result()["failed"]


def test_runs_at_the_same_time_take_turns(scene):
    scene.api.create(make.local_queue(scene.ns, "other", scene.ns))
    for name in ("main", "other"):
        scene.pods(10, name, {QUEUE: name})
    watch = SafetyWatch(scene.api, scene.ns)
    results = [process.result() for process in [scene.start(rules=[]) for _ in range(3)]]
    assert [result.get("msg") for result in results] == [None] * 3
    assert len(scene.labelled()) == 20
    scene.assert_clean()
    assert watch.violations() == []


def test_a_mark_of_a_newer_release_is_not_guessed_at(scene):
    scene.pod("a")
    scene.api.patch(scene.queue, {"metadata": {"annotations": {HOLD: '{"format": 2}'}}})
    scene.refuse("written by a newer release")


def test_such_a_mark_in_another_namespace_is_no_obstacle(scene):
    api, elsewhere = scene.api, f"{scene.ns}-b"
    api.create(make.namespace(elsewhere))
    queue = api.create(make.local_queue(elsewhere, "main", elsewhere, stopPolicy="Hold"))
    beat = datetime.now(UTC).isoformat()
    api.patch(queue, {"metadata": {"annotations": {HOLD: '{"format": 2}', f"{HOLD}-heartbeat": beat}}})
    pod_sets = [{"name": "main", "count": 1, "template": {"spec": make.pod_spec()}}]
    spec = {"queueName": "main", "podSets": pod_sets}
    api.create({"kind": "Workload", "metadata": make.metadata(elsewhere, "waits"), "spec": spec})
    scene.pod("a")
    assert outcomes(scene.succeed()) == {"a": "imported"}
