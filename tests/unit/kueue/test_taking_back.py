"""What an undo finds of a queued Deployment or StatefulSet, whatever has happened to it since."""

import json

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.controllers.deployment import DEPLOYMENT
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.controllers.statefulset import STATEFUL_SET
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.sources import (
    read_source,
    template_digest,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.future_work.freezing import (
    alignment_patch,
    start_patch,
    thaw_patch,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.future_work.pairing import kept_together
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.selection.made_groups import (
    about_made_groups,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.undo import plan_left_over

from sandbox import objects as make
from tests.support.made_groups import ADDED, PARENT, RECORD, group_marks, record_of
from tests.support.operators import Operator, manifest
from tests.support.paper import NOW, NS, verdicts
from tests.support.safety import MANAGED, QUEUE
from tests.support.scene import GROUP_NAME

ABSENT = {"state": "absent"}
OURS = [{"manager": "batchops-scheduling-1f", "fieldsV1": {"f:metadata": {"f:labels": {f"f:{QUEUE}": {}}}}}]
SETTLED = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "updateRevision": "c-2"}


def queued(paper, kind):
    controller = paper.add(make.controller(kind, NS, "c", {QUEUE: "main"}, replicas=1) | {"status": dict(SETTLED)})
    controller["metadata"]["annotations"] = record_of({QUEUE: "main"})
    controller["spec"]["template"]["metadata"]["annotations"] = {PARENT: kind.lower()}
    return controller


def waiting_pod(paper, deployment):
    """As Kueue's webhook leaves it, with the Workload that Kueue makes for it."""
    pod = paper.pod(
        "waiting",
        {QUEUE: "main", MANAGED: "true"},
        owner=paper.controller("ReplicaSet", "c-1", owner=deployment),
        annotations={PARENT: "deployment"},
        schedulingGates=[{"name": "kueue.x-k8s.io/admission"}, {"name": "example.com/own"}],
    )
    paper.workload("of-kueue", pod)


def group_of(paper, owner, pods=None):
    """Imported as release 1.1.0 did."""
    pods = pods or [paper.pod("c-0", owner=owner)]
    for pod in pods:
        marks = group_marks("g", len(pods), of_stateful_set=owner["kind"] == "StatefulSet")
        pod["metadata"] |= {section: pod["metadata"][section] | values for section, values in marks.items()}
    workload = paper.workload("g", pods[0], holds={"cpu": "1"})
    workload["metadata"]["labels"] = {"scheduling.batchops.io/imported": "true"}
    workload["metadata"]["annotations"] = {"kueue.x-k8s.io/is-group-workload": "true"}
    return pods[0], workload


def taken_back(paper, **options):
    return sorted(step.work.subject[2] for step in paper.plan(**ABSENT, **options).all_steps)


def lose_the_record(controller):
    controller["metadata"] |= {"annotations": {}, "managedFields": OURS}


def roll_back_after_an_undo(controller):
    controller["metadata"] |= {"annotations": {}, "labels": {}}


@pytest.mark.parametrize(
    "change",
    [
        lose_the_record,
        roll_back_after_an_undo,
        lambda each: each["status"].update(replicas=2),
        lambda each: each["spec"].update(paused=True),
    ],
)
def test_a_deployment_is_taken_back_with_its_waiting_pods(paper, change):
    deployment = queued(paper, "Deployment")
    waiting_pod(paper, deployment)
    change(deployment)
    plan = paper.plan(**ABSENT)
    (source,), (undo,) = plan.future, plan.steps
    patch = start_patch(source.source, {})
    assert patch["metadata"]["labels"] == dict.fromkeys(deployment["metadata"]["labels"])
    assert patch["spec"]["template"]["metadata"]["annotations"] == {PARENT: None}
    assert undo.deletes
    assert undo.patch(undo.work.lead)["spec"] == {"schedulingGates": [{"name": "example.com/own"}]}


def test_a_deployment_that_its_owner_has_queued_is_left_alone(paper):
    deployment = queued(paper, "Deployment")
    waiting_pod(paper, deployment)
    deployment["metadata"]["annotations"] = {}
    assert taken_back(paper) == []
    # Kueue then marks every template.
    deployment["metadata"]["labels"], paper.configuration["manageJobsWithoutQueueName"] = {}, True
    assert taken_back(paper) == []


def test_the_pods_of_a_deployment_that_stays_queued_stay_too(paper):
    deployment = queued(paper, "Deployment")
    waiting_pod(paper, deployment)
    deployment["metadata"]["managedFields"] = [
        {"manager": "argocd", "operation": "Apply", "fieldsV1": {"f:spec": {"f:paused": {}}}}
    ]
    assert verdicts(paper.plan(**ABSENT))["waiting"].startswith("failed: Its controller is still queued")


def give_it_to_kueue(pod, workload):
    del pod["metadata"]["annotations"][ADDED]
    workload["metadata"]["labels"] = {}


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (give_it_to_kueue, {}),
        (lambda pod, _: pod["metadata"].update(deletionTimestamp=NOW), {}),
        (lambda *_: None, {"label_selector": "on=controller"}),
    ],
)
def test_a_stateful_set_takes_its_group_along_in_any_state(paper, change, options):
    stateful_set = queued(paper, "StatefulSet")
    stateful_set["metadata"]["labels"]["on"] = "controller"
    stateful_set["spec"]["replicas"] = 3
    change(*group_of(paper, stateful_set))
    assert taken_back(paper, **options) == ["c", "g"]
    assert paper.plan(**ABSENT, **options).steps[0].deletes


