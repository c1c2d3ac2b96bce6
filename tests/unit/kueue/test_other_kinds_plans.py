"""The plans for the kinds that operators run."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import parse_amounts

from sandbox import objects as make
from tests.support.operators import (
    CREW,
    GPU,
    JOB_KINDS,
    LWS,
    Operator,
    kueues_cases,
    manifest,
    ray_cluster,
    template,
)
from tests.support.paper import NS, Paper, verdicts, warned
from tests.support.safety import MANAGED, QUEUE
from tests.support.scene import GROUP_NAME, ROOMY

ALL = {"kinds": ["all"], "accept_risks": ["resize"]}
ANY_OWNER = {"accept_risks": ["foreign_owner", "resize"]}
MERGED = {"numNodes": 2, "resourcesPerNode": {"requests": {"memory": "1Gi"}}}


def start(paper, kind, name="job", labels=None, **spec):
    return Operator(paper, "cpu-node", "gpu-node").start(manifest(kind, NS, name, labels, **spec))


def two_pools():
    paper = Paper()
    paper.cluster_queue["spec"] = make.cluster_queue("cq", {"cpu": ROOMY, "gpu": ROOMY})["spec"]
    for pool in ("cpu", "gpu"):
        paper.add(make.flavor(pool, {"pool": pool}))
        paper.add(make.node(f"{pool}-node", {"pool": pool}))
    return paper


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_a_job_is_one_unit_and_each_pod_set_has_the_flavor_of_its_own_pods(kind):
    paper = two_pools()
    start(paper, kind)
    plan = paper.plan(**ALL | ANY_OWNER)
    assert verdicts(plan) == {"job": "imported"}
    expected = [("cpu", "1")] * (kind != "JAXJob") + [("gpu", "4")] + [("cpu", "500m")] * (kind == "RayJob")
    assert [(each.flavors["cpu"], each.usage["cpu"]) for each in plan.steps[0].assignments] == expected
    assert paper.quota(GPU, **ALL)["cq", "gpu"] == ("0", "2")


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_later_runs_leave_it_be_and_sweep_it_when_it_is_gone(paper, kind):
    job = start(paper, kind)
    [workload] = paper.import_all(**ALL)
    if kind == "RayService":
        assert verdicts(paper.plan(**ALL)) == {"job": "imported"}
        paper.get("RayCluster", NS, "job-c")["metadata"]["labels"] = {QUEUE: "main"}
    assert verdicts(paper.plan(**ALL)) == {"job": "unchanged"}
    assert verdicts(paper.plan(**ALL, kueue_version=None)) == {"job": "unchanged"}
    assert paper.plan(**ANY_OWNER).steps == paper.recovery().ended == ()
    assert verdicts(paper.plan(state="absent")) == {"job": "removed"}
    paper.objects.remove(job)
    assert [each.name for each in paper.recovery().ended] == [workload["metadata"]["name"]]


@pytest.mark.parametrize("case", kueues_cases(NS), ids=lambda case: case["object"]["metadata"]["name"])
def test_pod_sets_charge_and_priority_equal_kueues_own_answers(paper, case):
    for obj in (*case["needs"], case["object"]):
        paper.add(obj)
    # With no version, a TrainJob is planned by the newest rules, which are those of the answers.
    [step] = paper.plan(**ALL, kueue_version=None if case["object"]["kind"] == "TrainJob" else "v0.19.2").steps
    assert [(each.name, each.count, parse_amounts(each.usage)) for each in step.assignments] == [
        (each["name"], each["count"], parse_amounts(each["resourceUsage"])) for each in case["expected"]["podSets"]
    ]
    assert step.priority.value == case["expected"]["priority"]


def test_an_edited_runtime_is_drift(paper):
    start(paper, "TrainJob")
    paper.import_all(**ALL)
    lead = paper.get("TrainingRuntime", NS, "job")["spec"]["template"]["spec"]["replicatedJobs"][0]
    lead["template"]["spec"]["template"] = template({"cpu": "3"})
    assert "cpu for each pod in lead: 1 in the Workload, 3 now" in verdicts(paper.plan(**ALL))["job"]


def test_a_pod_set_that_holds_nothing_needs_no_node_and_is_not_forecast():
    paper, cluster = two_pools(), ray_cluster()
    cluster["workerGroupSpecs"].append({"groupName": "idle", "replicas": 0, "template": template(CREW)})
    start(paper, "RayCluster", "ray", **cluster)
    start(paper, "JobSet", "set")["status"]["replicatedJobsStatus"][0] |= {"ready": 0, "succeeded": 1}
    paper.get("Pod", NS, "set-lead")["status"] = {"phase": "Succeeded"}
    assert verdicts(paper.plan(**ALL)) == {"ray": "imported", "set": "imported"}
    assert paper.quota("cpu", **ALL) == {("cq", "cpu"): ("0", "1"), ("cq", "gpu"): ("0", "8")}


@pytest.mark.parametrize(("node", "flavor"), [("gpu-node", "gpu"), ("gone", "cpu")])
def test_a_component_that_has_finished_is_charged_where_it_ran(node, flavor):
    paper = two_pools()
    start(paper, "AppWrapper")
    pod = paper.get("Pod", NS, "job-lead")
    pod["status"], pod["spec"]["nodeName"] = {"phase": "Succeeded"}, node
    [step] = paper.plan(**ALL).steps
    assert [each.flavors["cpu"] for each in step.assignments] == [flavor, "gpu"]


def test_the_pods_of_a_wrapped_job_are_told_apart_by_role():
    paper = two_pools()
    inner = manifest("XGBoostJob", None, "inner")
    pod_sets = [
        {"path": f"template.spec.xgbReplicaSpecs.{role}.template", "replicas": count}
        for role, count in (("Worker", 2), ("Master", 1))
    ]
    wrapper = manifest("AppWrapper", NS, "job", components=[{"template": inner}])
    wrapper["status"]["componentStatus"] = [{"name": "inner", "podSets": pod_sets}]
    wrapper = paper.add(wrapper)
    start(paper, "XGBoostJob", "inner")["metadata"]["ownerReferences"] = make.owned_by(wrapper)
    [step] = paper.plan(kinds=["AppWrapper"]).steps
    assert [each.flavors["cpu"] for each in step.assignments] == ["gpu", "cpu"]


@pytest.mark.parametrize("kind", JOB_KINDS)
@pytest.mark.parametrize("earlier", [["Pod"], ["Pod", "Job"]])
def test_a_job_whose_parts_were_imported_is_not_charged_again(paper, kind, earlier):
    start(paper, kind)
    assert paper.import_all(kinds=earlier, **ANY_OWNER)
    plan = paper.plan(**ALL)
    assert plan.steps == ()
    assert "charged twice" in verdicts(plan)["job"]


@pytest.mark.parametrize(
    ("kind", "child"), [("TrainJob", "JobSet"), ("RayJob", "RayCluster"), ("RayService", "RayCluster")]
)
def test_a_child_is_not_imported_without_its_job(paper, kind, child):
    start(paper, kind)
    [verdict] = verdicts(paper.plan(kinds=[child])).values()
    assert verdict.startswith(f"skipped: It is part of a {kind}")


@pytest.mark.parametrize("kind", ["PyTorchJob", "TFJob"])
def test_a_wrapped_job_of_a_default_kind_is_not_imported_without_its_wrapper(paper, kind):
    paper.owned(make.training_job(kind, NS, "inner", {"Worker": 1}), paper.add(manifest("AppWrapper", NS, "job")))
    assert verdicts(paper.plan(**ANY_OWNER))["inner"].startswith("skipped: It is part of a AppWrapper")


@pytest.mark.parametrize(
    ("kind", "spec", "version", "verdict"),
    [
        ("RayJob", {}, "v0.14.8", "imported"),
        ("RayJob", {}, "v0.19.3", "in doubt"),
        ("RayJob", {}, "0.17", "in doubt"),
        ("RayJob", {"shutdownAfterJobFinishes": False}, "v0.19.2", "skipped: Kueue requires shutdownAfterJobFinishes"),
        ("RayService", {}, "v0.16.9", "skipped: Kueue manages this kind only from v0.17.0"),
        ("AppWrapper", {}, None, "in doubt"),
        ("SparkApplication", {}, None, "skipped: Kueue's version is unknown"),
        ("SparkApplication", {}, "v0.20.0", "skipped: The rules of Kueue 0.20.0 for this kind are not known"),
        ("JobSet", {}, None, "imported"),
        ("TrainJob", {}, "v0.19.2", "imported"),
        ("TrainJob", {"trainer": MERGED}, "v0.19.1", "imported"),
        ("TrainJob", {"trainer": MERGED}, "v0.19.2", "in doubt"),
        ("TrainJob", {}, "v0.16.0", "skipped: How Kueue v0.16.0 sizes"),
        ("TrainJob", {"trainer": {"command": ["tune", "run"]}}, "v0.19.2", "skipped: Its pod sets cannot be told"),
    ],
)
def test_derived_pod_sets_need_a_release_that_was_read_or_kueues_word(paper, kind, spec, version, verdict):
    start(paper, kind, **spec)
    plan = paper.plan(**ALL, kueue_version=version)
    assert ("in doubt" if plan.doubtful else verdicts(plan)["job"]).startswith(verdict)
    assert ("has Kueue confirm" in warned(plan)) == (verdict == "in doubt")


def test_an_amount_that_cannot_be_read_skips_only_its_job(paper):
    start(paper, "SparkApplication", "spark", driver={"memory": "2G"})
    wrapper = start(paper, "AppWrapper", "wrapper")
    wrapper["spec"]["components"][0]["template"]["spec"] = make.pod_spec({"cpu": "${CPUS}"})
    start(paper, "JobSet", "sound")
    rules = [{"match": {"resources": [GPU]}, "toLocalQueue": "main"}, {"toLocalQueue": "main"}]
    found = {name: verdict[:26] for name, verdict in verdicts(paper.plan(**ALL, rules=rules)).items()}
    assert found == {"sound": "imported", **dict.fromkeys(("spark", "wrapper"), "skipped: Kueue cannot read")}


def test_a_workload_that_kueue_has_accepted_settles_the_doubt(paper):
    start(paper, "TrainJob", trainer=MERGED)
    paper.import_all(**ALL, kueue_version="v0.20.0")
    assert verdicts(paper.plan(**ALL, kueue_version="v0.19.2")) == {"job": "unchanged"}


def test_the_plan_says_what_the_other_kinds_would_add(paper):
    for kind, name in (("TrainJob", "a"), ("TrainJob", "b"), ("LeaderWorkerSet", "c"), ("JobSet", "queued")):
        start(paper, kind, name, {QUEUE: "main"} if name == "queued" else None)
    added = f"add up to 1 LeaderWorkerSet, 2 TrainJobs: 12 pod(s) that ask for cpu 20, {GPU} 8."
    assert added in warned(paper.plan())
    assert "would add" not in warned(paper.plan(kinds=["Pod", "Job"])) + warned(paper.plan(**ANY_OWNER))


def test_the_pods_of_a_leader_worker_set_are_imported_one_by_one():
    paper = two_pools()
    start(paper, "LeaderWorkerSet", labels={"team": "a", **paper.priority("high", 9)})
    options = {"kinds": ["LeaderWorkerSet"], "label_selector": "team=a"}
    plan = paper.plan(**options)
    charged = [(step.assignments[0].flavors["cpu"], step.priority.value) for step in plan.steps]
    assert charged == [("cpu", 9), ("gpu", 9), ("gpu", 9)] * 2
    assert not any(GROUP_NAME in step.patch(step.work.lead)["metadata"]["labels"] for step in plan.steps)
    assert "StatefulSet" not in warned(plan)

    paper.import_all(**options)
    assert paper.plan(**ALL).steps == paper.plan().steps == ()
    for each in (plan, paper.plan(**options)):
        assert f"Later work of LeaderWorkerSet ns/job is not queued, so 4 {GPU}" in warned(each).replace("10 cpu, ", "")
    assert list(verdicts(paper.plan(state="absent")).values()).count("removed") == 6


def test_a_worker_that_is_replaced_alone_is_imported_by_the_next_run_or_else_named(paper):
    start(paper, "LeaderWorkerSet", replicas=1)
    worker = paper.get("Pod", NS, "job-0-1")
    paper.objects.remove(worker)
    paper.import_all(**ALL)
    paper.objects.append(worker)
    assert verdicts(paper.plan(**ALL)) == {"job-0": "unchanged", "job-0-1": "imported", "job-0-2": "unchanged"}
    late = paper.plan(**ALL, created_before="2025-01-01")
    assert "1 skipped pod(s) of LeaderWorkerSets run outside the queues: ns/job-0-1" in warned(late)


def test_the_leaders_of_a_set_with_hashed_groups_are_those_of_a_deployment(paper):
    group = paper.add(manifest("LeaderWorkerSet", NS, "job", {"team": "a"}, groupIdentity="Hash"))
    leaders = paper.controller("ReplicaSet", "job-1", owner=paper.controller("Deployment", "job", owner=group))
    paper.pod("leader", {f"{LWS}name": "job", f"{LWS}group-index": "5f" * 20, f"{LWS}worker-index": "0"}, owner=leaders)
    assert verdicts(paper.plan(kinds=["LeaderWorkerSet"], label_selector="team=a")) == {"leader": "imported"}


def test_a_suspended_ray_group_is_charged_though_it_has_no_pods():
    paper, cluster = two_pools(), ray_cluster()
    paper.cluster_queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][2]["nominalQuota"] = "0"
    cluster["workerGroupSpecs"].append(
        {"groupName": "idle", "replicas": 2, "suspend": True, "template": template(CREW)}
    )
    start(paper, "RayCluster", **cluster)
    assert paper.quota(GPU, **ALL) == {("cq", "cpu"): ("0", "0"), ("cq", "gpu"): ("0", "4")}


def test_sparks_skip_asks_for_the_version_only_if_that_is_unknown(paper):
    start(paper, "SparkApplication")
    assert "Set kueue_version" in verdicts(paper.plan(**ALL, kueue_version=None))["job"]
    assert "kueue_version" not in verdicts(paper.plan(**ALL, kueue_version="v0.20.0"))["job"]


def test_a_leader_worker_sets_pods_that_were_imported_alone_stay_so(paper):
    start(paper, "LeaderWorkerSet", replicas=1)
    paper.import_all(**ANY_OWNER)
    assert MANAGED in paper.get("Pod", NS, "job-0-1")["metadata"]["labels"]
    assert verdicts(paper.plan(**ALL)) == dict.fromkeys(("job-0", "job-0-1", "job-0-2"), "unchanged")


def test_single_pod_owners_frees_the_pods_of_the_nearest_controller(paper):
    argo = {"apiVersion": "argoproj.io/v1alpha1"}
    workflow = paper.controller("Workflow", "flow", owner=paper.controller("CronWorkflow", "cron", **argo), **argo)
    paper.pod("helper", owner=paper.pod("step", owner=workflow))
    paper.pod("rank", owner=paper.controller("Gang", "gang", owner=workflow, apiVersion="example.com/v1"))
    paper.pod("namesake", owner=paper.controller("Workflow", "other", apiVersion="example.com/v1"))
    plan = paper.plan(single_pod_owners=[" workflow.Argoproj.io"])
    assert {step.work.lead.name for step in plan.steps} == {"step", "helper"}
    assert paper.plan().steps == ()


@pytest.mark.parametrize("text", ["Workflow", "argoproj.io/Workflow", "Workflow.argoproj.io/v1alpha1", ""])
def test_a_single_pod_owner_needs_its_group(paper, text):
    with pytest.raises(Failure, match=r"Write Kind\.group"):
        paper.plan(single_pod_owners=[text])
