"""The Workloads of earlier releases that Kueue would stop later are found, and mended where that is safe."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.requests import request_differences
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.steps import Mend
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.writes.manifests import mended_pod_sets

from sandbox import objects as make
from tests.support.paper import NS, Paper, set_condition, verdicts, warned

KUEUE, HOST = "kueue.x-k8s.io/", "kubernetes.io/hostname"
PREFERRED = {f"{KUEUE}podset-preferred-topology": HOST}
OF_OLD_QUEUE = {f"{KUEUE}local-queue-name": "old", f"{KUEUE}cluster-queue-name": "old", f"{KUEUE}podset": "main"}


def topology_aware():
    paper = Paper()
    paper.add({"kind": "Topology", "metadata": {"name": "t"}, "spec": {"levels": [{"nodeLabel": HOST}]}})
    paper.add(make.node("node", {HOST: "node"}))
    paper.all("ResourceFlavor")[0]["spec"] = {"topologyName": "t"}
    return paper


def import_without_requests(paper, **options):
    [workload] = paper.import_all(**options)
    for pod_set in workload["spec"]["podSets"]:
        del pod_set["topologyRequest"]
    return workload


def mend(paper, workload, **options):
    (step,) = paper.plan(**options).steps
    assert isinstance(step, Mend)
    requests = {each.pod_set: each.correction for each in request_differences(step.work, step.current)}
    workload["spec"]["podSets"] = mended_pod_sets(workload, requests)
    assert (paper.plan(**options).steps, paper.plan(**options).failed) == ((), False)
    return workload["spec"]["podSets"][0]


def test_an_assigned_pod_gets_the_request_that_kueue_gives_its_own():
    paper = topology_aware()
    paper.pod("a")
    workload = import_without_requests(paper)
    assert "ns/a: Its Workload has another topologyRequest than Kueue derives" in warned(paper.plan())
    assert paper.quota("cpu") == {("cq", "any"): ("1", "1")}
    assert mend(paper, workload, rules=[{"skip": True}])["topologyRequest"] == {
        "podIndexLabel": f"{KUEUE}pod-group-pod-index"
    }


@pytest.mark.parametrize("kind", ["pod", "job"])
def test_work_on_a_flat_flavor_is_left_alone_unless_it_asks_for_a_topology(paper, kind):
    work = getattr(paper, kind)("a")
    workload = import_without_requests(paper)
    assert verdicts(paper.plan()) == {"a": "unchanged"}
    work["spec"].get("template", work).setdefault("metadata", {}).setdefault("annotations", {}).update(PREFERRED)
    assert mend(paper, workload)["topologyRequest"]["preferred"] == HOST


def test_a_job_on_a_topology_aware_flavor_is_mended_before_its_first_eviction():
    paper = topology_aware()
    paper.job("a")
    workload = import_without_requests(paper)
    assert "would stop it once more" in warned(paper.plan())
    assert list(mend(paper, workload)["topologyRequest"]) == ["podIndexLabel"]


@pytest.mark.parametrize("annotations", [{}, PREFERRED])
def test_a_kind_that_cannot_be_mended_fails_the_run(annotations):
    paper = topology_aware()
    job = paper.add(make.training_job("PyTorchJob", NS, "a", {"Worker": 1}))
    import_without_requests(paper)
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["metadata"] = {"annotations": annotations}
    assert verdicts(paper.plan())["a"].startswith("failed")
    assert "undo its import and import it again" in verdicts(paper.plan())["a"]


def test_admission_checks_and_a_hold_that_git_would_revert_stand_in_the_way():
    paper = topology_aware()
    paper.pod("a")
    import_without_requests(paper)
    fields = {"f:spec": {"f:stopPolicy": {}}}
    paper.queue["metadata"]["managedFields"] = [{"manager": "argocd", "operation": "Apply", "fieldsV1": fields}]
    assert verdicts(paper.plan())["a"].startswith("failed: argocd owns the stopPolicy")
    paper.cluster_queue["spec"]["admissionChecks"] = ["check"]
    assert "has admission checks, which would start again" in verdicts(paper.plan())["a"]


def test_an_outdated_workload_of_a_killed_run_is_made_anew():
    paper = topology_aware()
    paper.pod("a")
    workload = import_without_requests(paper, labelled=False)
    assert [step.existing for step in paper.plan().steps] == [None]
    assert [each.name for each in paper.recovery().abandoned] == [workload["metadata"]["name"]]


def test_the_names_of_an_old_queue_are_kept_out_of_a_workload_and_taken_out_of_one(paper):
    metadata = {"labels": {"own": "label", **OF_OLD_QUEUE}, "annotations": {f"{KUEUE}workload": "old"}}
    paper.job("a")["spec"]["template"]["metadata"] = metadata
    [workload] = paper.import_all()
    template, clean = workload["spec"]["podSets"][0]["template"], {"labels": {"own": "label"}, "annotations": {}}
    assert template["metadata"] == clean
    template["metadata"] = metadata
    assert "would fail to start after an eviction" in warned(paper.plan())
    assert mend(paper, workload)["template"]["metadata"] == clean


def test_a_job_that_kueue_has_placed_itself_is_left_by_the_undo():
    paper = topology_aware()
    job = paper.job("a")
    [workload] = paper.import_all()
    assert verdicts(paper.plan(state="absent")) == {"a": "removed"}
    set_condition(workload, "Evicted")
    job["spec"]["template"]["spec"]["schedulingGates"] = [{"name": f"{KUEUE}topology"}]
    plan = paper.plan(state="absent")
    assert (plan.steps, plan.failed) == ((), False)
    assert "ns/a: Kueue has started it on a topology-aware flavor" in warned(plan)


def test_a_skipped_move_does_not_hide_a_flaw(paper):
    pod = paper.pod("a")
    import_without_requests(paper)
    paper.add(make.cluster_queue("checked", {"any": {"cpu": "9", "memory": "9Gi"}}))["spec"]["admissionChecks"] = ["c"]
    paper.add(make.local_queue(NS, "other", "checked"))
    move = {"move": True, "rules": [{"toLocalQueue": "other"}]}
    assert verdicts(paper.plan(**move))["a"].startswith("skipped: It stays in the queue main")
    pod["metadata"]["annotations"] |= PREFERRED
    assert verdicts(paper.plan(**move))["a"].startswith("failed: Its Workload has another topologyRequest")


@pytest.mark.parametrize("narrowed", [{"kinds": ["Job"]}, {"label_selector": "team=other"}])
def test_a_flaw_is_named_where_the_work_is_not_selected(paper, narrowed):
    pod = paper.pod("a")
    import_without_requests(paper)
    assert verdicts(paper.plan(**narrowed)) == {}
    pod["metadata"]["annotations"] |= PREFERRED
    plan = paper.plan(**narrowed)
    assert (plan.steps, plan.failed, [verdict.drift for _, verdict in plan.verdicts]) == ((), False, [True])
    assert "ns/a: Its Workload has another topologyRequest" in warned(plan)


def test_an_imported_risk_is_named_where_the_work_is_not_selected(paper):
    paper.job("a", {f"{KUEUE}max-exec-time-seconds": "60"})
    paper.import_all(accept_risks=["deadline"])
    assert "(risk deadline)" in warned(paper.plan(kinds=["Pod"]))
