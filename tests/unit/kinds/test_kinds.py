import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.abilities import Queueable
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import (
    CONTROLLERS,
    GANGS,
    KINDS,
    QUEUEABLE,
    kind_for,
)

from sandbox import objects as make

SPEC = make.pod_spec()
POD, JOB, PYTORCH_JOB, TF_JOB = QUEUEABLE[:4]


def conditions(*types):
    return {"conditions": [{"type": each, "status": "True"} for each in types]}


@pytest.mark.parametrize(
    ("api_version", "name", "among", "found"),
    [
        ("batch/v1", "Job", KINDS, "batch/v1"),
        ("batch.volcano.sh/v1alpha1", "Job", KINDS, None),
        ("kubeflow.org/v1", "MPIJob", GANGS, "kubeflow.org/v1"),
        ("kubeflow.org/v2beta1", "MPIJob", GANGS, "kubeflow.org/v2beta1"),
        ("kubeflow.org/v1beta2", "TFJob", QUEUEABLE, "kubeflow.org/v1"),
        ("kubeflow.org/v2beta1", "MPIJob", QUEUEABLE[:4], None),
        ("v1", "Pod", GANGS, None),
    ],
)
def test_a_kind_is_found_by_group_version_and_ability(api_version, name, among, found):
    kind = kind_for(api_version, name, among)
    assert (kind and kind.resource.api_version) == found


def test_kueues_names_for_the_kinds():
    assert [(kind.framework, kind.hook, kind.may_be_gang_member) for kind in QUEUEABLE[:4]] == [
        ("pod", "vpod.kb.io", True),
        ("batch/job", "vjob.kb.io", True),
        ("kubeflow.org/pytorchjob", "vpytorchjob.kb.io", False),
        ("kubeflow.org/tfjob", "vtfjob.kb.io", False),
    ]


@pytest.mark.parametrize(
    ("kind", "obj", "states"),
    [
        (POD, {"status": make.RUNNING}, {"ready"}),
        (POD, {"status": {"phase": "Failed"}}, {"finished"}),
        (POD, {"status": {}, "metadata": {"deletionTimestamp": "now"}}, {"ending"}),
        (JOB, {"spec": {"parallelism": 3}, "status": {"ready": 2, "succeeded": 1}}, {"ready"}),
        (JOB, {"spec": {"suspend": True}}, {"suspended"}),
        (JOB, {"status": conditions("FailureTarget")}, {"ending"}),
        (JOB, {"status": conditions("Complete")}, {"finished"}),
        (TF_JOB, {"status": conditions("Running"), "spec": {"suspend": True}}, {"ready"}),
        (
            TF_JOB,
            {"status": conditions("Succeeded"), "spec": {"runPolicy": {"suspend": True}}},
            {"finished", "suspended"},
        ),
    ],
)
def test_states(kind, obj, states):
    obj = {"metadata": {}, "spec": {}, **obj}
    assert {
        state for state in ("ready", "suspended", "ending", "finished") if getattr(kind, f"is_{state}")(obj)
    } == states


def test_a_jobs_pod_set_lacks_the_generated_labels_that_rules_still_see():
    job = make.job("ns", "job", {"team": "a"}, pods=5, completions=3)
    job["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    job["spec"]["template"] = {"metadata": {"labels": {"job-name": "job", "team": "b"}}, "spec": SPEC}
    template = {"metadata": {"labels": {"team": "b"}, "annotations": {}}, "spec": SPEC}
    assert JOB.pod_sets(job) == [{"name": "main", "count": 3, "minCount": 2, "template": template}]
    assert JOB.labels(job) == {"job-name": "job", "team": "a"}


def test_kueue_sees_the_replica_types_that_it_knows_in_its_order_and_the_operator_sees_all():
    job = make.training_job("TFJob", "ns", "job", {"Evaluator": 1, "Worker": 0, "chief": 1, "PS": None})
    for name, entry in job["spec"]["tfReplicaSpecs"].items():
        entry["template"] = {"metadata": {"labels": {"from": name}}, "spec": SPEC | {"priorityClassName": name}}
    assert [(each["name"], each["count"]) for each in TF_JOB.pod_sets(job)] == [
        ("ps", 1),
        ("worker", 0),
        ("evaluator", 1),
    ]
    assert sum(each.replicas for each in TF_JOB.replica_types(job)) == 3
    assert (TF_JOB.labels(job), TF_JOB.priority_class(job)) == ({"from": "PS"}, "PS")
    job["spec"]["runPolicy"] = {"schedulingPolicy": {"priorityClass": "stated"}}
    assert TF_JOB.priority_class(job) == "stated"


def test_each_kind_finds_a_pods_pod_set_in_its_own_label():
    labels = {"training.kubeflow.org/replica-type": "Master", "training.kubeflow.org/job-role": "launcher"}
    kinds = JOB, PYTORCH_JOB, kind_for("kubeflow.org/v2beta1", "MPIJob", KINDS)
    assert [kind.pod_set_of(make.pod("ns", "pod", labels)) for kind in kinds] == ["", "master", "launcher"]


def test_a_queue_label_alone_hands_over_a_job_but_not_a_pod():
    assert [kind.is_managed(JOB.queue_labels("main")) for kind in (JOB, POD)] == [True, False]
    assert POD.is_managed(POD.queue_labels("main"))


@pytest.mark.parametrize("kind", [*KINDS, *CONTROLLERS], ids=lambda kind: kind.name)
def test_each_kind_can_tell_whether_it_is_finished_and_ready(kind):
    assert not kind.is_finished({"status": {}})
    if isinstance(kind, Queueable):
        assert hasattr(kind, "ready_condition") or type(kind).is_ready is not Queueable.is_ready
