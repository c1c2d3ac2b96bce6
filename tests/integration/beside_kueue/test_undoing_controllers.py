"""The undo of a queued Deployment or StatefulSet is true and final, whatever has happened to it since."""

from contextlib import contextmanager

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.controllers.statefulset import STATEFUL_SET
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.names import workload_name

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.processes import wait_for
from tests.support.controller_scene import ControllerScene
from tests.support.made_groups import RECORD, group_marks, record_of
from tests.support.moments import kill_points
from tests.support.operators import conditions
from tests.support.safety import IMPORTED, QUEUE, labels
from tests.support.scene import ROOMY, outcomes, warnings

ABSENT = {"state": "absent", "future_work": False}


@pytest.fixture
def scene(kueue):
    kueue.run_with_controllers()
    scene = ControllerScene(kueue)
    scene.defaults["future_work"] = True
    return scene


def set_image(scene, controller, image):
    scene.api.patch(controller, [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}])


def gated(scene):
    return [pod for pod in scene.api.items("Pod", scene.ns) if pod["spec"].get("schedulingGates")]


def roll_back(scene, controller):
    """Returns the image that it runs then."""
    for pod in scene.settled_pods(controller):
        scene.excuse(pod)
    scene.roll_back(controller)
    pods = [scene.note(pod) for pod in scene.settled_pods(controller)]
    return pods[0]["spec"]["containers"][0]["image"]


def assert_free(scene, controller):
    scene.settled_pods(controller)
    assert scene.stopped() == []
    wait_for(lambda: not scene.api.items("Workload", scene.ns), "the Workloads of the replaced pods to go")
    assert scene.kueues_marks() == []
    scene.assert_settled(**ABSENT)


