"""Beside a real Kueue manager. It runs when KUEUE_BIN names one; docs/development.md says how."""

import itertools
import time

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from sandbox.proxy import Proxy
from tests.support.kueue_scene import PREEMPTING, KueueScene
from tests.support.moments import admitting
from tests.support.safety import QUEUE, conditions, is_admitted
from tests.support.scene import GROUP_NAME, GROUP_TOTAL, ROOMY, outcomes, reasons, warnings

pytestmark = [pytest.mark.xdist_group("real-kueue"), pytest.mark.timeout(900)]


class RealScene(KueueScene):
    def deleted(self):
        return sorted(name for ns, name in set(self.kueue.kubelet.deleted) if ns == self.ns and "sentinel" not in name)

    def assert_unharmed(self):
        self.kueue.catch_up()
        time.sleep(2)  # nothing signals that Kueue has decided to do nothing
        assert self.deleted() == []
        for job in (job for kind in ("Job", "PyTorchJob", "TFJob") for job in self.api.items(kind, self.ns)):
            assert not job["spec"].get("suspend")
            assert not job["spec"].get("runPolicy", {}).get("suspend")
        assert [event["message"] for event in self.api.items("Event", self.ns) if event["reason"] == "Stopped"] == []

    def await_cpu(self, total):
        def used():
            usage = self.api.fresh(self.cluster_queue)["status"]["flavorsUsage"][0]["resources"]
            return next(each["total"] for each in usage if each["name"] == "cpu")

        wait_for(lambda: used() == total, f"the ClusterQueue to show {total} CPUs")


@pytest.fixture
def manager(real_manager):
    return real_manager


@pytest.fixture
def kueue(manager):
    manager.run()
    manager.kubelet.node = "node"
    return manager


@pytest.fixture
def scene(kueue):
    return RealScene(kueue)


@pytest.fixture
def proxy(manager):
    with Proxy(manager.cluster) as started:
        yield started


def test_this_kueue_does_kill_a_labelled_pod_that_has_no_workload(scene):
    scene.pod("a")
    scene.succeed()
    scene.api.delete(scene.workloads()["a"])
    wait_for(scene.deleted, "Kueue to delete the pod")


def test_each_kind_on_a_default_install_then_undo(scene):
    api, ns = scene.api, scene.ns
    scene.pods(3)
    scene.job("job", pods=2)
    scene.group("ring", ["1", "2", "2"])
    api.create(make.training_job("PyTorchJob", ns, "torch", {"Worker": 2, "Master": 1}))
    api.create(make.training_job("TFJob", ns, "tf", {"Evaluator": 1, "Worker": 1, "PS": 1, "Chief": 1}))
    scene.refuse("webhook_exemption=true", webhook_exemption=False)
    scene.refuse("Set hold_queues to true", hold_queues=False)
    assert scene.succeed()["summary"]["imported"] == 7
    scene.await_cpu("17")
    scene.assert_unharmed()
    assert set(reasons(scene.assert_settled()).values()) == {""}

    assert scene.succeed(state="absent")["summary"]["removed"] == 7
    scene.await_cpu("0")
    scene.assert_unharmed()
    # Kubeflow's kinds have no sentinel, so theirs are finished first.
    assert (scene.workloads().keys(), scene.labelled()) == ({"torch", "tf"}, {})
    scene.succeed(state="recovered")
    scene.assert_unharmed()
    assert api.items("Workload", ns) == []


def test_quota_comes_back_when_imported_work_ends(scene):
    finishes, deleted = scene.pods(2)
    scene.job("job", pods=2)
    group = scene.group("ring", ["1", "1"])
    scene.finish(group[0])
    torch = scene.api.create(make.training_job("PyTorchJob", scene.ns, "torch", {"Master": 1}))
    assert scene.succeed(accept_risks=["unready"])["summary"]["imported"] == 5
    for pod in (finishes, group[1], *scene.api.items("Pod", scene.ns, "from=template")):
        scene.finish(pod)
    scene.api.delete(deleted)
    scene.set_condition(torch, "Succeeded")
    scene.await_cpu("0")


