"""A back-out takes all work out of Kueue. What runs goes on, what waited starts, and what must stay is listed."""

import itertools

import pytest
import yaml

from sandbox import objects as make
from sandbox.commands import ROOT
from sandbox.processes import wait_for
from tests.support.backout_scene import WAITS, BackoutScene, codes
from tests.support.moments import Once
from tests.support.operators import JOB_KINDS, is_suspended, manifest, not_started, runtime
from tests.support.routing import EVERY_KIND, ROUTED, queue_given, stored_routes
from tests.support.safety import QUEUE, labels
from tests.support.scene import BACKOUT, GROUP_NAME, GROUP_TOTAL, ROOMY, outcomes, warnings

NO_MINUTE = {"kueue.apply.protocol.retirement.LONGEST_LAG_SECONDS": 3}


@pytest.fixture
def scene(manager):
    manager.run_with_controllers()
    return BackoutScene(manager)


@pytest.fixture
def kueue(manager):
    return manager


def act_under_the_example_roles(scene):
    names = ("plan", "apply", "routing", "future-work", "webhook-exemption", "backout")
    for name in names:
        for document in yaml.safe_load_all((ROOT / f"examples/rbac/{name}.yml").read_text()):
            scene.api.apply(document, "test")
    scene.act_as(scene.cluster.service_account_token("batchops", "batchops-apply"))


def test_a_week_after_the_rollout_all_work_leaves_or_is_listed(scene):
    api = scene.api
    scene.pod("imported")
    scene.job("imported-job")
    scene.group("ring", ["1", "2"])
    web = scene.controller("Deployment", "web")
    api.create(make.controller("CronJob", scene.ns, "nightly"))
    scene.succeed(future_work=True)
    scene.replace_a_pod(web)
    scene.route()
    scene.run_when_admitted(scene.new_pod("routed"))
    job, db = scene.job("routed-job"), scene.controller("StatefulSet", "db")
    gated = scene.waiting(scene.new_pod("gated", WAITS, schedulingGates=[{"name": "example.com/mine"}]))
    waiting, deactivated = (scene.waiting(scene.submit(name, WAITS)) for name in ("waiting", "deactivated"))
    api.patch(scene.workload_of(deactivated), {"spec": {"active": False}})
    paused, own = scene.submit("paused", suspend=True), scene.job("own", {QUEUE: "main"})
    # Git has since been given the label that a route added.
    synced = scene.job("synced")
    api.apply({"kind": "Job", "metadata": make.metadata(scene.ns, "synced", {QUEUE: "main"})}, "argocd-controller")
    left = {"own": "manifest_names_queue", "synced": "manifest_names_queue", "deactivated": "stopped_on_purpose"}

    act_under_the_example_roles(scene)
    mark = scene.cluster.audit_mark()
    plan = scene.succeed(**BACKOUT, dry_run=True, diff=True)
    assert (scene.cluster.writes_since(mark), codes(plan)) == ([], left)

    scene.kueue.lag(Pod=1, Job=1)
    result = scene.succeed(**BACKOUT)
    assert (outcomes(result), codes(result)) == (outcomes(plan), left)
    assert "3 object(s) stay in Kueue" in warnings(result)
    scene.await_running(waiting)
    assert scene.gates_of(gated) == ["example.com/mine"]
    scene.assert_undisturbed(web, db)
    assert is_suspended(api.fresh(deactivated))
    assert is_suspended(api.fresh(paused))
    assert sorted(scene.policies()) == ["full", "main"]
    scene.assert_only_queued(own, synced, deactivated)

    assert scene.ns not in stored_routes(api)
    assert queue_given(api, make.job(scene.ns, "new")) is None
    assert QUEUE not in api.get("CronJob", scene.ns, "nightly")["spec"]["jobTemplate"]["metadata"].get("labels", {})
    assert [QUEUE in labels(scene.replace_a_pod(each)) for each in (web, db)] == [False, False]
    [lost] = api.items("Pod", scene.ns, "job-name=routed-job")
    api.delete(lost, grace_seconds=1)
    wait_for(lambda: api.get("Pod", scene.ns, lost["metadata"]["name"]) is None, "the pod to go")
    wait_for(lambda: scene.when_ready(job), "the Job's next pod")