def replace_from_git(scene, web):
    manifest = make.controller("Deployment", scene.ns, "web", {QUEUE: "main"}, replicas=2) | {"apiVersion": "apps/v1"}
    manifest["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/app:2"
    scene.api.request("PUT", scene.api.path("Deployment", scene.ns, "web"), manifest)


@pytest.mark.parametrize("drop_the_record", [roll_back, replace_from_git])
def test_a_deployment_is_taken_back_without_its_record_and_stays_so_at_a_rollback(scene, drop_the_record):
    web = scene.controller("Deployment", "web")
    scene.roll_to(web, "example.com/app:2")
    scene.succeed()
    drop_the_record(scene, web)
    assert RECORD not in scene.api.fresh(web)["metadata"].get("annotations", {})
    scene.roll_to(web, "example.com/app:3")
    assert outcomes(scene.assert_settled())["web"] == "unchanged"
    assert set(outcomes(scene.succeed(**ABSENT)).values()) == {"removed"}
    assert_free(scene, web)
    assert roll_back(scene, web) != "example.com/app:3"
    assert_free(scene, web)


def test_marks_that_an_older_undo_has_left_for_a_rollback_are_taken_out(scene):
    web = scene.controller("Deployment", "web")
    [old] = scene.api.items("ReplicaSet", scene.ns)
    scene.roll_to(web, "example.com/app:2")
    marks = {"labels": {QUEUE: "main"}, "annotations": {"kueue.x-k8s.io/pod-suspending-parent": "deployment"}}
    scene.api.patch(old, {"spec": {"template": {"metadata": marks}}})
    assert outcomes(scene.succeed(**ABSENT))["web"] == "removed"
    assert_free(scene, web)


def test_a_stalled_rollout_is_taken_back_and_goes_on(scene):
    scene.api.patch(
        scene.cluster_queue, {"spec": {"resourceGroups": [make.resource_group({scene.ns: ROOMY | {"cpu": "2"}})]}}
    )
    web = scene.controller("Deployment", "web")
    scene.succeed()
    old = scene.settled_pods(web)
    set_image(scene, web, "example.com/app:2")
    [waiting] = wait_for(lambda: len(scene.api.items("Workload", scene.ns)) == 3 and gated(scene), "the stall")
    assert scene.stopped() == []
    for pod in old:
        scene.excuse(pod)
    scene.note(waiting)
    scene.succeed(**ABSENT)
    assert_free(scene, web)
    assert len(scene.api.items("ReplicaSet", scene.ns)) == 2


def test_a_deployment_that_its_owner_has_paused_stays_paused(scene):
    web = scene.controller("Deployment", "web")
    scene.succeed()
    scene.api.patch(web, {"spec": {"paused": True}})
    scene.succeed(**ABSENT)
    assert scene.api.fresh(web)["spec"] == web["spec"] | {"paused": True}
    scene.api.patch(web, {"spec": {"paused": False}})
    assert_free(scene, web)


@contextmanager
def unguarded(scene):
    """Kueue's validating webhooks are not asked about the scene's namespace meanwhile."""
    configuration = scene.api.get("ValidatingWebhookConfiguration", None, "kueue-validating-webhook-configuration")
    elsewhere = [{"name": "elsewhere", "expression": f"!has(request.namespace) || request.namespace != '{scene.ns}'"}]
    scene.api.patch(
        configuration, {"webhooks": [hook | {"matchConditions": elsewhere} for hook in configuration["webhooks"]]}
    )
    try:
        yield
    finally:
        scene.api.patch(configuration, {"webhooks": configuration["webhooks"]})


def write_when_allowed(scene, obj, patch):
    def write():
        try:
            return scene.api.patch(obj, patch)
        except RefusedError as error:
            assert "immutable" in str(error)

    return wait_for(write, "the webhook to keep out")


def group_of_1_1(scene, *, queued=True):
    """A StatefulSet as that release left it. Unless it is `queued`, the run was killed after the pods."""
    if scene.cluster.kueue == "v1beta1":
        pytest.skip("Release 1.1.0 queued StatefulSets only beside a Kueue from 0.15.6 on")
    api, db = scene.api, scene.controller("StatefulSet", "db")
    pods, name = scene.settled_pods(db), workload_name(STATEFUL_SET, "db", db["metadata"]["uid"])
    api.patch(scene.queue, {"spec": {"stopPolicy": "Hold"}})
    scene.kueue.catch_up()
    metadata = make.metadata(
        scene.ns,
        name,
        {IMPORTED: "true"},
        annotations={"kueue.x-k8s.io/is-group-workload": "true"},
        ownerReferences=[make.owned_by(pod)[0] | {"controller": False} for pod in pods],
    )
    spec = {"queueName": "main", "podSets": [{"name": "main", "count": 2, "template": {"spec": pods[0]["spec"]}}]}
    workload = api.create({"kind": "Workload", "metadata": metadata, "spec": spec})
    assignment = {"name": "main", "count": 2, "flavors": {"cpu": scene.ns}, "resourceUsage": {"cpu": "2"}}
    admission = {"clusterQueue": scene.ns, "podSetAssignments": [assignment]}
    status = {"admission": admission} | conditions("QuotaReserved", "Admitted", "PodsReady")
    body = {key: workload[key] for key in ("apiVersion", "kind")} | {"metadata": {"name": name}, "status": status}
    path = f"{api.path('Workload', scene.ns, name)}/status?fieldManager=kueue-admission&force=true"
    api.request("PATCH", path, body, "application/apply-patch+yaml")
    scene.kueue.catch_up()
    with unguarded(scene):
        for pod in pods:
            write_when_allowed(scene, pod, {"metadata": group_marks(name, 2)})
        if queued:
            marks = {"labels": {QUEUE: "main"}, "annotations": record_of({QUEUE: "main"})}
            frozen = {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}}
            write_when_allowed(scene, db, {"metadata": marks, "spec": frozen})
            wait_for(lambda: not api.fresh(db)["status"].get("updatedReplicas"), "the new revision")
            revision = {"controller-revision-hash": api.fresh(db)["status"]["updateRevision"]}
            for pod in pods:
                api.patch(pod, {"metadata": {"labels": revision}})
            scene.settled_pods(db)
            api.patch(db, {"spec": {"updateStrategy": db["spec"]["updateStrategy"]}})
    api.patch(scene.queue, {"spec": {"stopPolicy": "None"}})
    scene.assert_undisturbed(db)
    return db


def test_a_group_of_1_1_is_named_by_each_run_until_it_is_undone_and_imported_again(scene):
    db = group_of_1_1(scene)
    for options in ({}, {"future_work": False}, {"state": "recovered"}):
        assert f"has queued the StatefulSet {scene.ns}/db" in warnings(scene.assert_settled(**options))
    scene.succeed(**ABSENT)
    assert_free(scene, db)
    assert scene.api.fresh(db)["spec"] == db["spec"]
    assert "has queued" not in warnings(scene.succeed())
    assert scene.labelled() == {"db-0": "main", "db-1": "main"}
    scene.assert_undisturbed(db)