def test_a_full_queue_with_preemption_and_running_jobs(kueue):
    scene = RealScene(kueue, quota=ROOMY | {"cpu": "8"}, preemption=PREEMPTING)
    for n in range(8):
        scene.job(f"queued-{n}", {QUEUE: "main"})
    scene.pods(10, labels=scene.priority(1000))
    assert scene.succeed()["summary"] == {"checked": 18, "imported": 10, "unchanged": 0, "skipped": 8, "failed": 0}
    scene.await_cpu("18")
    scene.assert_unharmed()


@pytest.mark.parametrize("queue", [{}, {"namespaceSelector": {"matchLabels": {"a": "b"}}}, {"stopPolicy": "Hold"}])
def test_a_queue_far_over_quota(kueue, queue):
    scene = RealScene(kueue, quota=ROOMY | {"cpu": "8"})
    scene.api.patch(scene.cluster_queue, {"spec": queue})
    scene.pods(60)
    assert scene.succeed(workers=16)["summary"]["imported"] == 60
    scene.assert_unharmed()
    scene.await_cpu("60")


def test_the_traps_in_a_workloads_content(scene):
    env = [{"name": name, "value": value} for name, value in (("A", "1"), ("B", "2"), ("A", "3"))]
    env.append({"name": "C", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}})
    odd = {"name": "main", "image": "example.com/app:1", "env": env, "ports": [{"containerPort": 80}]}
    scene.pod("env", containers=[odd], initContainers=[odd | {"name": "side", "restartPolicy": "Always", "ports": []}])
    scene.pod("timed", {"kueue.x-k8s.io/max-exec-time-seconds": "9000"})
    scene.pod("prebuilt", {"kueue.x-k8s.io/prebuilt-workload-name": "chosen"})
    scene.job("partial", annotations={"kueue.x-k8s.io/job-min-parallelism": "1"}, pods=2)
    scene.group("roles", ["1", "2", "3", "4", "5"])
    torch = make.training_job("PyTorchJob", scene.ns, "torch", {"Master": 1})
    raw = odd | {"name": "pytorch", "env": env[1:], "resources": {"limits": {"cpu": 1, "memory": "0.5Gi"}}}
    torch["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"] = [raw]
    scene.api.create(torch)
    # Kueue 0.14 would delete a pod whose init container repeats an env name.
    skipped = scene.cluster.kueue == "v1beta1"
    scene.pod("env-in-one", containers=[odd])
    assert scene.succeed(accept_risks=["deadline"])["summary"]["imported"] == 7 - skipped
    limits = [{"type": "Container", "defaultRequest": {"memory": "1Gi"}}]
    scene.api.create({"kind": "LimitRange", "metadata": make.metadata(scene.ns, "later"), "spec": {"limits": limits}})
    scene.assert_unharmed()
    again = scene.assert_settled(accept_risks=["deadline"])
    assert [name for name, reason in reasons(again).items() if reason] == ["env"] * skipped


@pytest.mark.parametrize(("also_requested", "memory"), [({}, "6Gi"), ({"memory": "5Gi"}, "36Gi")], ids=["apart", "sum"])
def test_we_charge_what_kueue_charges(manager, also_requested, memory):
    mig = {"input": "example.com/mig", "strategy": "Replace", "outputs": {"nvidia.com/gpu": "1", **also_requested}}
    manager.run(resources={"excludeResourcePrefixes": ["other.io/"], "transformations": [mig]})
    scene = RealScene(manager)
    limits = [{"type": "Container", "default": {"cpu": "4", "memory": "2Gi"}, "defaultRequest": {"cpu": "300m"}}]
    scene.api.create(
        {"kind": "LimitRange", "metadata": make.metadata(scene.ns, "defaults"), "spec": {"limits": limits}}
    )
    containers = [
        {"name": "a", "image": "a", "resources": {"limits": {"cpu": "2", "example.com/mig": "2", "other.io/nic": "1"}}}
    ]
    for name, labels in (("ours", {}), ("theirs", {QUEUE: "main"})):
        scene.job(name, labels, pods=3, template={"spec": {"restartPolicy": "Never", "containers": containers}})
    scene.succeed()
    scene.assert_unharmed()
    ours, theirs = (w["status"]["admission"] for w in scene.api.items("Workload", scene.ns))
    our_usage, their_usage = (each["podSetAssignments"][0]["resourceUsage"] for each in (ours, theirs))
    assert our_usage["memory"] == memory
    # An older Kueue drops, at random, an output that the pod also requests.
    if scene.cluster.kueue == "v1beta1" and their_usage["memory"] == "6Gi":
        their_usage["memory"] = memory
    assert ours == theirs


