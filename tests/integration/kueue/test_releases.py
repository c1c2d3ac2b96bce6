"""What differs between Kueue's API versions, on a cluster of each."""

import json
import os
import uuid
from pathlib import Path

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import QUEUEABLE
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.names import workload_name

from sandbox import objects as make
from sandbox.cluster import Cluster
from tests.support.safety import MANAGED, QUEUE, SafetyWatch, conditions, labels
from tests.support.scene import GPU, Scene

pytestmark = pytest.mark.xdist_group("kueue-releases")


@pytest.fixture(scope="module")
def old_cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("v1beta1"), kueue="v1beta1") as started:
        yield started


@pytest.fixture(params=["v1beta2", "v1beta1"])
def scene(request):
    cluster = request.getfixturevalue("cluster" if request.param == "v1beta2" else "old_cluster")
    ns = f"t{uuid.uuid4().hex[:10]}"
    cluster.api.create(make.namespace(ns))
    return Scene(cluster, ns)


def priority_of(workload):
    spec = workload["spec"]
    if spec.get("priorityClassSource"):
        group, source = spec["priorityClassSource"].split("/")
        kind = {"priorityclass": "PriorityClass", "workloadpriorityclass": "WorkloadPriorityClass"}[source]
        return spec["priority"], {"group": group, "kind": kind, "name": spec["priorityClassName"]}
    return spec["priority"], spec.get("priorityClassRef")


def test_every_kind_is_imported_once_and_undone(scene):
    api, ns = scene.api, scene.ns
    pod = scene.pod("single", {"app": "x"}, requests={"cpu": "500m", GPU: "1"})
    job = scene.job("job", pods=2)
    scene.pods(2, "job-", owner=job)
    scene.group("group", ["1", "1", "2"])
    api.create(make.training_job("PyTorchJob", ns, "torch", {"Worker": 2, "Master": 1}))
    api.create(make.training_job("TFJob", ns, "tf", {"Worker": 2, "PS": 1, "Chief": 1}))
    kinds = ("Pod", "Job", "PyTorchJob", "TFJob")

    def marks():
        found = (obj["metadata"] for kind in kinds for obj in api.items(kind, ns))
        return {each["uid"]: (each.get("labels", {}), each.get("annotations", {})) for each in found}

    original, watch = marks(), SafetyWatch(api, ns, kinds)
    plan = scene.assert_settled(dry_run=True, add_labels={"by": "us"})
    result = scene.succeed(add_labels={"by": "us"})
    assert result["changed"]
    assert result["summary"] == {"checked": 5, "imported": 5, "unchanged": 0, "skipped": 0, "failed": 0}
    assert all(plan["report"][field] == result["report"][field] for field in ("summary", "quota", "objects", "changes"))
    cpu = {"cluster_queue": ns, "flavor": ns, "resource": "cpu", "nominal": "1k", "before": "0", "after": "13500m"}
    assert cpu in result["report"]["quota"]

    workloads = scene.workloads()
    single = workloads["single"]
    assert labels(api.fresh(pod)) == {"app": "x", "by": "us", QUEUE: "main", MANAGED: "true"}
    assert labels(single).items() >= {"by": "us", "kueue.x-k8s.io/job-uid": pod["metadata"]["uid"]}.items()
    assert single["spec"]["podSets"][0]["template"]["spec"] == pod["spec"]
    assert "finalizers" not in single["metadata"]
    assert conditions(single) == {"QuotaReserved", "Admitted", "PodsReady"}
    assert ("kueue-admission", "Apply") in {(f["manager"], f["operation"]) for f in single["metadata"]["managedFields"]}
    sets = {name: [(each["name"], each["count"]) for each in w["spec"]["podSets"]] for name, w in workloads.items()}
    assert sets["job"] == [("main", 2)]
    assert sets["torch"] == [("master", 1), ("worker", 2)]
    assert sets["tf"] == [("chief", 1), ("ps", 1), ("worker", 2)]
    assert sorted(scene.labelled()) == ["group-0", "group-1", "group-2", "single"]
    scene.assert_clean()
    again = scene.assert_settled(add_labels={"by": "us"})
    assert again["summary"]["unchanged"] == 5
    assert cpu | {"before": "13500m"} in again["report"]["quota"]

    assert scene.assert_settled(state="absent", dry_run=True, rules=None)["summary"]["removed"] == 5
    assert scene.succeed(state="absent", rules=None)["summary"]["removed"] == 5
    assert marks() == original
    assert api.items("Workload", ns) == []
    scene.assert_clean()
    scene.assert_settled(state="absent")
    assert watch.violations() == []


def test_priority_comes_from_the_first_source_that_names_a_class(scene):
    api, ns = scene.api, scene.ns
    classes = [
        api.create({"kind": kind, "metadata": {"name": f"{ns}-{name}"}, "value": value, **more})
        for kind, name, value, more in [
            ("PriorityClass", "pod", 10, {}),
            ("PriorityClass", "policy", 20, {}),
            ("WorkloadPriorityClass", "label", 30, {}),
            ("PriorityClass", "default", 5, {"globalDefault": True}),
        ]
    ]
    try:
        scene.pod("by-pod", priorityClassName=f"{ns}-pod")
        scene.pod("by-label", {"kueue.x-k8s.io/priority-class": f"{ns}-label"}, priorityClassName=f"{ns}-pod")
        scene.job("by-default")
        torch = make.training_job("PyTorchJob", ns, "by-policy", {"Master": 1})
        torch["spec"]["runPolicy"] = {"schedulingPolicy": {"priorityClass": f"{ns}-policy"}}
        torch["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["priorityClassName"] = f"{ns}-pod"
        api.create(torch)
        scene.succeed()
    finally:
        api.delete(classes[-1])
    for found in classes:
        name = found["metadata"]["name"]
        reference = {"group": found["apiVersion"].split("/")[0], "kind": found["kind"], "name": name}
        assert priority_of(scene.workloads()[f"by-{name.split('-')[1]}"]) == (found["value"], reference)


@pytest.mark.skipif(not os.environ.get("BATCHOPS_ACCOUNTING_CASES"), reason="BATCHOPS_ACCOUNTING_CASES is not set")
def test_accounting_equals_kueues_own_answers(scene):
    cases = json.loads(Path(os.environ["BATCHOPS_ACCOUNTING_CASES"]).read_text())
    for obj in cases["setup"]:
        scene.api.apply({key: value for key, value in obj.items() if key != "apiVersion"}, "test")
    for case in cases["cases"]:
        obj = case["object"]
        assert (
            workload_name(next(k for k in QUEUEABLE if k.name == obj["kind"]), obj["metadata"]["name"], case["uid"])
            == case["expected"]["name"]
        )
        scene.api.create({**obj, "metadata": {**obj["metadata"], "namespace": scene.ns}})
    assert scene.succeed(accept_risks=["unready"])["summary"]["imported"] == len(cases["cases"])
    workloads = scene.workloads()
    for case in cases["cases"]:
        workload, expected = workloads[case["object"]["metadata"]["name"]], case["expected"]
        (assignment,) = workload["status"]["admission"]["podSetAssignments"]
        assert (assignment["count"], assignment.get("resourceUsage", {})) == (
            expected["count"],
            expected["resourceUsage"],
        )
        assert priority_of(workload) == (expected["priority"], expected["priorityClassRef"])
        assert "PodsReady" not in conditions(workload)
    scene.assert_settled(accept_risks=["unready"])
