"""What a back-out takes out of Kueue and what it leaves, told from the objects alone."""

import json

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.backout import plan_backout
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.undo import plan_left_over

from sandbox import objects as make
from tests.support.made_groups import record_of
from tests.support.operators import manifest
from tests.support.paper import NS, set_condition, warned
from tests.support.safety import MANAGED, QUEUE
from tests.support.scene import GROUP_NAME

KUEUE, OURS = "kueue.x-k8s.io/", "scheduling.batchops.io/"
CLASS = f"{KUEUE}priority-class"
ROUTED = {f"{OURS}routed": json.dumps({"format": 1, "labels": {QUEUE: "main"}})}
IMPORTED = {f"{OURS}added": json.dumps({"format": 1, "labels": {QUEUE: "main"}, "annotations": {}})}
LEAVING = {f"{OURS}leaving": "true"}
LABEL = {"f:metadata": {"f:labels": {f"f:{QUEUE}": {}}}}
CREATED = {"f:spec": {"f:suspend": {}, "f:template": {}}}
SUSPEND = {"f:spec": {"f:suspend": {}}}
HOLDS = {"holds": {"cpu": "1"}}


def owns(manager, fields, operation="Update"):
    return {"manager": manager, "operation": operation, "fieldsV1": fields}


def applied(**manifest):
    return {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest)}


def marked(obj, annotations=ROUTED, *managers):
    obj["metadata"] |= {"annotations": annotations, "managedFields": list(managers)}
    return obj


def routed_job(paper, annotations=ROUTED, *managers, **spec):
    return marked(paper.job("j", {QUEUE: "main"}, **spec), annotations, *managers)


def plan_of(paper):
    options = paper.options(state="absent", kinds=["all"])
    return plan_backout(paper.snapshot(options), options)


def fates(paper):
    """By name, `removed` or the code of the reason why not."""
    plan = plan_of(paper)
    left = {work.subject[2]: str(verdict.reason.code) for work, verdict in plan.verdicts}
    return left | {step.work.subject[2]: "removed" for step in plan.all_steps}


def only_patch(paper):
    [step] = plan_of(paper).steps
    return step.patch(step.work.lead)


@pytest.mark.parametrize(
    ("annotations", "managers", "fate"),
    [
        (ROUTED, [], "removed"),
        (ROUTED | applied(metadata={"labels": {}}), [owns("kubectl", CREATED)], "removed"),
        (ROUTED, [owns("batchops-scheduling-0a1b", LABEL)], "removed"),
        (IMPORTED, [owns("batchops-scheduling", LABEL)], "removed"),
        ({}, [owns("kubectl-create", CREATED)], "removed"),
        ({}, [owns("kubectl-create", LABEL)], "manifest_names_queue"),
        (ROUTED, [owns("kubectl-create", LABEL)], "manifest_names_queue"),
        (IMPORTED, [owns("batchops-scheduling", LABEL), owns("flux", LABEL, "Apply")], "manifest_names_queue"),
        (IMPORTED | applied(metadata={"labels": {QUEUE: "main"}}), [], "manifest_names_queue"),
        ({}, [], "label_of_unknown_origin"),
        ({}, [owns("batchops-scheduling", LABEL)], "label_of_unknown_origin"),
        ({f"{OURS}routed": '{"format": 2}'}, [], "unreadable_record"),
    ],
)
def test_work_leaves_only_if_it_shows_that_its_manifest_names_no_queue(paper, annotations, managers, fate):
    paper.workload("w", routed_job(paper, annotations, *managers), **HOLDS)
    assert fates(paper) == {"j": fate}


@pytest.mark.parametrize(
    ("annotations", "managers", "fate"),
    [
        ({}, [owns("kubectl-create", CREATED)], "removed"),
        ({}, [owns("kueue", SUSPEND)], "removed"),
        ({}, [owns("kubectl-patch", SUSPEND)], "stopped_on_purpose"),
        ({}, [owns("flux", CREATED, "Apply")], "stopped_on_purpose"),
        (applied(spec={"suspend": True}), [], "stopped_on_purpose"),
        ({f"{KUEUE}admission-gated-by": "example.com/budget"}, [], "stopped_on_purpose"),
    ],
)
def test_a_suspended_job_starts_only_if_kueue_has_suspended_it(paper, annotations, managers, fate):
    paper.workload("w", routed_job(paper, ROUTED | annotations, *managers, suspend=True))
    assert fates(paper) == {"j": fate}


def deactivate(_paper, _job, workload):
    workload["spec"]["active"] = False


def evict(_paper, _job, workload):
    set_condition(workload, "Evicted")


def assign_topology(_paper, _job, workload):
    workload["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"] = {"levels": [], "domains": []}


def provision(_paper, _job, workload):
    workload["status"]["admissionChecks"] = [{"name": "nodes", "state": "Ready"}]


def gate_template(_paper, job, _workload):
    job["spec"]["template"]["spec"]["schedulingGates"] = [{"name": f"{KUEUE}topology"}]


def send_elsewhere(_paper, job, _workload):
    job["spec"]["managedBy"] = f"{KUEUE}multikueue"


def suspend_after_a_start(_paper, job, _workload):
    job["spec"]["suspend"], job["metadata"]["generation"] = True, 3


def manage_all_jobs(paper, _job, _workload):
    paper.configuration["manageJobsWithoutQueueName"] = True


@pytest.mark.parametrize(
    ("befall", "fate"),
    [
        (deactivate, "stopped_on_purpose"),
        (evict, "starting_or_stopping"),
        (assign_topology, "gated_template"),
        (gate_template, "gated_template"),
        (provision, "admission_check"),
        (send_elsewhere, "runs_elsewhere"),
        (suspend_after_a_start, "starting_or_stopping"),
        (manage_all_jobs, "would_be_suspended"),
    ],
)
def test_a_job_that_needs_kueue_stays(paper, befall, fate):
    job = routed_job(paper)
    befall(paper, job, paper.workload("w", job, **HOLDS))
    assert fates(paper) == {"j": fate}


