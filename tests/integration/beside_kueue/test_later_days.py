"""Imported work lives through evictions, edits and an upgrade of Kueue, also under an earlier release's Workloads."""

import json
import os

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from sandbox.proxy import Reply
from tests.support.accounts import new_token
from tests.support.kueue_scene import KueueScene
from tests.support.moments import creating, kill_points
from tests.support.real_kueue import RealManager
from tests.support.safety import QUEUE, conditions, is_admitted
from tests.support.scene import ROOMY, outcomes, reasons, warnings

HOST = "kubernetes.io/hostname"
PREFERRED = {"kueue.x-k8s.io/podset-preferred-topology": HOST}


class TopologyScene(KueueScene):
    """Its only flavor is topology-aware, and has one node."""

    def __init__(self, kueue):
        super().__init__(kueue)
        room = ROOMY | {"pods": "99"}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        self.node = self.api.create(make.node(self.ns, {self.ns: "own", HOST: self.ns}) | {"status": status})
        self.api.patch(self.node, {"spec": {"taints": None}})
        self.api.create({"kind": "Topology", "metadata": {"name": self.ns}, "spec": {"levels": [{"nodeLabel": HOST}]}})
        self.api.create(make.flavor(f"{self.ns}-tas", {self.ns: "own"}, topologyName=self.ns))
        self.api.patch(
            self.cluster_queue, {"spec": {"resourceGroups": [make.resource_group({f"{self.ns}-tas": ROOMY})]}}
        )
        kueue.catch_up()

    def import_as_1_1_did(self, proxy):
        """With no topologyRequest."""

        def strip(call):
            if not creating(call):
                return call.forward()
            workload = json.loads(call.body)
            for pod_set in workload["spec"]["podSets"]:
                del pod_set["topologyRequest"]
            return Reply(201, json.dumps(self.api.create(workload)).encode(), (("Content-Type", "application/json"),))

        assert not self.run_through(proxy, strip)["failed"]

    def requests(self):
        return {name: each["spec"]["podSets"][0].get("topologyRequest") for name, each in self.workloads().items()}


@pytest.fixture
def aware(kueue):
    scene, usual = TopologyScene(kueue), kueue.kubelet.node
    kueue.kubelet.node = scene.ns
    yield scene
    kueue.kubelet.node = usual
    scene.api.delete(scene.node)


@pytest.fixture
def upgrade(kueue, monkeypatch):
    """Call it to restart the manager as the next release, if there is one."""

    def restart():
        if isinstance(kueue, RealManager) and os.environ.get("KUEUE_NEXT_BIN"):
            monkeypatch.setenv("KUEUE_BIN", os.environ["KUEUE_NEXT_BIN"])
            kueue.restart()

    usual = os.environ.get("KUEUE_BIN")
    yield restart
    if os.environ.get("KUEUE_BIN") != usual:
        monkeypatch.undo()
        kueue.restart()


def evict_and_resume(scene, job):
    """Returns the Job as it runs again."""
    api, selector = scene.api, f"kueue.x-k8s.io/job-uid={job['metadata']['uid']}"
    [workload] = api.items("Workload", scene.ns, selector)
    scene.excuse(job)
    api.patch(workload, {"spec": {"active": False}})
    wait_for(lambda: "QuotaReserved" not in conditions(api.fresh(workload)), "the eviction")
    api.patch(workload, {"spec": {"active": True}})
    wait_for(lambda: not api.fresh(job)["spec"]["suspend"] and scene.when_ready(job), "the Job to run again")
    assert api.fresh(workload)["metadata"]["uid"] == workload["metadata"]["uid"]
    return scene.note(api.fresh(job))


def test_new_workloads_live_through_an_upgrade_and_an_eviction(aware, upgrade):
    aware.pod("plain", node=aware.ns)
    aware.pod("annotated", node=aware.ns, annotations=PREFERRED)
    aware.pod(
        "sliced",
        node=aware.ns,
        annotations={"kueue.x-k8s.io/podset-slice-required-topology": HOST, "kueue.x-k8s.io/podset-slice-size": "1"},
    )
    job = aware.job("job")
    aware.succeed()
    upgrade()
    assert aware.stopped() == []
    evict_and_resume(aware, job)
    assert aware.stopped() == []
    aware.assert_settled()


