"""The later work of Deployments and CronJobs is queued, and no pod is replaced on the way."""

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support import mutators
from tests.support.controller_scene import ControllerScene
from tests.support.kueue_scene import PREEMPTING
from tests.support.moments import kill_points
from tests.support.safety import QUEUE, is_admitted, labels
from tests.support.scene import ROOMY, outcomes, reasons, warnings

RECORD = "scheduling.batchops.io/future-work"


@pytest.fixture
def scene(kueue):
    kueue.run_with_controllers()
    scene = ControllerScene(kueue)
    scene.defaults["future_work"] = True
    return scene


def test_the_label_by_hand_does_restart_every_pod(scene):
    web = scene.controller("Deployment", "web")
    for pod in scene.settled_pods(web):
        scene.api.patch(pod, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status")
    wait_for(lambda: not scene.api.fresh(web)["status"].get("readyReplicas"), "the webhook to allow it")
    scene.api.patch(web, {"metadata": {"labels": {QUEUE: "main"}}})
    wait_for(lambda: len(scene.stopped_so_far()) == 2, "the rollout")


def test_each_kind_is_queued_for_good_and_taken_back(scene):
    api = scene.api
    web, db = scene.controller("Deployment", "web"), scene.controller("StatefulSet", "db")
    nightly = api.create(make.controller("CronJob", scene.ns, "nightly"))
    assert warnings(scene.succeed(dry_run=True, future_work=False)).count("2 cpu will leak") == 2
    scene.refuse("vdeployment.kb.io refuses", webhook_exemption=False)
    plan, result = scene.assert_settled(dry_run=True), scene.succeed()
    assert outcomes(plan) == outcomes(result)
    assert {name for name, outcome in outcomes(result).items() if outcome != "imported"} == {"db"}
    assert f"{QUEUE}: main" in "\n".join(plan["text"])
    scene.assert_undisturbed(web, db)
    assert api.fresh(nightly)["spec"]["jobTemplate"]["metadata"]["labels"] == {QUEUE: "main"}
    assert api.fresh(db) == db
    assert set((outcomes(scene.assert_settled()) | {"db": "unchanged"}).values()) == {"unchanged"}

    # Anyone's next write goes through the webhook again.
    for each in (web, db):
        api.patch(each, {"metadata": {"labels": {"edited": "later"}}})
    scene.assert_undisturbed(web, db)
    assert labels(scene.replace_a_pod(web))[QUEUE] == "main"
    assert "Deployment" not in warnings(scene.succeed(future_work=False))

    scene.succeed(state="absent", future_work=False)
    scene.assert_undisturbed(web, db)
    for before in (web, db):
        now = api.fresh(before)
        assert (now["spec"], labels(now)) == (before["spec"], {"edited": "later"})
        assert RECORD not in now["metadata"].get("annotations", {})
        assert QUEUE not in labels(scene.replace_a_pod(before))
    assert not api.fresh(nightly)["spec"]["jobTemplate"]["metadata"].get("labels")
    assert scene.kueues_marks() == []
    scene.assert_nothing_left()
    scene.assert_settled(state="absent")


def test_each_kind_is_queued_and_taken_back_where_a_webhook_could_alter_its_pods(scene):
    controllers = [scene.controller("Deployment", "web")]
    with mutators.mutating_webhook(scene, "Pod", mutators.note_the_team):
        for state, outcome in (("present", "imported"), ("absent", "removed")):
            assert set(outcomes(scene.succeed(state=state)).values()) == {outcome}
            scene.assert_undisturbed(*controllers)
    scene.assert_nothing_left()


@pytest.mark.timeout(900)
def test_a_kill_after_each_write_to_a_controller_or_what_it_goes_by(scene, proxy):
    controllers = [scene.controller("Deployment", "web")]

    def is_ours(call):
        return "/apis/apps/" in call.path

    for nth in kill_points(scene.kueue):
        survived = []
        for state in ("present", "absent"):
            survived.append(scene.signal_at(proxy, nth, counts=is_ours, state=state))
            scene.age_heartbeats()
            scene.succeed(state=state)
            scene.assert_undisturbed(*controllers)
            for before in controllers:
                now = scene.api.fresh(before)
                assert (QUEUE in labels(now)) == (state == "present")
                assert {**now["spec"], "template": None} == {**before["spec"], "template": None}
        if all(survived):
            break
    assert nth >= 4


def test_an_edit_while_it_is_frozen_is_not_rolled_out_by_us(scene, proxy):
    web = scene.controller("Deployment", "web")

    def edit(call, _):
        if b'"paused":true' in call.body.replace(b" ", b""):
            scene.api.patch(web, [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "b"}])

    assert "was edited while it was frozen" in reasons(scene.run_with(proxy, edit))["web"]
    assert "was edited while it was frozen" in scene.run(state="recovered")["msg"]
    assert scene.stopped() == []
    scene.api.patch(web, {"spec": {"paused": False}})
    scene.succeed(state="recovered")
    assert '"frozen":null' in scene.api.fresh(web)["metadata"]["annotations"][RECORD]


