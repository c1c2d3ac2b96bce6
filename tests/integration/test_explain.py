"""The explanation against a real API server. No Kueue runs, so all work that the test makes goes on waiting."""

import json

import pytest
import yaml

from sandbox import objects as make
from sandbox.commands import ROOT
from tests.integration.promises.replay import kubeconfig_for
from tests.support.accounts import reader
from tests.support.playbooks import run_playbook
from tests.support.safety import QUEUE
from tests.support.scene import GPU, Scene

UNSCHEDULABLE = {
    "phase": "Pending",
    "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}],
}


@pytest.fixture
def scene(cluster, ns, kueue_configuration):
    """Of 8 GPUs, an imported pod holds 6. One Job waits for 4."""
    scene = Scene(cluster, ns, quota={"cpu": "8", GPU: "8"})
    scene.pod("holder", requests={GPU: "6"})
    scene.succeed()
    scene.workload("job-train", scene.job("train", {QUEUE: "main"}), spec=make.pod_spec({GPU: "4"}))
    return scene


@pytest.fixture
def node(api, ns):
    created = api.create(make.node(ns) | {"status": {"allocatable": {"cpu": "8", GPU: "2"}}})
    yield created
    api.delete(created)


@pytest.fixture
def explain(cluster, run_module, ns):
    """Under the example role, unless another account is given."""
    rules = next(yaml.safe_load_all((ROOT / "examples/rbac/explain.yml").read_text()))["rules"]
    example = kubeconfig_for(cluster, rules)

    def run(kubeconfig=example, **args):
        mark = cluster.audit_mark()
        result = run_module("kueue_explain_info", **{"kubeconfig": str(kubeconfig), "namespaces": [ns], **args})
        assert {event["verb"] for event in cluster.requests_since(mark)} <= {"get", "list"}
        assert not result["changed"]
        return result

    return run


def verdicts(result):
    return {entry["name"]: (entry["verdict"], entry["code"]) for entry in result["report"]["objects"]}


def job(name, gpus, labels=None, namespace=None, **pod):
    spec = {"template": {"spec": make.pod_spec({GPU: str(gpus)}, **pod)}}
    labels = {QUEUE: "main"} if labels is None else labels
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": make.metadata(namespace, name, labels), "spec": spec}


def test_waiting_work_is_explained_until_the_holder_ends(scene, explain, api):
    scene.job("classless", {QUEUE: "main", "kueue.x-k8s.io/priority-class": "gone"})
    result = explain()
    assert verdicts(result) == {"classless": ("never", "no_workload"), "train": ("waits", "quota_in_use")}
    assert [each["name"] for each in result["report"]["objects"][1]["holders"]] == ["holder"]
    scene.set_condition(scene.workloads()["holder"], "Finished")
    assert verdicts(explain())["train"] == ("starts", "has_room")


def test_nodes_are_read_only_while_work_waits(scene, explain, cluster, api, ns, node):
    api.patch(api.get("ResourceFlavor", None, ns), {"spec": {"nodeLabels": {"pool": ns}}})
    api.patch(node, {"metadata": {"labels": {"pool": ns}}})
    assert f"nodes of {ns} have 2 {GPU}, which is too little" in explain()["report"]["objects"][0]["reason"]
    scene.set_condition(api.get("Workload", ns, "job-train"), "Finished")
    mark = cluster.audit_mark()
    assert verdicts(explain()) == {}
    assert not any("/nodes" in event["requestURI"] for event in cluster.requests_since(mark))


def test_names_find_work_that_runs_that_kueue_does_not_manage_and_that_is_not_there(scene, explain):
    scene.job("plain")
    result = explain(names=["holder", "plain", "nothing"])
    assert verdicts(result) == {"holder": ("starts", "admitted"), "plain": ("unqueued", "no_queue_label")}
    assert any("named nothing" in warning for warning in result["report"]["warnings"])


def test_admitted_work_whose_pod_fits_no_node_is_stuck(scene, explain, api, ns, node):
    owner = scene.job("wide", {QUEUE: "main"})
    admitted = scene.workload("job-wide", owner)
    api.patch(
        admitted, {"status": {"admission": {"clusterQueue": ns, "podSetAssignments": [{"name": "main"}]}}}, "status"
    )
    for name in ("QuotaReserved", "Admitted"):
        scene.set_condition(admitted, name)
    scene.pod("wide-0", requests={GPU: "400"}, node=None, owner=owner, status=UNSCHEDULABLE)
    assert verdicts(explain())["wide"] == ("stuck", "no_node")


def test_a_manifest_goes_to_the_queue_that_routing_would_give_it(scene, explain, run_module, ns, node):
    unlabelled = [job("new", 9, labels={})]
    assert verdicts(explain(objects=unlabelled)) == {"new": ("unqueued", "no_queue_label")}
    routing = {"namespaces": [ns], "rules": [{"toLocalQueue": "main"}]}
    for mode, said in (("route", "quota_too_small"), ("deny", "denied")):
        routed = run_module("kueue_routing", mode=mode, **routing)
        assert routed["changed"], routed["text"]
        assert verdicts(explain(objects=unlabelled)) == {"new": ("never", said)}
    assert not run_module("kueue_routing", state="absent", **routing)["failed"]


def test_with_rights_to_one_namespace_it_says_what_it_can(scene, explain, cluster, ns):
    scene.workload("lost", queue="missing")
    result = explain(reader(cluster, ns))
    assert verdicts(result) == {"lost": ("never", "no_local_queue"), "train": ("unknown", "not_visible")}
    assert "may not read the ClusterQueues" in result["report"]["warnings"][0]
    assert verdicts(explain(reader(cluster, ns, queues=True)))["train"] == ("waits", "quota_in_use")


def test_a_pipeline_fails_on_never(scene, cluster, ns, node, tmp_path):
    (tmp_path / "jobs.yml").write_text(yaml.safe_dump_all([job("small", 1), job("huge", 9)]))
    variables = {
        "kueue_explain_files": [tmp_path / "jobs.yml"],
        "kueue_explain_namespaces": [ns],
        "kueue_explain_fail_on": ["never"],
        "batchops_report_dir": tmp_path,
    }
    played = run_playbook("playbooks/explain.yml", kubeconfig=cluster.kubeconfig, variables=variables)
    assert played.code == 2, played.output
    assert f"NEVER  Job {ns}/huge" in played.output
    report = json.loads((tmp_path / "localhost/kueue_explain.json").read_text())
    assert [each["first_seen"] for each in report["errors"]] == [f"Job {ns}/huge"]
    assert f"| `Job {ns}/small` | starts | `localhost` |" in (tmp_path / "summary.md").read_text()
