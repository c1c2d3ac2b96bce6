"""The later work of Deployments, StatefulSets and CronJobs is queued, and no pod is replaced on the way."""

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support import mutators
from tests.support.kueue_scene import PREEMPTING, KueueScene
from tests.support.moments import kill_points
from tests.support.safety import QUEUE, is_admitted, labels
from tests.support.scene import GROUP_NAME, ROOMY, outcomes, reasons, warnings
from tests.support.stand_in.manager import StandInManager

RECORD = "scheduling.batchops.io/future-work"


class ControllerScene(KueueScene):
    @property
    def is_real(self):
        return not isinstance(self.kueue, StandInManager)

    def require_stateful_sets(self):
        if self.cluster.kueue == "v1beta1":
            pytest.skip("StatefulSets are queued only beside a Kueue from 0.15.6 on")

    def controller(self, kind, name, **spec):
        if kind == "StatefulSet":
            self.require_stateful_sets()
        created = self.api.create(make.controller(kind, self.ns, name, replicas=2, **spec))
        for pod in self.settled_pods(created):
            self.note(pod)
        return self.api.fresh(created)

    def settled_pods(self, controller):
        """Once Kubernetes has acted on the present spec, and every pod is new enough and ready."""

        def settled():
            obj = self.api.fresh(controller)
            status, wanted = obj["status"], obj["spec"]["replicas"]
            counts = [status.get(field) for field in ("replicas", "updatedReplicas", "readyReplicas")]
            pods = self.api.items("Pod", self.ns, f"app={obj['metadata']['name']}")
            seen = status.get("observedGeneration") == obj["metadata"]["generation"]
            return seen and [*counts, len(pods)] == [wanted] * 4 and pods

        return wait_for(settled, f"the pods of {controller['metadata']['name']}")

    def replace_a_pod(self, controller):
        before = self.settled_pods(controller)
        self.excuse(before[0])
        self.api.delete(before[0])
        known = {pod["metadata"]["uid"] for pod in before}

        def newcomer():
            return next((pod for pod in self.settled_pods(controller) if pod["metadata"]["uid"] not in known), None)

        return self.note(wait_for(newcomer, "a new pod"))

    def roll_to(self, controller, image):
        for pod in self.settled_pods(controller):
            self.excuse(pod)
        self.api.patch(
            controller, [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}]
        )
        for pod in self.settled_pods(controller):
            self.note(pod)

    def assert_undisturbed(self, *controllers):
        for controller in controllers:
            self.settled_pods(controller)
        assert self.stopped() == []
        assert len(self.api.items("ReplicaSet", self.ns)) == sum(each["kind"] == "Deployment" for each in controllers)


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
    api, real = scene.api, scene.is_real
    web, db = scene.controller("Deployment", "web"), scene.controller("StatefulSet", "db")
    nightly = api.create(make.controller("CronJob", scene.ns, "nightly"))
    assert "4 cpu will leak" in warnings(scene.succeed(dry_run=True, future_work=False))
    scene.refuse("vdeployment.kb.io refuses", webhook_exemption=False)
    plan, result = scene.assert_settled(dry_run=True), scene.succeed()
    assert outcomes(plan) == outcomes(result)
    assert set(outcomes(result).values()) == {"imported"}
    assert f"{QUEUE}: main" in "\n".join(plan["text"])
    scene.assert_undisturbed(web, db)
    assert api.fresh(nightly)["spec"]["jobTemplate"]["metadata"]["labels"] == {QUEUE: "main"}
    assert api.fresh(db)["spec"]["updateStrategy"] == db["spec"]["updateStrategy"]
    assert set(outcomes(scene.assert_settled()).values()) == {"unchanged"}

    # Anyone's next write goes through the webhook again.
    for each in (web, db):
        api.patch(each, {"metadata": {"labels": {"edited": "later"}}})
    scene.assert_undisturbed(web, db)
    for each in (web, db) if real else (web,):
        assert labels(scene.replace_a_pod(each))[QUEUE] == "main"
    groups = [w for w in api.items("Workload", scene.ns) if w["metadata"]["name"].startswith("statefulset-db-")]
    assert [is_admitted(each) for each in groups] == [True]
    assert "leak" not in warnings(scene.succeed(future_work=False))

    scene.succeed(state="absent", future_work=False)
    scene.assert_undisturbed(web, db)
    for before in (web, db):
        now = api.fresh(before)
        assert (now["spec"], labels(now)) == (before["spec"], {"edited": "later"})
        assert RECORD not in now["metadata"].get("annotations", {})
        assert QUEUE not in labels(scene.replace_a_pod(before))
    assert not api.fresh(nightly)["spec"]["jobTemplate"]["metadata"].get("labels")
    assert [name for name in scene.labelled() if name.startswith("db")] == []
    scene.assert_nothing_left()
    scene.assert_settled(state="absent")