@pytest.mark.parametrize("moved", [False, True])
def test_a_replacement_pod_joins_its_imported_group(manager, moved):
    manager.run(waitForPodsReady={"timeout": "30m"})
    scene = RealScene(manager)
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", scene.ns)))
    rich = {"nodeSelector": {"b": "1", "a": "2"}, "tolerations": [{"key": "k", "operator": "Exists"}]}
    failing, _ = scene.group("ring", ["1", "1"], **rich)
    scene.succeed(rules=[{"toLocalQueue": "other" if moved else "main"}])
    scene.succeed(move=True)
    scene.api.patch(
        failing, {"status": {"phase": "Failed", "conditions": [{"type": "Ready", "status": "False"}]}}, "status"
    )
    wait_for(lambda: "PodsReady" not in conditions(*scene.workloads().values()), "Kueue to find it not ready")
    labels, annotations = {GROUP_NAME: "ring", QUEUE: "main"}, {GROUP_TOTAL: "2"}
    new = scene.pod("ring-new", labels, annotations=annotations, node=None, status=None, **rich)
    assert new["spec"]["schedulingGates"]
    wait_for(lambda: not scene.api.fresh(new)["spec"].get("schedulingGates"), "Kueue to let the replacement in")
    scene.assert_unharmed()
    scene.assert_settled()