@pytest.mark.parametrize("refused", [0, 1])
def test_a_stateful_set_and_its_group_are_refused_together(paper, refused):
    group_of(paper, queued(paper, "StatefulSet"))
    plan = paper.plan(**ABSENT)
    assert kept_together(plan) == plan
    assert kept_together(plan.without([(plan.all_steps[refused], "No.")])).all_steps == ()


def test_a_group_is_not_taken_back_without_its_stateful_set(paper):
    pod, _ = group_of(paper, queued(paper, "StatefulSet"))
    pod["metadata"]["labels"]["on"] = "pod"
    assert verdicts(paper.plan(**ABSENT, label_selector="on=pod"))["g"].startswith("failed: Its controller is still")


def test_a_whole_group_is_named_and_a_half_done_one_taken_back(paper):
    stateful_set = queued(paper, "StatefulSet")
    group_of(paper, stateful_set)
    snapshot = paper.snapshot(paper.options())
    assert "has queued the StatefulSet ns/c." in next(about_made_groups(snapshot))
    assert (paper.plan().steps, plan_left_over(snapshot).steps) == ((), ())

    roll_back_after_an_undo(stateful_set)
    stateful_set["spec"]["template"]["metadata"]["annotations"] = {}
    snapshot = paper.snapshot(paper.options(state="absent"))
    assert [undo.work.title for undo in plan_left_over(snapshot).steps] == ["ns/g"]
    assert list(about_made_groups(snapshot)) == []


def test_so_is_the_group_of_a_leader_worker_set(paper):
    owner = Operator(paper).start(manifest("LeaderWorkerSet", NS, "set", replicas=1))
    pod, _ = group_of(paper, owner, paper.all("Pod"))
    assert "the pod group ns/g of a LeaderWorkerSet" in next(about_made_groups(paper.snapshot(paper.options())))
    assert (paper.plan(kinds=["all"]).steps, taken_back(paper, kinds=["LeaderWorkerSet"])) == ((), ["g"])
    del pod["metadata"]["labels"][MANAGED]
    (undo,) = plan_left_over(paper.snapshot(paper.options())).steps
    assert undo.patch(undo.work.lead)["metadata"]["labels"][GROUP_NAME] is None


