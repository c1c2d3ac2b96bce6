import json

import pytest
import yaml

from sandbox import objects as make
from sandbox.commands import ROOT
from tests.integration.gang.scene import (
    COSCHEDULING,
    GROUP_NAME,
    TASK_SPEC,
    VOLCANO,
    by_name,
    counts,
    links,
    pods_of,
    queue,
    reasons,
    training_job,
    warnings,
)


def test_a_volcano_group_is_derived_from_the_job(api, ns, converge):
    api.create(queue(ns))
    annotations = {"note": "{{ 6 * 7 }}", "kubectl.kubernetes.io/last-applied-configuration": "{}"}
    job = api.create(training_job(ns, annotations=annotations, minAvailable=3, queue=ns, priorityClass="high"))

    done = converge("podgroup")

    assert counts(done) == {"created": 1}
    group = api.get(VOLCANO, ns, "train")
    assert group["spec"] == {"minMember": 3, "minResources": {"cpu": "3"}, "queue": ns, "priorityClassName": "high"}
    assert group["metadata"]["ownerReferences"] == [make.owned_by(job)[0] | {"blockOwnerDeletion": True}]
    assert group["metadata"]["annotations"] == {
        "note": "{{ 6 * 7 }}",
        "scheduling.batchops.io/managed-fields": "spec.minMember,spec.minResources,spec.priorityClassName",
    }
    assert group["metadata"]["labels"] == {"scheduling.batchops.io/created-by": "podgroup"}
    assert done["diff"]["before"] == ""
    assert json.loads(done["diff"]["after"].partition(": ")[2])["spec"] == group["spec"]


def test_scheduler_plugins_and_overrides(api, ns, converge):
    api.create(training_job(ns, scheduleTimeoutSeconds=90, minResources={"memory": "1Gi"}))
    done = converge("podgroup", scheduler="scheduler-plugins")
    spec = {"minMember": 4, "minResources": {"memory": "1Gi"}, "scheduleTimeoutSeconds": 90}
    assert api.get(COSCHEDULING, ns, "train")["spec"] == spec
    assert done["report"]["links"][0]["labels"] == {"scheduling.x-k8s.io/pod-group": "train"}

    overrides = {"min_member": 5, "min_resources": {"cpu": 0.5}, "schedule_timeout_seconds": 10}
    done = converge("podgroup", scheduler="scheduler-plugins", **overrides)
    spec = {"minMember": 4, "minResources": {"cpu": "0.5"}, "scheduleTimeoutSeconds": 10}
    assert api.get(COSCHEDULING, ns, "train")["spec"] == spec
    assert "more than the pods that the job is sure to have" in warnings(done)


def test_all_six_kinds_by_default_and_batch_jobs_on_request(api, ns, converge):
    fields = {"MPIJob": "mpi", "XGBoostJob": "xgb", "PaddleJob": "paddle", "JAXJob": "jax"}
    types = {"Launcher": {"template": {"spec": make.pod_spec()}}, "Worker": {"replicas": 0}}
    api.create_all(
        [
            *(
                {"kind": kind, "metadata": make.metadata(ns, short), "spec": {f"{short}ReplicaSpecs": types}}
                for kind, short in fields.items()
            ),
            training_job(ns, "torch"),
            training_job(ns, "tf", {"PS": 2}, kind="TFJob"),
            make.job(ns, "batch", pods=5, completions=3) | {"status": None},
        ]
    )

    def sizes():
        return {name: group["spec"]["minMember"] for name, group in by_name(api, VOLCANO, ns).items()}

    converge("podgroup")
    kubeflow = {"mpi": 1, "xgb": 1, "paddle": 1, "jax": 1, "torch": 4, "tf": 2}
    assert sizes() == kubeflow
    converge("podgroup", kinds=["Job"])
    assert sizes() == kubeflow | {"batch": 3}


def test_a_short_last_wave_waits_only_where_min_member_says_so(api, ns, converge):
    uneven, _ = api.create_all(
        make.job(ns, name, pods=4, completions=count) for name, count in (("uneven", 6), ("even", 8))
    )
    options = {"scheduler": "scheduler-plugins", "kinds": ["Job"]}

    def sizes(kind):
        return {name: group["spec"]["minMember"] for name, group in by_name(api, kind, ns).items()}

    assert f"\nJob {ns}/uneven: minMember is 1" in warnings(converge("podgroup", **options))
    assert sizes(COSCHEDULING) == {"uneven": 1, "even": 4}
    done = converge("podgroup", min_member=4, **options)
    assert f"\nJob {ns}/uneven: the last wave has fewer pods" in warnings(done)

    labels, succeeded = uneven["spec"]["selector"]["matchLabels"], {"phase": "Succeeded"}
    api.create_all(make.pod(ns, f"uneven-{n}", labels, owner=uneven, status=succeeded) for n in range(4))
    converge("podgroup", min_member=4, **options)
    assert api.get(COSCHEDULING, ns, "uneven")["spec"] == {"minMember": 2, "minResources": {"cpu": "2"}}
    converge("podgroup", kinds=["Job"])
    assert sizes(VOLCANO) == {"uneven": 4, "even": 4}