def test_an_inert_admission_check_does_no_harm(scene):
    check = scene.api.create(
        {"kind": "AdmissionCheck", "metadata": {"name": scene.ns}, "spec": {"controllerName": "a.io/b"}}
    )
    scene.set_condition(check, "Active")
    scene.api.patch(
        scene.cluster_queue, {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": scene.ns}]}}}
    )
    scene.job("job")
    scene.succeed(accept_risks=["admission_checks"])
    scene.assert_unharmed()


def test_undo_where_a_queue_is_named_default(scene):
    scene.job("job")
    scene.pod("pod")
    scene.api.create(make.local_queue(scene.ns, "default", scene.ns))
    scene.succeed(rules=[{"toLocalQueue": "default"}])
    scene.refuse("cannot be ruled out", state="absent", kueue_namespace="default")
    scene.succeed(state="absent")
    scene.assert_unharmed()


def test_a_preempted_job_resumes_on_another_flavor(kueue):
    scene = RealScene(kueue, preemption=PREEMPTING)
    api, first, second = scene.api, f"{scene.ns}-a", f"{scene.ns}-b"
    api.create_all(
        [obj for name in (first, second) for obj in (make.flavor(name, {"gpu": name}), make.node(name, {"gpu": name}))]
    )
    group = make.resource_group({first: {"cpu": "2"}, second: {"cpu": "2"}})
    api.patch(scene.cluster_queue, {"spec": {"resourceGroups": [group]}})
    kueue.kubelet.node = first
    job = scene.job("imported", pods=2)
    scene.succeed()
    scene.assert_unharmed()
    kueue.kubelet.node = second
    template = {"spec": make.pod_spec(restartPolicy="Never", nodeSelector={"gpu": first})}
    scene.job("urgent", {QUEUE: "main", **scene.priority(1000)}, pods=2, template=template)
    wait_for(
        lambda: api.fresh(job)["spec"]["template"]["spec"].get("nodeSelector") == {"gpu": second}, "the other flavor"
    )
    resumed = wait_for(lambda: scene.when_ready(job), "the Job to run again")
    assert resumed["spec"]["template"]["metadata"]["labels"]["from"] == "template"
    assert is_admitted(scene.workloads()["imported"])
    assert reasons(scene.assert_settled())["imported"] == ""


def test_work_preempted_from_a_sibling_queue_is_not_labelled(kueue, proxy):
    scene = RealScene(kueue, quota=ROOMY | {"cpu": "1"}, preemption=PREEMPTING)
    scene.api.create(make.local_queue(scene.ns, "sibling", scene.ns))
    scene.pod("a")
    urgent = make.job(scene.ns, "urgent", {QUEUE: "sibling", **scene.priority(1000)}) | {"status": None}

    def preempt(call, _):
        if admitting(call):
            scene.api.create(urgent)
            wait_for(lambda: "Evicted" in conditions(scene.workloads()["a"]), "the preemption")

    assert outcomes(scene.run_with(proxy, preempt))["a"] == "failed"
    assert scene.labelled() == {}
    assert scene.deleted() == []


def test_pods_that_finish_or_change_during_the_run(scene, proxy):
    pods = scene.pods(30)
    ending = iter(pods[1:11])

    def meddle(call, _):
        if admitting(call) and (pod := next(ending, None)):
            scene.finish(pod)
            scene.api.patch(pods[0], [{"op": "replace", "path": "/spec/containers/0/image", "value": "b"}])

    result = scene.run_with(proxy, meddle)
    assert result["summary"] == {"checked": 30, "imported": 19, "unchanged": 0, "skipped": 10, "failed": 1}
    scene.await_cpu("19")
    scene.assert_unharmed()


def test_a_kill_at_each_write_of_the_import_and_the_undo(kueue, proxy):
    scene = RealScene(kueue, quota=ROOMY | {"cpu": "1"}, preemption=PREEMPTING)
    scene.job("bystander", {QUEUE: "main"})
    high = scene.priority(1000)
    scene.pod("pod", high)
    scene.job("job", high)
    scene.group("ring", ["1", "2"])
    scene.defaults["accept_risks"] = ["no_return"]  # the group is larger than the quota
    for nth in itertools.count(1):
        survived = []
        for state in ("present", "absent"):
            survived.append(scene.signal_at(proxy, nth, state=state, workers=1))
            time.sleep(1)  # for Kueue to act on whatever was left
            scene.age_heartbeats()
            scene.succeed(state=state)
            assert len(scene.workloads()) == (3 if state == "present" else 0)
            assert (scene.deleted(), scene.policies()) == ([], {"main": "None"})
        if all(survived):
            break
    assert nth > 12
    scene.assert_unharmed()


def test_two_thousand_pods(kueue):
    scene = RealScene(kueue)
    scene.pods(2000)
    assert scene.succeed()["summary"]["imported"] == 2000
    scene.await_cpu("2k")
    scene.assert_unharmed()
    assert scene.succeed(state="absent")["summary"]["removed"] == 2000
    scene.await_cpu("0")
    scene.assert_unharmed()


def test_the_pod_integration_off_and_then_on(manager):
    impatient = {"waitForPodsReady": {"timeout": "3s"}}
    manager.run(["batch/job"], **impatient)
    scene = RealScene(manager)
    finishes, *_ = scene.pods(5)
    scene.group("ring", ["1", "2"])
    assert "not watching the kind Pod" in warnings(scene.succeed(webhook_exemption=False))
    scene.finish(finishes)
    scene.succeed(state="recovered")
    scene.await_cpu("7")
    time.sleep(5)  # past the timeout of waitForPodsReady
    assert all(map(is_admitted, scene.workloads().values()))
    manager.run(**impatient)
    time.sleep(3)
    scene.assert_unharmed()
    assert set(outcomes(scene.assert_settled()).values()) == {"unchanged", "skipped"}


def test_undo_is_refused_under_manage_jobs_without_queue_name(scene):
    scene.job("job")
    scene.succeed()
    here = {"matchLabels": {"kubernetes.io/metadata.name": scene.ns}}
    scene.kueue.run(manageJobsWithoutQueueName=True, managedJobsNamespaceSelector=here)
    scene.refuse("manageJobsWithoutQueueName", state="absent")
    scene.refuse("manageJobsWithoutQueueName", state="absent", kueue_namespace="default")
    # Kueue reads its ConfigMap only when it starts.
    scene.configure_kueue(manageJobsWithoutQueueName=False)
    scene.refuse("restart Kueue", state="absent", kueue_namespace=scene.ns)
    scene.assert_unharmed()