def test_a_webhook_that_changes_the_template_is_found_before_the_write(scene):
    web = scene.controller("Deployment", "web")

    def stamp(new, _):
        new["spec"]["template"]["metadata"]["labels"]["stamped"] = "yes"

    with mutators.mutating_webhook(scene, "Deployment", stamp):
        assert "changes its pod template" in reasons(scene.run())["web"]
    scene.assert_undisturbed(web)
    assert scene.api.fresh(web)["spec"] == web["spec"]


def test_a_new_pod_does_not_preempt_the_imported_ones_of_its_controller(scene):
    full = [make.resource_group({scene.ns: ROOMY | {"cpu": "4"}})]
    scene.api.patch(scene.cluster_queue, {"spec": {"preemption": PREEMPTING, "resourceGroups": full}})
    high = scene.priority(1000)
    web, _ = (scene.controller("Deployment", name, labels=high) for name in ("web", "api"))
    scene.succeed()
    assert [each["spec"]["priority"] for each in scene.api.items("Workload", scene.ns)] == [1000] * 4
    if scene.is_real:
        scene.api.patch(web, {"spec": {"replicas": 3}})

        def verdicts():
            statuses = (workload.get("status", {}) for workload in scene.api.items("Workload", scene.ns))
            conditions = (each for status in statuses for each in status.get("conditions", ()))
            return sorted(each["status"] for each in conditions if each["type"] == "QuotaReserved")

        wait_for(lambda: verdicts() == ["False", *["True"] * 4], "the new pod to wait")
    assert scene.stopped() == []


def test_a_deployment_that_was_rolled_back_is_thawed_on_the_way_out_and_in(scene):
    web = scene.controller("Deployment", "web")
    first = web["spec"]["template"]["spec"]["containers"][0]["image"]
    scene.roll_to(web, "example.com/app:2")
    scene.succeed()
    # Each time, an old and empty ReplicaSet has the template that the run is about to give the Deployment.
    for image, state in ((first, "absent"), ("example.com/app:2", "present")):
        scene.roll_to(web, image)
        scene.succeed(state=state, wait_timeout=20)
        now = scene.api.fresh(web)
        assert (now["spec"].get("paused"), QUEUE in labels(now)) == (None, state == "present")
        scene.settled_pods(web)
        assert scene.stopped() == []
        assert len(scene.api.items("ReplicaSet", scene.ns)) == 3
        scene.assert_settled(state=state)


def test_a_stateful_set_can_be_scaled_after_its_import(scene):
    db = scene.controller("StatefulSet", "db")
    assert outcomes(scene.succeed()) == {"db": "skipped", "db-0": "imported", "db-1": "imported"}
    scene.api.patch(db, {"spec": {"replicas": 3}}, "scale")
    scene.assert_undisturbed(db)
    assert outcomes(scene.succeed())["db-2"] == "imported"
    scene.assert_undisturbed(db)


def after_the_freeze(action):
    """For `run_with`."""

    def on_write(call, _):
        if b'"paused":true' in call.body.replace(b" ", b""):
            action()

    return on_write


def test_a_rollout_that_someone_sets_off_during_the_freeze_fails_the_run(scene, proxy):
    web = scene.controller("Deployment", "web")

    def unpause():
        scene.api.patch(web, {"spec": {"paused": False}})
        wait_for(lambda: len(scene.api.items("ReplicaSet", scene.ns)) == 2, "the rollout")

    result = scene.run_with(proxy, after_the_freeze(unpause))
    assert result["failed"]
    assert "while it was frozen" in reasons(result)["web"]


def test_a_pod_that_is_made_during_the_freeze_is_named_and_then_imported(scene, proxy):
    web = scene.controller("Deployment", "web")

    def scale():
        scene.api.patch(web, {"spec": {"replicas": 3}}, "scale")
        wait_for(lambda: scene.api.fresh(web)["status"].get("readyReplicas") == 3, "the new pod")

    assert "which is outside the queue" in reasons(scene.run_with(proxy, after_the_freeze(scale)))["web"]
    scene.succeed(future_work=False, created_before="2020-01-01")
    assert [is_admitted(each) for each in scene.workloads().values()] == [True] * 3
    scene.assert_undisturbed(web)


def test_any_run_tells_of_a_deployment_that_a_killed_run_has_left_paused(scene, proxy):
    web = scene.controller("Deployment", "web")
    assert scene.signal_at(proxy, 1, counts=lambda call: "/deployments/" in call.path) is None
    assert f"frozen Deployment {scene.ns}/web" in warnings(scene.succeed(future_work=False, dry_run=True))
    scene.succeed(future_work=False)
    assert "paused" not in scene.api.fresh(web)["spec"]
    scene.assert_undisturbed(web)


def test_a_move_takes_a_queued_deployment_along(scene):
    web = scene.controller("Deployment", "web")
    scene.succeed()
    scene.replace_a_pod(web)
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", scene.ns)))
    move = {"move": True, "rules": [{"toLocalQueue": "other"}]}
    assert list(outcomes(scene.succeed(**move)).values()) == ["moved"] * 3
    scene.assert_undisturbed(web)
    assert labels(scene.replace_a_pod(web))[QUEUE] == "other"
    assert set(scene.labelled().values()) == {"other"}
    scene.assert_settled(**move)
    scene.succeed(state="absent")
    scene.assert_undisturbed(web)
    wait_for(lambda: scene.kueues_marks() == [], "the Workloads of the replaced pods to go")
