"""Whether work in a manifest would start."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.shortfall import shortages
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.verdict import Outcome, judge

from sandbox import objects as make
from tests.support import explain_scenes as scenes
from tests.support.cohort_scenes import model_of, seeded_scene
from tests.support.safety import QUEUE
from tests.unit.explain.paper import GPU, cluster_of, job, judged, queue, running

RECORDED = [json.loads(line) for line in Path(__file__).with_name("kueue_answers.jsonl").read_text().splitlines()]
PREEMPTING = {"preemption": {"withinClusterQueue": "LowerPriority"}}
BAD_SLICES = {"kueue.x-k8s.io/podset-slice-required-topology": "rack", "kueue.x-k8s.io/podset-slice-size": "x"}
TEMPLATE = {"spec": make.pod_spec({GPU: "2"})}


def said(cluster, *manifests):
    entry = judged(cluster, *manifests)
    return entry["verdict"], entry["code"]


def manifest(api_version, kind, labels=None, **spec):
    metadata = make.metadata("ns", "new", {QUEUE: "a"} if labels is None else labels)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


@pytest.mark.parametrize("record", RECORDED, ids=lambda record: record["scene"]["name"])
def test_it_says_what_kueue_did(record):
    scene = record["scene"]
    work = [*scenes.running_of(scene, "elsewhere"), *scenes.waiting_of(scene, "ns")]
    entry = judged(cluster_of(*scenes.SHARED, *scenes.queues_of(scene, "ns"), *work), scenes.manifest_of(scene, "ns"))
    assert entry["verdict"] != "unknown"
    assert scenes.is_right(entry, record["kueue"], scenes.evicted_in(scene))


def test_the_quota_that_a_remedy_names_is_enough_and_no_more():
    tried = 0
    for seed in range(300):
        scene = seeded_scene(seed)
        scene["spec"], scene["new"]["pod_sets"] = {}, scene["new"]["pod_sets"][:1]
        queues, request = model_of(scene)
        if judge(queues, request).outcome is Outcome.STARTS or "scene-missing" in str(scene):
            continue
        short = shortages(queues, request)
        for less in (0, Fraction(1, 2)) if short else ():
            raised = json.loads(json.dumps(scene))
            for each in short:
                flavor, resource = each.pool
                [group] = [group for group in raised["queues"]["q0"]["groups"] if flavor in group]
                group[flavor][resource][0] += float(each.lacking - less)
            assert (judge(*model_of(raised)).outcome is Outcome.STARTS) == (not less), seed
            tried += 1
    assert tried > 200


def test_it_names_the_flavors_and_the_victims():
    high = {"kind": "WorkloadPriorityClass", "metadata": {"name": "high"}, "value": 5}
    cluster = cluster_of(*queue(**PREEMPTING), high, running("low", 6), running("higher", 2, priority=9))
    entry = judged(cluster, job(4, labels={"kueue.x-k8s.io/priority-class": "high"}))
    assert (entry["verdict"], entry["flavors"]) == ("preempts", [{GPU: "h100"}])
    assert entry["victims"] == [{"kind": "Job", "namespace": "ns", "name": "low"}]


@pytest.mark.parametrize(
    ("new", "more", "verdict", "code"),
    [
        (job(1, queue=""), {}, "unqueued", "no_queue_label"),
        (job(1, queue=""), {"sees_routes": False}, "unknown", "not_visible"),
        (job(1, queue=""), {"settings": {"manages_unlabelled_jobs": True}}, "never", "no_queue_name"),
        (job(1), {"settings": {"frameworks": frozenset(["pod"])}}, "unqueued", "kind_not_managed"),
        (job(1), {"has_kueue": False}, "unqueued", "no_kueue"),
        (job(1), {"unserved": frozenset(["Job"])}, "never", "kind_not_served"),
        (job(1) | {"metadata": {"name": "new", "namespace": "other"}}, {}, "never", "no_namespace"),
        (job(1, labels={"kueue.x-k8s.io/priority-class": "gone"}), {}, "never", "no_workload"),
        (job(1, labels={"kueue.x-k8s.io/prebuilt-workload-name": "own"}), {}, "unknown", "not_modelled"),
        (job(1, runtimeClassName="gone"), {}, "stuck", "no_runtime_class"),
        (job(9), {"settings": {"unknown": "It may not be read"}}, "unknown", "not_visible"),
        (
            manifest("batch/v1", "Job", template=TEMPLATE | {"metadata": {"annotations": BAD_SLICES}}),
            {},
            "never",
            "refused",
        ),
        (
            manifest("apps/v1", "StatefulSet", replicas=0, template=job(9)["spec"]["template"]),
            {},
            "never",
            "quota_too_small",
        ),
        (job(1, nodeSelector={"gpu": "t4"}), {}, "never", "no_flavor"),
        (job(1, resourceClaims=[{"name": "a", "resourceClaimName": "shared"}]), {}, "unknown", "uncountable"),
        (manifest("v1", "Pod", **make.pod_spec({GPU: "1"}, nodeName="n")), {}, "never", "gated_on_a_node"),
        (
            manifest("ray.io/v1", "RayJob", rayClusterSpec={"headGroupSpec": {"template": TEMPLATE}}),
            {},
            "never",
            "refused",
        ),
    ],
)
def test_what_is_decided_before_quota(new, more, verdict, code):
    assert said(cluster_of(*queue(), **more), new) == (verdict, code)


def test_a_local_queue_named_default_takes_unlabelled_work():
    assert said(cluster_of(*queue("default")), job(9, queue="")) == ("never", "quota_too_small")


@pytest.mark.parametrize(("gpus", "verdict"), [(2, "stuck"), (4, "starts")])
def test_a_pod_must_fit_a_node_of_its_flavor(gpus, verdict):
    nodes = [
        make.node(name, {"gpu": name}) | {"status": {"allocatable": {GPU: size}}}
        for name, size in (("h100", gpus), ("t4", 8))
    ]
    assert judged(cluster_of(*queue(), *nodes), job(4))["verdict"] == verdict


@pytest.mark.parametrize(
    ("kind", "replicas", "verdict", "words"),
    [
        ("Deployment", 2, "starts", "has room"),
        ("Deployment", 3, "waits", "Only 2 of its 3 replicas would start"),
        ("Deployment", 5, "never", "only 4 of its 5 replicas"),
        ("StatefulSet", 3, "waits", "it needs 6 nvidia.com/gpu"),
    ],
)
def test_a_deployments_pods_are_judged_one_by_one_and_a_stateful_sets_together(kind, replicas, verdict, words):
    entry = judged(
        cluster_of(*queue(), running("held", 4)), manifest("apps/v1", kind, replicas=replicas, template=TEMPLATE)
    )
    assert (entry["kind"], entry["verdict"]) == (kind, verdict)
    assert words in entry["reason"]


def test_each_replica_preempts_for_itself():
    cluster = cluster_of(*queue(gpus=4, **PREEMPTING), running("x", 2, priority=-1), running("y", 2, priority=-1))
    entry = judged(cluster, manifest("apps/v1", "Deployment", replicas=2, template=TEMPLATE))
    assert (entry["verdict"], sorted(each["name"] for each in entry["victims"])) == ("preempts", ["x", "y"])


def test_a_cron_job_is_judged_by_its_job():
    template = {key: job(9)[key] for key in ("metadata", "spec")}
    assert said(cluster_of(*queue()), manifest("batch/v1", "CronJob", {}, jobTemplate=template)) == (
        "never",
        "quota_too_small",
    )
    del template["metadata"]
    assert said(cluster_of(*queue()), manifest("batch/v1", "CronJob", jobTemplate=template)) == (
        "unqueued",
        "no_queue_label",
    )


def test_each_group_of_a_leader_worker_set_is_a_workload():
    group = {"size": 3, "workerTemplate": TEMPLATE}
    new = manifest("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", replicas=2, leaderWorkerTemplate=group)
    assert said(cluster_of(*queue(gpus=12)), new) == ("starts", "has_room")
    assert said(cluster_of(*queue(gpus=11)), new) == ("never", "too_many_replicas")


def test_the_pods_of_a_group_are_judged_together():
    labels, annotations = (
        {QUEUE: "a", "kueue.x-k8s.io/pod-group-name": "ring"},
        {"kueue.x-k8s.io/pod-group-total-count": "2"},
    )
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": make.metadata("ns", name, labels, annotations=annotations),
            **TEMPLATE,
        }
        for name in "ab"
    ]
    assert said(cluster_of(*queue(gpus=3)), *pods) == ("never", "quota_too_small")
    assert said(cluster_of(*queue()), pods[0]) == ("unknown", "uncountable")