@pytest.mark.parametrize(("policy", "fate"), [("Hold", "removed"), ("HoldAndDrain", "queue_drained")])
@pytest.mark.parametrize("queue", ["queue", "cluster_queue"])
def test_an_evicted_job_starts_unless_its_queue_was_drained(paper, queue, policy, fate):
    set_condition(paper.workload("w", routed_job(paper, suspend=True)), "Evicted")
    getattr(paper, queue)["spec"]["stopPolicy"] = policy
    assert fates(paper) == {"j": fate}


def test_a_pod_loses_what_kueue_and_the_route_gave_it_and_keeps_its_own(paper):
    gates = [{"name": name} for name in ("example.com/mine", f"{KUEUE}admission", f"{KUEUE}topology")]
    pod = paper.pod("p", {QUEUE: "main", MANAGED: "true", CLASS: "own"}, schedulingGates=gates)
    marked(pod, ROUTED | {f"{KUEUE}role-hash": "a"})["metadata"]["finalizers"] = [MANAGED, "example.com/mine"]
    assert only_patch(paper) == {
        "metadata": {
            "labels": {QUEUE: None, MANAGED: None},
            "annotations": {f"{OURS}routed": None, f"{KUEUE}role-hash": None},
            "finalizers": ["example.com/mine"],
        },
        "spec": {"schedulingGates": gates[:1]},
    }


@pytest.mark.parametrize(
    ("kind", "spec", "resumed"),
    [
        ("JobSet", {"suspend": True}, {"suspend": False}),
        ("MPIJob", {"runPolicy": {"suspend": True}}, {"runPolicy": {"suspend": False}}),
    ],
)
def test_a_job_with_children_is_unlabelled_first_and_resumed_by_any_later_run(paper, kind, spec, resumed):
    job = marked(paper.add(manifest(kind, NS, "j", {QUEUE: "main"}, **spec)))
    [step] = plan_of(paper).steps
    assert step.needs_proof_between_patches
    assert step.first_patch(step.work.lead) == {"metadata": {"labels": {QUEUE: None}, "annotations": LEAVING}}

    marked(job, ROUTED | LEAVING)["metadata"]["labels"] = {}
    [step] = plan_left_over(paper.snapshot(paper.options(kinds=[kind]))).steps
    assert step.patch(step.work.lead)["spec"] == resumed


def test_a_workload_goes_without_starting_the_job_that_its_owner_has_taken_out_of_the_queue(paper):
    paper.workload("w", paper.job("j", suspend=True))
    assert (fates(paper), only_patch(paper)) == ({"j": "removed"}, None)


def test_a_group_stays_whole_if_one_pod_names_the_queue(paper):
    group = {QUEUE: "main", MANAGED: "true", GROUP_NAME: "g"}
    marked(paper.pod("old", group), IMPORTED)
    marked(paper.pod("replacement", group), {}, owns("pipeline", LABEL))
    assert fates(paper) == {"g": "manifest_names_queue"}


def test_a_job_stays_if_kueue_would_stop_its_child(paper):
    job_set = marked(paper.add(manifest("JobSet", NS, "set", {QUEUE: "main"})))
    paper.job("child", {QUEUE: "main"}, owner=job_set)
    marked(paper.add(manifest("RayJob", NS, "no-cluster-yet", {QUEUE: "main"})))
    assert fates(paper) == {"set": "child_names_queue", "no-cluster-yet": "starting_or_stopping"}


@pytest.mark.parametrize(
    ("annotations", "managers", "fate"),
    [
        (record_of({QUEUE: "main"}), [], "removed"),
        (record_of({QUEUE: "main"}), [owns("argocd-controller", LABEL, "Apply")], "manifest_names_queue"),
        (applied(metadata={}), [owns("batchops-scheduling", LABEL)], "removed"),
        ({}, [owns("batchops-scheduling", LABEL)], "record_dropped"),
        ({}, [owns("helm", LABEL)], "manifest_names_queue"),
    ],
)
def test_a_deployment_and_its_pods_leave_or_stay_together(paper, annotations, managers, fate):
    web = marked(paper.add(make.controller("Deployment", NS, "web", {QUEUE: "main"})), annotations, *managers)
    replicas, queued = paper.controller("ReplicaSet", "web-1", owner=web), {QUEUE: "main", MANAGED: "true"}
    marked(paper.pod("imported", queued, owner=replicas), IMPORTED)
    born = paper.pod("born", queued, owner=replicas)
    marked(born, {f"{KUEUE}pod-suspending-parent": "deployment"}, owns("kube-controller-manager", LABEL))
    of_pods = "removed" if fate == "removed" else "controller_stays"
    assert fates(paper) == {"web": fate, "imported": of_pods, "born": of_pods}


def test_a_job_leaves_whose_cron_job_a_killed_run_has_taken_back(paper):
    nightly = paper.add(make.controller("CronJob", NS, "nightly"))
    routed_job(paper, {}, owns("kube-controller-manager", LABEL), owner=nightly)
    assert fates(paper) == {"j": "removed"}


def test_work_outside_kueue_does_not_count_and_a_workload_of_an_unknown_kind_is_named(paper):
    paper.pod("plain")
    paper.job("paused", suspend=True)
    set_condition(routed_job(paper), "Complete")
    paper.workload("of-a-notebook", paper.controller("Notebook", "n"), **HOLDS)
    assert fates(paper) == {}
    assert f"{NS}/of-a-notebook stay" in warned(plan_of(paper))
