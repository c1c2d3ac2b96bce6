"""Quota that the nodes do not back."""

import pytest

from sandbox import objects as make
from tests.unit.explain.paper import GPU, cluster_of, condition, entries, job, judged, queue, running, waiting

TOO_LITTLE = f"nodes of h100 have 8 {GPU}, which is too little for it"
RAISE = f"raise the queue's nominalQuota by 2 {GPU} of h100"
COHORT = {"cohortName": "all"}


def nodes(count=2):
    """Each has 4 GPUs. A further one is of another flavor."""
    models = ["h100"] * count + ["t4"]
    room = {"status": {"allocatable": {GPU: "4"}}}
    return [make.node(f"node-{number}", {"gpu": model}) | room for number, model in enumerate(models)]


@pytest.mark.parametrize(
    ("queues", "gpus", "verdict", "code", "remedy"),
    [
        (queue(), 4, "waits", "quota_in_use", f"{RAISE} and add nodes."),
        (queue(), 10, "never", "quota_too_small", f"by 8 {GPU} of h100 and add nodes."),
        (
            [*queue("a", 8, {"borrowingLimit": "0"}, **COHORT), *queue("b", 8, **COHORT)],
            4,
            "waits",
            "borrowing_limit",
            f"Raise that limit by 2 {GPU} of h100 and add nodes.",
        ),
    ],
)
def test_more_quota_alone_is_not_advised_where_the_nodes_are_full(queues, gpus, verdict, code, remedy):
    entry = entries(cluster_of(*queues, *nodes(), running("held", 6), waiting("new", gpus)))["new"]
    assert (entry["verdict"], entry["code"]) == (verdict, code)
    assert TOO_LITTLE in entry["reason"]
    assert entry["reason"].endswith(remedy)


def test_work_that_is_admitted_on_such_quota_is_told_that_its_pods_would_wait():
    cluster = cluster_of(*queue(gpus=10), *nodes(), running("held", 6))
    assert judged(cluster, job(2))["reason"] == "ClusterQueue a has room for it on the flavor h100."
    entry = judged(cluster, job(4))
    assert (entry["verdict"], entry["code"]) == ("starts", "has_room")
    assert entry["reason"].endswith(f"its pods would wait for a node: the {TOO_LITTLE} beside the admitted work.")


def test_the_work_of_other_queues_and_the_work_ahead_fill_the_nodes_too():
    work = [running("held", 4, "b"), waiting("first", 4), waiting("second", 4)]
    found = entries(cluster_of(*queue("a"), *queue("b"), *nodes(), *work))
    assert [TOO_LITTLE in found[name]["reason"] for name in ("first", "second")] == [False, True]


@pytest.mark.parametrize(("replicas", "is_short"), [(2, False), (3, True)])
def test_all_replicas_count(replicas, is_short):
    new = job(4) | {"apiVersion": "apps/v1", "kind": "Deployment"}
    new["spec"]["replicas"] = replicas
    entry = judged(cluster_of(*queue(gpus=12), *nodes()), new)
    assert (entry["verdict"], TOO_LITTLE in entry["reason"]) == ("starts", is_short)


@pytest.mark.parametrize(("quota", "is_short"), [(8, False), (12, True)])
def test_victims_leave_their_nodes(quota, is_short):
    queues = queue(gpus=quota, preemption={"withinClusterQueue": "LowerPriority"})
    entry = judged(cluster_of(*queues, *nodes(), running("stays", quota - 4), running("low", 4, priority=-1)), job(4))
    assert (entry["verdict"], TOO_LITTLE in entry["reason"]) == ("preempts", is_short)


CHECK = {"kind": "AdmissionCheck", "metadata": {"name": "check"}, "status": {"conditions": [condition("Active")]}}


@pytest.mark.parametrize(
    ("objects", "settings"),
    [
        ([*queue(), *nodes(3)], {}),
        (queue(), {}),
        ([*queue(), make.node("cpu", {"gpu": "h100"})], {}),
        ([*queue(admissionChecks=["check"]), CHECK, *nodes()], {}),
        ([*queue(), *nodes()], {"transformations": ({"input": "nvidia.com/mig-1g.5gb", "outputs": {GPU: "1"}},)}),
    ],
    ids=["they have enough", "they may not be read", "none has the resource", "a check", "a transformation"],
)
def test_nothing_is_said_of_nodes_that_may_have_enough(objects, settings):
    entry = entries(cluster_of(*objects, running("held", 6), waiting("new", 4), settings=settings))["new"]
    assert entry["reason"].endswith(f"with 2 free. Wait for other work to end, or {RAISE}.")