def test_each_kind_is_queued_and_taken_back_where_a_webhook_could_alter_its_pods(scene):
    controllers = scene.controller("Deployment", "web"), scene.controller("StatefulSet", "db")
    with mutators.mutating_webhook(scene, "Pod", mutators.note_the_team):
        for state, outcome in (("present", "imported"), ("absent", "removed")):
            assert set(outcomes(scene.succeed(state=state)).values()) == {outcome}
            scene.assert_undisturbed(*controllers)
    scene.assert_nothing_left()


@pytest.mark.timeout(900)
def test_a_kill_after_each_write_to_a_controller_or_what_it_goes_by(scene, proxy):
    controllers = scene.controller("Deployment", "web"), scene.controller("StatefulSet", "db")

    def is_ours(call):
        return "/apis/apps/" in call.path or b"controller-revision-hash" in call.body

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
    assert nth >= 8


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


def test_an_undo_that_leaves_the_group_leaves_its_stateful_set_queued(scene):
    db = scene.controller("StatefulSet", "db", labels={"on": "controller"})
    scene.succeed()
    scene.assert_settled(state="absent", kinds=["Job"])
    scene.refuse("would stay Kueue's as a group", state="absent", label_selector="on=controller")
    assert labels(scene.api.fresh(db))[QUEUE] == "main"
    if scene.is_real:
        assert labels(scene.replace_a_pod(db))[QUEUE] == "main"
    scene.assert_undisturbed(db)


def test_a_stateful_set_whose_workload_is_kueues_is_taken_back_only_without_pods(scene):
    if not scene.is_real:
        pytest.skip("the stand-in makes no Workload for a StatefulSet")
    scene.require_stateful_sets()
    db = scene.api.create(make.controller("StatefulSet", scene.ns, "db", replicas=0))
    wait_for(lambda: scene.api.fresh(db)["status"].get("observedGeneration"), "Kubernetes to see it")
    scene.succeed()
    scene.api.patch(db, {"spec": {"replicas": 2}})
    pods = [scene.note(pod) for pod in scene.settled_pods(db)]
    scene.refuse("would stay Kueue's as a group", state="absent")
    pods.append(scene.replace_a_pod(db))
    scene.assert_undisturbed(db)

    for pod in pods:
        scene.excuse(pod)
    scene.api.patch(db, {"spec": {"replicas": 0}})
    wait_for(lambda: not (scene.api.items("Pod", scene.ns) or scene.api.fresh(db)["status"]["replicas"]), "no pods")
    assert outcomes(scene.succeed(state="absent")) == {"db": "removed"}
    scene.api.patch(db, {"spec": {"replicas": 2}})
    assert [QUEUE in labels(pod) for pod in scene.settled_pods(db)] == [False, False]


def test_a_new_pod_does_not_preempt_the_imported_ones_of_its_controller(scene):
    full = [make.resource_group({scene.ns: ROOMY | {"cpu": "4"}})]
    scene.api.patch(scene.cluster_queue, {"spec": {"preemption": PREEMPTING, "resourceGroups": full}})
    high = scene.priority(1000)
    web, db = scene.controller("Deployment", "web", labels=high), scene.controller("StatefulSet", "db", labels=high)
    scene.succeed()
    assert [each["spec"]["priority"] for each in scene.api.items("Workload", scene.ns)] == [1000] * 3
    if scene.is_real:
        scene.replace_a_pod(db)
        scene.api.patch(web, {"spec": {"replicas": 3}})

        def verdicts():
            statuses = (workload.get("status", {}) for workload in scene.api.items("Workload", scene.ns))
            conditions = (each for status in statuses for each in status.get("conditions", ()))
            return sorted(each["status"] for each in conditions if each["type"] == "QuotaReserved")

        wait_for(lambda: verdicts() == ["False", "True", "True", "True"], "the new pod to wait")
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
        assert len(scene.api.items("ReplicaSet", scene.ns)) == 3 + (state == "present")
        scene.assert_settled(state=state)


def test_a_stateful_set_with_a_resized_pod_is_imported_as_single_pods(scene):
    db = scene.controller("StatefulSet", "db")
    larger = [{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "3"}]
    scene.api.patch(scene.settled_pods(db)[1], larger, "resize")
    assert outcomes(scene.succeed()) == {"db": "skipped", "db-0": "imported", "db-1": "imported"}
    assert [GROUP_NAME in labels(pod) for pod in scene.settled_pods(db)] == [False, False]
    scene.assert_undisturbed(db)
    scene.assert_settled()