def test_the_routes_stay_if_the_plan_fails(scene):
    scene.route()
    job = scene.job("unreadable")
    scene.api.patch(job, {"metadata": {"annotations": {ROUTED: '{"format": 2}'}}})
    for dry_run in (True, False):
        assert outcomes(scene.refuse(ROUTED, **BACKOUT, dry_run=dry_run)) == {"unreadable": "failed"}
    scene.succeed(**BACKOUT, on_error="skip")
    assert scene.ns not in stored_routes(scene.api)


def test_work_that_is_deactivated_after_the_plan_does_not_start(scene, proxy):
    scene.route()
    job = scene.waiting(scene.submit("waiting", WAITS))

    def deactivate():
        scene.api.patch(scene.workload_of(job), {"spec": {"active": False}})

    adopting = Once(lambda call: call.is_write and "/workloads/job-waiting" in call.path, deactivate)
    result = scene.run_through(proxy, adopting, **BACKOUT)
    assert (outcomes(result)["waiting"], scene.stopped()) == ("failed", [])
    assert is_suspended(scene.api.fresh(job))


def test_a_workload_that_a_late_kueue_makes_during_the_run_goes_too(scene):
    scene.route()
    scene.kueue.lag(Job=3)
    job = scene.submit("waiting", WAITS)
    scene.succeed(**BACKOUT)
    scene.await_running(job)
    assert scene.stopped() == []
    scene.assert_only_queued()


def test_a_job_that_its_cron_job_makes_after_the_plan_goes_too(scene, proxy):
    nightly, made = scene.api.create(make.controller("CronJob", scene.ns, "nightly")), []
    scene.succeed(future_work=True)

    def fire():
        job = make.job(scene.ns, "late", {QUEUE: "main"}) | {"status": None}
        job["metadata"]["ownerReferences"] = make.owned_by(nightly)
        made.append(scene.await_running(scene.api.create(job)))

    result = scene.run_through(proxy, Once(lambda call: call.is_write and "/cronjobs/" in call.path, fire), **BACKOUT)
    assert (result["failed"], len(made), scene.stopped()) == (False, 1, [])
    scene.assert_only_queued()


def group_in_the_default_queue(scene, name, cpus):
    """Kueue's own webhook gives it the queue label."""
    marks = {"annotations": {GROUP_TOTAL: "2", "kueue.x-k8s.io/role-hash": "main"}, "requests": {"cpu": cpus}}
    pods = [scene.new_pod(f"{name}-{n}", {GROUP_NAME: name}, **marks) for n in range(2)]
    scene.workload_of(pods[0])
    return pods


def test_groups_that_kueue_has_queued_by_default_leave_whole(scene):
    if not scene.is_real:
        pytest.skip("The stand-in does not wait for all the pods of a new group")
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "default", scene.ns)))
    scene.kueue.catch_up()
    for pod in group_in_the_default_queue(scene, "runs", "1"):
        scene.run_when_admitted(pod)
    group_in_the_default_queue(scene, "waits", "9999")

    scene.kueue.lag(Pod=1)
    result = scene.succeed(**BACKOUT)
    assert (outcomes(result), scene.stopped()) == ({"runs": "removed", "waits": "removed"}, [])
    assert "a LocalQueue is named default" in warnings(result)
    scene.assert_only_queued()


def test_a_job_with_the_topology_gate_stays_and_waiting_work_is_not_given_one(scene):
    if not scene.is_real:
        pytest.skip("The stand-in has no topology-aware scheduling")
    api, name, host = scene.api, f"{scene.ns}-hosts", "kubernetes.io/hostname"
    room = {"cpu": "99", "pods": "99"}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    api.create(make.node(name, {"pool": name, host: name}) | {"status": status})
    api.create({"kind": "Topology", "metadata": {"name": name}, "spec": {"levels": [{"nodeLabel": host}]}})
    api.create(make.flavor(name, {"pool": name}, topologyName=name))
    api.patch(scene.cluster_queue, {"spec": {"resourceGroups": [make.resource_group({name: ROOMY | {"cpu": "2"}})]}})
    scene.route()
    placed = scene.job("placed")
    pod = scene.run_when_admitted(scene.new_pod("pod"))
    waiting = scene.waiting(scene.submit("waiting"))

    assert codes(scene.succeed(**BACKOUT)) == {"placed": "gated_template"}
    assert "schedulingGates" not in scene.await_running(waiting)["spec"]["template"]["spec"]
    assert not any("topology" in key for key in api.fresh(pod)["metadata"].get("annotations", {}))
    assert scene.stopped() == []
    scene.assert_only_queued(placed)