@pytest.mark.parametrize("state", ["recovered", "present"])
def test_a_half_made_group_is_taken_back_by_any_run(scene, state):
    db = group_of_1_1(scene, queued=False)
    assert "half made into a group" in warnings(scene.succeed(state=state, dry_run=True))
    scene.succeed(state=state)
    scene.assert_undisturbed(db)
    assert sorted(scene.workloads()) == sorted(scene.labelled()) == ["db-0", "db-1"] * (state == "present")
    assert not any("pod-group-name" in str(labels(pod)) for pod in scene.settled_pods(db))
    scene.assert_settled(state=state)


@pytest.mark.timeout(900)
@pytest.mark.long
def test_a_kill_at_each_write_of_the_undo_of_a_group(kueue, proxy):
    kueue.run_with_controllers()
    for nth in kill_points(kueue):
        scene = ControllerScene(kueue)
        db = group_of_1_1(scene)
        survived = scene.signal_at(proxy, nth, **ABSENT)
        scene.age_heartbeats()
        scene.succeed(state="recovered")
        assert bool(scene.labelled()) == (QUEUE in labels(scene.api.fresh(db)))
        scene.succeed(**ABSENT)
        assert_free(scene, db)
        if survived:
            break
    assert nth > 12


@pytest.mark.parametrize("replicas", [0, 1, 3])
def test_a_group_that_was_scaled_is_taken_back_with_no_pod_left_gated(scene, replicas):
    if not scene.is_real:
        pytest.skip("The stand-in does not mark the later pods of a StatefulSet")
    db = group_of_1_1(scene)
    for pod in scene.settled_pods(db):
        scene.excuse(pod)
    scene.api.patch(db, {"spec": {"replicas": replicas}}, "scale")
    wait_for(
        lambda: gated(scene) if replicas == 3 else len(scene.api.items("Pod", scene.ns)) == replicas, "the scaling"
    )
    scene.kueue.catch_up()
    scene.succeed(**ABSENT)
    scene.api.patch(db, {"spec": {"replicas": 3}})
    assert_free(scene, db)


def test_a_stateful_set_that_was_taken_back_can_be_rolled_back(scene):
    if not scene.is_real:
        pytest.skip("The stand-in does not mark the later pods of a StatefulSet")
    db = group_of_1_1(scene)
    for image in ("example.com/app:2", "example.com/app:3"):
        scene.roll_to(db, image)
    scene.succeed(**ABSENT)
    assert_free(scene, db)
    assert roll_back(scene, db) == "example.com/app:2"
    assert_free(scene, db)


def test_the_jobs_of_a_cron_job_are_taken_back_and_the_one_that_waits_starts(scene):
    api = scene.api
    nightly = api.create(make.controller("CronJob", scene.ns, "nightly"))
    assert scene.succeed()["report"]["objects"][0]["stopped_by"] == ["pod_set_edit", "readiness_timeout"]

    def fire(name):
        job = make.job(scene.ns, name, {QUEUE: "main"}) | {"status": None}
        job["metadata"]["ownerReferences"] = make.owned_by(nightly)
        return api.create(job)

    running = fire("running")
    scene.await_running(running)
    api.patch(
        scene.cluster_queue, {"spec": {"resourceGroups": [make.resource_group({scene.ns: ROOMY | {"cpu": "0"}})]}}
    )
    scene.kueue.catch_up()
    waiting = fire("waiting")
    wait_for(lambda: len(api.items("Workload", scene.ns)) == 2, "its Workload")
    assert api.fresh(waiting)["spec"]["suspend"]

    scene.kueue.lag(Job=1)
    assert outcomes(scene.succeed(**ABSENT)) == dict.fromkeys(("nightly", "running", "waiting"), "removed")
    wait_for(lambda: scene.when_ready(waiting), "the Job to start")
    assert (scene.stopped(), api.items("Workload", scene.ns), api.items("Job", scene.ns, QUEUE)) == ([], [], [])
    scene.assert_settled(**ABSENT)