def test_min_resources_is_what_the_server_makes_the_pods_request(api, ns, converge):
    job = training_job(ns, replicas={"Worker": 2})
    spec = job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]
    spec["containers"][0]["resources"] = {"requests": {"cpu": "2"}, "limits": {"cpu": "3", "nvidia.com/gpu": "4"}}
    api.create(job)
    pod = api.create(make.pod(ns, "like-its-pods", containers=spec["containers"]))
    converge("podgroup")
    assert pod["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "2", "nvidia.com/gpu": "4"}
    assert api.get(VOLCANO, ns, "train")["spec"]["minResources"] == {"cpu": "4", "nvidia.com/gpu": "8"}


def test_pods_are_not_linked_if_volcano_could_then_preempt_them(api, ns, run_module):
    for name, scheduler, policy in (
        ("exposed", "default-scheduler", {"minAvailable": 2}),
        ("whole", "default-scheduler", {}),
        ("volcanos", "volcano", {"minAvailable": 2}),
    ):
        api.create_all(pods_of(api.create(training_job(ns, name, **policy)), schedulerName=scheduler))
    done = run_module("podgroup", namespaces=[ns])
    run_module("pod_labels", selections=done["report"]["selections"])
    assert set(links(api, ns).values()) == {None, "whole", "volcanos"}
    unlinked = f"PyTorchJob {ns}/exposed: no pod of the job is linked"
    assert any(each.startswith(unlinked) for each in done["report"]["warnings"])

    run_module("pod_labels", selections=run_module("podgroup", namespaces=[ns], relink=True)["report"]["selections"])
    assert set(links(api, ns).values()) == {"exposed", "whole", "volcanos"}


def test_priority_classes_decide_which_pods_count(api, ns, run_module):
    api.create({"kind": "PriorityClass", "metadata": {"name": ns}, "value": 10})
    job = training_job(ns, minAvailable=2)
    job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"] = make.pod_spec({"cpu": "8"}, priorityClassName=ns)
    api.create(job)
    run_module("podgroup", namespaces=[ns])
    assert api.get(VOLCANO, ns, "train")["spec"]["minResources"] == {"cpu": "16"}


def test_only_real_drift_is_corrected(api, ns, converge):
    api.create(queue(ns))
    job = api.create(training_job(ns, priorityClass="high"))
    converge("podgroup")
    by_others = {
        "metadata": {"labels": {"team": "a"}, "annotations": {"volcano.sh/job-allocated-hypernode": "s0"}},
        "spec": {"minResources": {"cpu": "4000m"}, "queue": ns, "minTaskMember": {"worker": 1}},
        "status": {"phase": "Running"},
    }
    before = api.patch(api.get(VOLCANO, ns, "train"), by_others)
    assert counts(converge("podgroup")) == {"unchanged": 1}

    policy = {"schedulingPolicy": {"priorityClass": None}}
    api.patch(job, {"spec": {"pytorchReplicaSpecs": {"Worker": {"replicas": 7}}, "runPolicy": policy}})
    done = converge("podgroup")

    after = api.fresh(before)
    assert after["spec"] == {"minMember": 8, "minResources": {"cpu": "8"}, "queue": ns, "minTaskMember": {"worker": 1}}
    assert after["status"] == {"phase": "Running"}
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    assert after["metadata"]["labels"] == before["metadata"]["labels"]
    assert after["metadata"]["annotations"]["volcano.sh/job-allocated-hypernode"] == "s0"
    sides = [json.loads(done["diff"][side].partition(": ")[2])["spec"] for side in ("before", "after")]
    assert sides == [before["spec"], after["spec"]]

    converge("podgroup", queue="default")
    assert api.fresh(before)["spec"]["queue"] == "default"


def test_a_group_that_stays_in_another_queue_than_its_job_names_is_pointed_out(api, ns, run_module, converge):
    api.create(queue(ns))
    api.create_all([training_job(ns, queue="b"), training_job(ns, "names-none")])
    assert "not in the queue" not in warnings(run_module("podgroup", namespaces=[ns], queue=ns))
    kept = f"spec.queue stays {ns} instead of b"

    done = converge("podgroup")
    assert (counts(done), reasons(done)) == ({"unchanged": 2}, {"train": kept, "names-none": ""})
    assert f"\n{ns}/train ({kept}): the PodGroup is not in the queue that its job names" in warnings(done)

    assert reasons(converge("podgroup", min_resources={}))["train"] == f"spec.minResources, {kept}"
    assert api.get(VOLCANO, ns, "train")["spec"]["queue"] == ns
    assert "not in the queue" not in warnings(converge("podgroup", queue="default"))


def test_a_missing_or_closed_queue_fails_only_its_jobs(api, ns, run_module):
    api.create(queue(ns) | {"status": {"state": "Closed"}})
    api.create_all([training_job(ns, "a", queue="nowhere"), training_job(ns, "b", queue=ns), training_job(ns, "c")])
    for check in (True, False):
        result = run_module("podgroup", namespaces=[ns], check=check)
        assert counts(result) == {"created": 1, "failed": 2}
        assert "Queue nowhere does not exist. Create it" in result["msg"]
        assert f"Queue {ns} is Closed. Open it" in result["msg"]
        assert [link["name"] for link in result["report"]["links"]] == ["c"]
    assert list(by_name(api, VOLCANO, ns)) == ["c"]


def test_the_lines_to_add_silence_the_warning(api, ns, run_module):
    job = api.create(training_job(ns))
    result = run_module("podgroup", namespaces=[ns])
    assert f'"{GROUP_NAME}": "train"' in warnings(result)
    assert '"schedulerName": "volcano"' in warnings(result)

    heading = next(n for n, line in enumerate(result["text"]) if "ADD TO THE MANIFEST" in line)
    shown = yaml.safe_load("\n".join(result["text"][heading + 1 :]))
    assert shown == result["report"]["links"][0]["add_to_templates"]
    for path, patch in shown.items():
        for key in reversed(path.split(".")):
            patch = {key: patch}
        api.patch(job, patch)
    example = yaml.safe_load((ROOT / "examples/gang/pytorchjob.yml").read_text())
    example["metadata"]["namespace"] = ns
    api.create(example)

    result = run_module("podgroup", namespaces=[ns])
    assert "template" not in warnings(result)
    assert [link["add_to_templates"] for link in result["report"]["links"]] == [{}, {}]


def test_a_gang_is_not_split_between_two_groups(api, ns, run_module):
    pods = api.create_all(pods_of(api.create(training_job(ns))))
    api.patch(pods[0], {"metadata": {"annotations": {GROUP_NAME: "other"}}})
    result = run_module("podgroup", namespaces=[ns])
    assert result["report"]["selections"] == []
    assert "Set relink" in warnings(result)

    run_module("pod_labels", selections=run_module("podgroup", namespaces=[ns], relink=True)["report"]["selections"])
    assert set(links(api, ns).values()) == {"train"}


def test_absent_unlinks_only_what_no_template_gave(api, ns, run_module):
    job = training_job(ns, replicas={"Master": 1, "Worker": 2})
    born_linked = {GROUP_NAME: "train", TASK_SPEC: "master"}
    job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["metadata"] = {"annotations": born_linked}
    pods = api.create_all(pods_of(api.create(job)))
    api.patch(pods[0], {"metadata": {"annotations": born_linked}})
    run_module("pod_labels", selections=run_module("podgroup", namespaces=[ns])["report"]["selections"])
    assert api.fresh(pods[1])["metadata"]["annotations"] == {GROUP_NAME: "train", TASK_SPEC: "worker"}
    api.patch(pods[2], {"metadata": {"annotations": {GROUP_NAME: "other", TASK_SPEC: None}}})

    assert "still names the PodGroup" in warnings(run_module("podgroup", namespaces=[ns], state="absent"))
    # As after a run that was killed between the group and the pods.
    resumed = run_module("podgroup", namespaces=[ns], state="absent")
    run_module("pod_labels", selections=resumed["report"]["selections"])
    assert [api.fresh(pod)["metadata"].get("annotations") for pod in pods] == [born_linked, None, {GROUP_NAME: "other"}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_selector": "a b"}, "is not valid"),
        ({"namespaces": ["nowhere"]}, "Namespace nowhere does not exist"),
    ],
)
def test_bad_options(ns, run_module, options, message):
    result = run_module("podgroup", **{"namespaces": [ns], **options})
    assert result["failed"]
    assert message in result["msg"]