def frozen_for_an_undo(paper, kind, status, **notes):
    field, value = kind.freeze
    obj = paper.add(make.controller(kind.name, NS, "c", **{field: value}) | {"status": SETTLED | status})
    frozen = {"restore": {field: None}, "template": template_digest(obj["spec"]["template"]), **notes}
    record = {"format": 1, "labels": {}, "before": {"labels": {}, "annotations": {}}, "frozen": frozen}
    obj["metadata"]["annotations"] = {RECORD: json.dumps(record)}
    return read_source(kind, obj, paper.options())


def replica_set(pods, *, image="example.com/app:1", marked=False, seen=1):
    obj = make.controller("ReplicaSet", NS, "c", replicas=pods) | {
        "status": {"replicas": pods, "observedGeneration": seen}
    }
    obj["metadata"]["generation"], template = 1, obj["spec"]["template"]
    template["spec"]["containers"][0]["image"] = image
    template["metadata"]["annotations"] = {PARENT: "deployment"} if marked else {}
    return obj


@pytest.mark.parametrize(
    ("rolling", "updated", "replica_sets", "thaws"),
    [
        (True, 1, [replica_set(2, image="old"), replica_set(1)], True),
        (True, 0, [replica_set(2, image="old"), replica_set(1)], False),
        (False, 1, [replica_set(2, image="old"), replica_set(1)], False),
        (True, 1, [replica_set(2, image="old"), replica_set(1, seen=0)], False),
        (True, 1, [replica_set(0, image="old", marked=True), replica_set(1)], False),
    ],
)
def test_a_rollout_is_thawed_once_kubernetes_counts_its_new_pods_again(paper, rolling, updated, replica_sets, thaws):
    source = frozen_for_an_undo(paper, DEPLOYMENT, {"replicas": 3, "updatedReplicas": updated}, rolling=rolling)
    assert bool(thaw_patch(source, DEPLOYMENT, replica_sets)) == thaws


@pytest.mark.parametrize(("notes", "aligned"), [({"revision": "c-1"}, ["c-1"]), ({}, ["c-0", "c-1"])])
def test_a_stateful_sets_outdated_pods_stay_outdated(paper, notes, aligned):
    source = frozen_for_an_undo(paper, STATEFUL_SET, {}, **notes)
    pods = {each: make.pod(NS, each, {"controller-revision-hash": each}) for each in ("c-0", "c-1", "c-2")}
    assert [name for name, pod in pods.items() if alignment_patch(source, STATEFUL_SET, pod)] == aligned


@pytest.mark.parametrize(
    ("suspended", "workload", "expected"),
    [
        (False, {"holds": {"cpu": "1"}}, None),
        (True, {}, {"suspend": False}),
        (True, None, {"suspend": False}),
        (True, {"holds": {"cpu": "1"}}, "failed: Kueue is just starting or stopping it"),
    ],
)
def test_the_jobs_of_a_queued_cron_job_go_with_it(paper, suspended, workload, expected):
    cron_job = paper.add(make.controller("CronJob", NS, "c"))
    cron_job["spec"]["jobTemplate"]["metadata"] = {"labels": {QUEUE: "main"}}
    job = paper.job("j", {QUEUE: "main"}, owner=cron_job)
    job["spec"]["suspend"], job["metadata"]["generation"] = suspended, 3
    if workload is not None:
        paper.workload("of-kueue", job, **workload)
    assert taken_back(paper) == []

    cron_job["metadata"]["annotations"] = record_of({QUEUE: "main"})
    plan = paper.plan(**ABSENT)
    if isinstance(expected, str):
        assert verdicts(plan)["j"].startswith(expected)
        return
    [step] = plan.steps
    patch = step.patch(step.work.lead)
    assert (patch["metadata"]["labels"], patch.get("spec"), step.adopts) == ({QUEUE: None}, expected, True)