def test_the_workloads_of_1_1_are_mended_before_the_upgrade(aware, proxy, upgrade):
    for name in "abc":
        aware.pod(name, node=aware.ns)
    resumed, quiet = aware.job("resumed"), aware.job("quiet")
    aware.import_as_1_1_did(proxy)
    evict_and_resume(aware, resumed)
    assert set(aware.requests().values()) == {None}
    before = {name: each["status"]["admission"] for name, each in aware.workloads().items()}

    plan = aware.assert_settled(dry_run=True)
    assert (plan["report"]["changes"], set(outcomes(plan).values())) == (5, {"mended"})
    assert "Kueue 0.20 and later would stop it" in warnings(plan)
    aware.refuse("kueue_import_webhook_exemption=true", webhook_exemption=False)
    aware.kueue.lag(Pod=1, Job=1, Workload=0.5)
    assert outcomes(aware.succeed()) == outcomes(plan)
    assert all(list(each) == ["podIndexLabel"] for each in aware.requests().values())
    assert {name: each["status"]["admission"] for name, each in aware.workloads().items()} == before
    aware.assert_settled()

    upgrade()
    assert aware.stopped() == []
    for job in (resumed, quiet):
        evict_and_resume(aware, job)
    assert aware.stopped() == []


def test_without_the_mend_the_upgrade_does_delete_the_pod(aware, proxy, upgrade):
    if not (isinstance(aware.kueue, RealManager) and os.environ.get("KUEUE_NEXT_BIN")):
        pytest.skip("It takes a real manager, and KUEUE_NEXT_BIN")
    aware.pod("a", node=aware.ns)
    aware.import_as_1_1_did(proxy)
    assert aware.stopped() == []
    upgrade()
    assert aware.stopped() == ["a"]


def test_a_mend_without_the_rights_fails_and_says_what_to_do(aware, proxy):
    aware.pod("a", node=aware.ns)
    aware.import_as_1_1_did(proxy)
    aware.act_as(new_token(aware.cluster, "first-rbac"))
    reason = reasons(aware.refuse("Kueue 0.20 and later would stop it"))["a"]
    assert 'cannot create resource "pods"' in reason
    assert "undo its import and import it again" in reason


@pytest.mark.timeout(900)
@pytest.mark.long
def test_a_kill_at_each_write_of_a_mend(aware, proxy):
    for nth in kill_points(aware.kueue):
        aware.pod(f"p{nth}", node=aware.ns)
        aware.import_as_1_1_did(proxy)
        survived = aware.signal_at(proxy, nth)
        aware.age_heartbeats()
        aware.succeed()
        assert aware.stopped() == []
        assert all(aware.requests().values())
        assert all(map(is_admitted, aware.workloads().values()))
        assert (len(aware.labelled()), aware.policies()) == (len(aware.workloads()), {"main": "None"})
        if survived:
            break
    assert nth > 12


def test_a_job_that_was_resumed_and_undone_returns_from_an_eviction_in_another_queue(scene, upgrade):
    job = scene.job("job")
    scene.succeed()
    evict_and_resume(scene, job)
    scene.succeed(state="absent")
    scene.api.create(make.cluster_queue(f"{scene.ns}-other", {scene.ns: ROOMY}))
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", f"{scene.ns}-other")))
    scene.succeed(rules=[{"toLocalQueue": "other"}])
    upgrade()
    assert scene.stopped() == []
    evict_and_resume(scene, job)
    assert scene.stopped() == []


def test_a_job_that_kueue_has_given_a_workload_of_its_own_is_undone(scene):
    job = scene.job("job", completions=9)
    scene.succeed()
    scene.excuse(job)
    scene.api.patch(job, {"spec": {"parallelism": 2}})
    wait_for(lambda: not scene.workloads() and scene.when_ready(job), "Kueue to start it anew")
    scene.kueue.catch_up()
    scene.await_running(job)
    scene.kueue.lag(Job=1)
    assert outcomes(scene.succeed(state="absent")) == {"job": "removed"}
    assert (scene.stopped(), scene.api.items("Workload", scene.ns), scene.api.items("Job", scene.ns, QUEUE)) == (
        [],
        [],
        [],
    )


def test_a_newer_kueue_confirms_the_pod_sets_of_each_kind(scene, proxy):
    scene.pod("pod")
    scene.job("job")

    def derive_otherwise(call):
        if not (
            call.method == "POST" and "/workloads" in call.path and b'"kind":"Job"' in call.body.replace(b" ", b"")
        ):
            return call.forward()
        workload = json.loads(call.body)
        workload["spec"]["podSets"][0]["topologyRequest"] = {"podIndexLabel": "example.com/of-a-later-release"}
        return Reply(201, json.dumps(scene.api.create(workload)).encode(), (("Content-Type", "application/json"),))

    with scene.kueue.intercepted(derive_otherwise):
        result = scene.succeed(kueue_version="v0.21.0")
    assert outcomes(result) == {"job": "skipped", "pod": "imported"}
    assert warnings(result).count("is newer than 0.20") == 1
    assert outcomes(scene.succeed(kueue_version="v0.21.0")) == {"job": "imported", "pod": "unchanged"}
    assert scene.stopped() == []
