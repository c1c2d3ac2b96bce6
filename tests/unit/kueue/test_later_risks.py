"""Work that Kueue would stop in the weeks after its import is skipped, and named if it is imported already."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.by_design import STOPS
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.settings import Settings
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.versions import Version

from sandbox import objects as make
from sandbox.commands import ROOT
from tests.support.operators import Operator, manifest
from tests.support.paper import NS, Paper, verdicts, warned
from tests.support.scene import GPU, GROUP_NAME, GROUP_TOTAL, ROOMY

ALL = {"kinds": ["all"]}


def training(kind, **spec):
    job = make.training_job(kind, NS, "job", {"Worker": 2})
    return job | {"spec": job["spec"] | spec}


@pytest.mark.parametrize(
    ("job", "resizes"),
    [
        (training("PyTorchJob", elasticPolicy={"minReplicas": 1, "maxReplicas": 4}), True),
        (training("PyTorchJob", elasticPolicy={"metrics": [{"type": "Resource"}]}), True),
        (training("PyTorchJob", elasticPolicy={"minReplicas": 2, "maxReplicas": 2}), False),
        (training("PyTorchJob", elasticPolicy={"rdzvBackend": "c10d"}), False),
        (training("TFJob", enableDynamicWorker=True), True),
        (manifest("RayService", NS, "job"), True),
        (manifest("RayCluster", NS, "job"), False),
        (manifest("SparkApplication", NS, "job", sparkConf={"spark.dynamicAllocation.enabled": "true"}), True),
    ],
)
def test_work_that_changes_size(paper, job, resizes):
    paper.add(job)
    assert verdicts(paper.plan(**ALL))["job"].endswith("(risk resize).") == resizes
    assert len(paper.import_all(**ALL, accept_risks=["resize"])) == 1
    assert ("ns/job: It is imported already." in warned(paper.plan(**ALL))) == resizes
    assert "imported already" not in warned(paper.plan(**ALL, accept_risks=["resize"]))


@pytest.mark.parametrize(
    ("version", "configuration", "policy", "skipped"),
    [
        ("v0.19.2", {}, "Never", True),
        ("v0.19.2", {}, "OnFailure", True),
        (None, {}, "Never", True),
        ("v0.19.2", {}, "Always", False),
        ("v0.20.0", {}, "Never", False),
        ("v0.19.2", {"waitForPodsReady": {"recoveryTimeout": "0s"}}, "Never", False),
        ("v0.19.2", {"featureGates": {"DisableWaitForPodsReady": True}}, "Never", False),
        ("v0.18.0", {}, "Never", False),
        ("v0.18.0", {"waitForPodsReady": {"timeout": "5m"}}, "Never", True),
        ("v0.15.0", {"waitForPodsReady": {"timeout": "5m"}}, "Never", False),
        ("v0.15.0", {"waitForPodsReady": {"recoveryTimeout": "10m"}}, "Never", True),
        ("v0.14.8", {"apiVersion": "x/v1beta1", "waitForPodsReady": {"recoveryTimeout": "10m"}}, "Never", False),
    ],
)
def test_a_group_whose_pods_can_finish_one_by_one(paper, version, configuration, policy, skipped):
    paper.configuration |= configuration
    for name in "ab":
        paper.pod(name, {GROUP_NAME: "g"}, annotations={GROUP_TOTAL: "2"}, restartPolicy=policy)
    assert verdicts(paper.plan(kueue_version=version))["g"].endswith("(risk unready).") == skipped
    assert verdicts(paper.plan(kueue_version=version, accept_risks=["unready"])) == {"g": "imported"}


def test_a_group_whose_controller_would_replace_a_pod_without_the_queue_label(paper):
    owner = paper.controller("StatefulSet", "ring")
    for name, controller in (("a", None), ("b", owner)):
        paper.pod(name, {GROUP_NAME: "g"}, annotations={GROUP_TOTAL: "2"}, owner=controller)
    assert verdicts(paper.plan(kueue_version="v0.20.0"))["g"].startswith("skipped: A pod that its StatefulSet makes")
    paper.configuration["waitForPodsReady"] = {"recoveryTimeout": "0s"}
    assert verdicts(paper.plan()) == {"g": "imported"}


@pytest.mark.parametrize(("version", "outcome"), [("v0.19.6", "skipped"), ("v0.20.0", "imported")])
def test_a_group_with_a_succeeded_pod_is_ready_from_0_20(paper, version, outcome):
    for name, status in (("a", make.RUNNING), ("b", {"phase": "Succeeded"})):
        paper.pod(name, {GROUP_NAME: "g"}, annotations={GROUP_TOTAL: "2"}, status=status)
    assert verdicts(paper.plan(kueue_version=version))["g"].startswith(outcome)


@pytest.mark.parametrize(
    ("cluster_queue", "lent", "words"),
    [
        ({}, "0", "it needs 4 cpu, and can have at most 3 of the flavor any"),
        ({"cohortName": "c"}, "0", "it needs 4 cpu, and can have at most 3 of the flavor any"),
        ({"cohortName": "c"}, "1", None),
        ({"cohortName": "c", "namespaceSelector": None}, "1", "its namespaceSelector does not match ns"),
    ],
)
def test_a_job_that_could_never_return(cluster_queue, lent, words):
    paper = Paper({"cpu": "3"}, **cluster_queue)
    paper.add(make.cluster_queue("lender", {"any": {"cpu": lent}}, cohortName="c"))
    paper.job("job", pods=4)
    paper.pod("pod", requests={"cpu": "4"})
    found = verdicts(paper.plan())
    assert found["job"].endswith(f"{words} (risk no_return).") if words else found["job"] == "imported"
    assert found["pod"] == verdicts(paper.plan(accept_risks=["no_return"]))["job"] == "imported"


@pytest.mark.parametrize(
    ("policy", "lender_has", "imported"),
    [("Any", GPU, "ac"), ("LowerPriority", GPU, "ac"), ("Never", GPU, "abc"), ("Any", "cpu", "abc")],
)
def test_only_what_fits_the_own_quota_is_imported_where_a_sibling_reclaims(policy, lender_has, imported):
    paper = Paper(ROOMY | {GPU: "8"}, cohortName="c")
    lender = {"any": {lender_has: "9"}}
    paper.add(make.cluster_queue("lender", lender, cohortName="c", preemption={"reclaimWithinCohort": policy}))
    paper.workload("theirs", holds={GPU: "2"})
    for name, gpus, year in (("b", "4", 2025), ("a", "4", 2024), ("c", "2", 2026)):
        paper.pod(name, requests={GPU: gpus})["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"
    plan = paper.plan()
    assert "".join(step.work.lead.name for step in plan.steps) == imported
    assert "b" in imported or "which ClusterQueue lender takes back by preemption" in verdicts(plan)["b"]
    assert len(paper.plan(accept_risks=["preemption"]).steps) == 3


def test_a_job_whose_pods_ask_for_more_than_its_spec_is_named_with_both_figures(paper):
    job = Operator(paper).start(manifest("RayCluster", NS, "job"))
    assert "its pods ask for" not in warned(paper.plan(**ALL))
    job["spec"]["workerGroupSpecs"][0]["replicas"] = 1
    figures = f"RayCluster ns/job: its pods ask for 5 cpu and are charged 3, 2 {GPU} and are charged 1."
    assert figures in warned(paper.plan(kinds=["RayCluster"]))
    paper.import_all(**ALL)
    assert figures in warned(paper.plan(kinds=["RayCluster"]))


@pytest.mark.parametrize(("version", "times"), [("v0.20.7", 0), ("v0.21.0", 1), ("v1.0.0", 1)])
def test_a_newer_kueue_is_told_of_once(paper, version, times):
    paper.pod("a")
    paper.job("b")
    assert warned(paper.plan(kueue_version=version)).count("is newer than 0.20") == times


def test_the_docs_show_the_list_of_stops_by_design():
    section = (ROOT / "docs/import.md").read_text().partition("## What can still stop")[2].partition("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("| `")]
    assert rows == [f"| `{stop.code}` | {', '.join(stop.concerns)} | {stop.step} |" for stop in STOPS]


def test_a_configuration_that_cannot_be_read_may_evict():
    version = Version(0, 17)
    assert not Settings(version=version).may_evict_unready
    assert Settings("It may not be read", version=version).may_evict_unready


def test_an_app_wrapper_cannot_return_to_a_topology_aware_flavor(paper):
    host = "kubernetes.io/hostname"
    paper.add(make.node("node", {host: "node"}))
    Operator(paper).start(manifest("AppWrapper", NS, "w"))
    options = {"kinds": ["AppWrapper"], "kueue_version": "v0.19.2"}
    assert verdicts(paper.plan(**options)) == {"w": "imported"}
    paper.add({"kind": "Topology", "metadata": {"name": "t"}, "spec": {"levels": [{"nodeLabel": host}]}})
    paper.all("ResourceFlavor")[0]["spec"] = {"topologyName": "t"}
    assert verdicts(paper.plan(**options))["w"].endswith("at each start on the flavor any (risk no_return).")