class TestOperatorsKinds:
    @pytest.fixture
    def scene(self, manager):
        manager.run_with_all_kinds()
        scene = BackoutScene(manager)
        scene.constants = NO_MINUTE
        scene.api.create(runtime(scene.ns, "trainjob"))
        scene.route(kinds=["all"], accept_risks=["resize"], constants=EVERY_KIND)
        return scene

    @staticmethod
    def submit(scene, kind, name):
        obj = manifest(kind, scene.ns, name, WAITS)
        if kind == "TrainJob":
            obj["spec"]["runtimeRef"]["name"] = "trainjob"
        return scene.waiting(scene.api.create(not_started(obj)))

    def test_each_leaves_whether_it_runs_or_waits(self, scene):
        if not scene.is_real:
            pytest.skip("The stand-in does not prepare a new TrainJob")
        running = [scene.operated(kind, kind.lower(), queued=True) for kind in JOB_KINDS]
        waiting = [self.submit(scene, kind, f"w-{kind.lower()}") for kind in JOB_KINDS]
        [service] = (job for job in waiting if job["kind"] == "RayService")
        cluster = manifest("RayCluster", scene.ns, "w-cluster", {QUEUE: "full"}, suspend=True) | {"status": None}
        cluster["metadata"]["ownerReferences"] = make.owned_by(service)
        waiting.append(scene.api.create(cluster))
        assert all(QUEUE in labels(job) for job in (*running, *waiting))

        scene.kueue.lag(**dict.fromkeys(JOB_KINDS, 1))
        result = scene.succeed(**BACKOUT)
        assert result["summary"]["removed"] == 2 * len(JOB_KINDS)
        assert scene.stopped() == []
        assert [job["kind"] for job in waiting if is_suspended(scene.api.fresh(job))] == []
        scene.assert_only_queued()

    def test_the_children_of_a_job_that_waited_are_not_suspended_by_a_late_kueue(self, scene, proxy):
        job_set = self.submit(scene, "JobSet", "set")
        scene.kueue.catch_up()

        def start_a_child():
            child = make.job(scene.ns, "child", managedBy="example.com/nobody")
            child["metadata"]["ownerReferences"] = make.owned_by(job_set)
            scene.note(scene.api.create(child))

        def resuming(call):
            return call.is_write and "/jobsets/set" in call.path and b'"suspend"' in call.body

        scene.kueue.lag(JobSet=2)
        resumed = Once(resuming, start_a_child, landed=True)
        assert not scene.run_through(proxy, resumed, **BACKOUT)["failed"]
        assert (resumed.happened, scene.stopped()) == (True, [])

    def test_any_run_resumes_a_job_that_a_killed_run_has_only_unlabelled(self, scene, proxy):
        job_set = self.submit(scene, "JobSet", "set")
        assert scene.signal_at(proxy, 1, counts=lambda call: b"leaving" in call.body, **BACKOUT) is None
        assert is_suspended(scene.api.fresh(job_set))
        scene.age_heartbeats()
        scene.succeed(state="recovered")
        assert not is_suspended(scene.note(scene.api.fresh(job_set)))
        scene.assert_only_queued()


@pytest.mark.long
@pytest.mark.timeout(3000)
def test_a_kill_at_each_write_of_a_back_out(manager, proxy):
    manager.run_with_all_kinds()
    for nth in itertools.count(1):
        scene = BackoutScene(manager)
        scene.group("ring", ["1", "1"])
        scene.succeed()
        scene.route(kinds=["Pod", "Job", "JobSet"])
        job, gated = scene.submit("runs"), scene.new_pod("gated", WAITS)
        waiting = [scene.waiting(scene.submit("waits", WAITS)), TestOperatorsKinds.submit(scene, "JobSet", "set")]
        scene.await_running(job)
        scene.waiting(gated)

        survived = scene.signal_at(proxy, nth, workers=1, **BACKOUT)
        scene.age_heartbeats()
        if nth % 2:
            scene.succeed(state="recovered")
        scene.succeed(**BACKOUT)
        assert not any(is_suspended(scene.note(scene.api.fresh(each))) for each in waiting), nth
        assert scene.stopped() == [], nth
        scene.assert_only_queued()
        if survived:
            break
    print(f"Killed at each of {nth - 1} writes")
    assert nth > 30
