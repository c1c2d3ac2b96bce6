import pytest

from sandbox import objects as make
from tests.integration.gang.scene import (
    FINISHED,
    GROUP_NAME,
    MIN_MEMBER,
    VOLCANO,
    by_name,
    counts,
    group_name,
    links,
    pods_of,
    queue,
    reasons,
    training_job,
    volcano_pod,
    warnings,
    workload,
)


def inherited(group):
    return {key: value for key, value in group["metadata"]["annotations"].items() if "batchops" not in key}


def test_one_group_for_each_owner_and_then_the_annotations(api, cluster, ns, converge):
    api.create_all([queue(ns), {"kind": "PriorityClass", "metadata": {"name": ns}, "value": 5}])
    on_owner = {MIN_MEMBER: "2", "volcano.sh/preemptable": "false", "volcano.sh/extra": "x", "other": "y"}
    owner = api.create(workload(ns, "web", annotations=on_owner))
    on_pod = {
        "scheduling.volcano.sh/queue-name": ns,
        "volcano.sh/preemptable": "true",
        "volcano.sh/revocable-zone": "*",
        "volcano.sh/jdb-min-available": "1",
        "volcano.sh/jdb-max-unavailable": "1",
        "volcano.sh/network-topology-mode": "Soft",
        "volcano.sh/network-topology-highest-tier": "2",
    }
    options = {"annotations": on_pod, "requests": {"cpu": "500m", "nvidia.com/gpu": "1"}, "priorityClassName": ns}
    api.create_all(volcano_pod(ns, f"web-{n}", owner, {"volcano.sh/cooldown-time": "5s"}, **options) for n in range(2))
    bare = api.create(volcano_pod(ns, "bare"))

    mark = cluster.audit_mark()
    assert counts(converge("volcano_podgroups")) == {"created": 2, "updated": 3}

    assert [write.split()[0] for write in cluster.writes_since(mark)] == ["create"] * 2 + ["patch"] * 3
    assert links(api, ns) == {"web-0": group_name(owner), "web-1": group_name(owner), "bare": group_name(bare)}
    group = api.get(VOLCANO, ns, group_name(owner))
    assert group["spec"] == {
        "minMember": 2,
        "queue": ns,
        "priorityClassName": ns,
        "networkTopology": {"mode": "soft", "highestTierAllowed": 2},
        "minResources": {
            "count/pods": "2",
            "pods": "2",
            "cpu": "1",
            "requests.cpu": "1",
            "nvidia.com/gpu": "2",
            "requests.nvidia.com/gpu": "2",
        },
    }
    assert group["status"] == {"phase": "Pending"}
    assert group["metadata"]["ownerReferences"] == make.owned_by(owner)
    assert group["metadata"]["labels"]["volcano.sh/cooldown-time"] == "5s"
    assert inherited(group) == {
        "volcano.sh/extra": "x",
        "volcano.sh/preemptable": "true",
        "volcano.sh/revocable-zone": "*",
        "volcano.sh/jdb-min-available": "1",
    }
    of_bare = api.get(VOLCANO, ns, group_name(bare))["metadata"]["ownerReferences"]
    assert of_bare == [make.owned_by(bare)[0] | {"blockOwnerDeletion": True}]


def test_pods_that_are_not_ours_are_skipped_with_the_reason(api, ns, run_module, converge):
    job = api.create(training_job(ns, replicas={"Worker": 1}))
    run_module("podgroup", namespaces=[ns])
    pods = [
        make.pod(ns, "plain"),
        volcano_pod(ns, "grouped", annotations={GROUP_NAME: "other"}),
        volcano_pod(ns, "done", status={"phase": "Succeeded"}),
        volcano_pod(ns, "second", schedulerName="volcano-gpu"),
        *pods_of(job, schedulerName="volcano"),
    ]
    api.create_all(pods)
    done = converge("volcano_podgroups")
    assert not done["changed"]
    assert (
        reasons(done).items()
        >= {
            "plain": "The pod's scheduler is default-scheduler.",
            "grouped": "The pod is in another PodGroup.",
            "done": "There is no live pod to size the PodGroup from.",
            "train-pytorchjob-worker-0": "The pod's owner has a PodGroup of its own.",
        }.items()
    )
    assert counts(converge("volcano_podgroups", scheduler_names=["volcano-gpu"]))["created"] == 1


def test_it_follows_the_owner_and_spares_what_others_set(api, ns, run_module, converge):
    owner = api.create(workload(ns, "web", annotations={MIN_MEMBER: "2", "volcano.sh/old": "x"}))
    api.create(volcano_pod(ns, "web-0", owner))
    run_module("volcano_podgroups", namespaces=[ns])
    by_others = {"metadata": {"annotations": {"volcano.sh/by-scheduler": "x"}}, "spec": {"queue": "of-the-namespace"}}
    group = api.patch(api.get(VOLCANO, ns, group_name(owner)), by_others | {"status": {"phase": "Running"}})

    api.patch(owner, {"metadata": {"annotations": {MIN_MEMBER: "3", "volcano.sh/old": None, "volcano.sh/new": "y"}}})
    assert counts(converge("volcano_podgroups")) == {"updated": 1, "unchanged": 1}
    group = api.fresh(group)
    assert (group["spec"]["minMember"], group["spec"]["minResources"]["cpu"]) == (3, "3")
    assert (group["spec"]["queue"], group["status"]) == ("of-the-namespace", {"phase": "Running"})
    assert inherited(group) == {"volcano.sh/by-scheduler": "x", "volcano.sh/new": "y"}

    converge("volcano_podgroups", inherit_owner_annotations=False)
    assert (api.fresh(group)["spec"]["minMember"], inherited(api.fresh(group))) == (1, {"volcano.sh/by-scheduler": "x"})

    api.delete(group)
    assert counts(converge("volcano_podgroups")) == {"created": 1, "unchanged": 1}


def test_a_group_that_was_moved_out_of_the_default_queue_stays_and_is_pointed_out(api, ns, run_module):
    pod = api.create(volcano_pod(ns, "bare", annotations={"scheduling.volcano.sh/queue-name": "default"}))
    assert "not in the queue" not in warnings(run_module("volcano_podgroups", namespaces=[ns]))
    api.patch(api.get(VOLCANO, ns, group_name(pod)), {"spec": {"queue": "team"}})
    result = run_module("volcano_podgroups", namespaces=[ns])
    assert not result["changed"]
    assert "(spec.queue stays team instead of default): the PodGroup is not in the queue" in warnings(result)


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet"])
def test_scaled_to_zero_is_pruned_once_no_pod_is_left(api, ns, run_module, converge, kind):
    owner, restarting = api.create_all(workload(ns, name, kind) for name in ("web", "restarting"))
    pod, other = api.create_all([volcano_pod(ns, "web-0", owner), volcano_pod(ns, "restarting-0", restarting)])
    run_module("volcano_podgroups", namespaces=[ns])
    api.delete(other)
    api.patch(owner, {"spec": {"replicas": 0}})
    api.delete(pod, grace_seconds=600)
    assert not run_module("volcano_podgroups", namespaces=[ns])["changed"]

    api.delete(pod)
    assert counts(converge("volcano_podgroups")) == {"deleted": 1, "skipped": 1}
    assert list(by_name(api, VOLCANO, ns)) == [group_name(restarting)]


def test_the_groups_of_finished_and_deleted_owners_are_pruned(api, ns, run_module, converge):
    unknown = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "thing", "uid": "1234"}}
    job, daemons, batch = api.create_all([training_job(ns), workload(ns, "agent", "DaemonSet"), make.job(ns, "batch")])
    pods = api.create_all(
        volcano_pod(ns, f"p{n}", owner) for n, owner in enumerate([job, daemons, batch, None, unknown])
    )
    run_module("volcano_podgroups", namespaces=[ns])
    api.patch(job, FINISHED, "status")
    api.patch(pods[0], {"status": {"phase": "Succeeded"}}, "status")
    api.patch(batch, {"spec": {"suspend": True}})
    for gone in (daemons, *pods[1:]):
        api.delete(gone)
    assert counts(converge("volcano_podgroups"))["deleted"] == 4
    assert list(by_name(api, VOLCANO, ns)) == [group_name(unknown)]


def test_absent_removes_our_groups_and_their_annotations(api, ns, run_module, converge):
    _, theirs = api.create_all([volcano_pod(ns, "ours"), volcano_pod(ns, "theirs")])
    run_module("volcano_podgroups", namespaces=[ns])
    api.patch(api.get(VOLCANO, ns, group_name(theirs)), {"metadata": {"labels": None}})
    done = converge("volcano_podgroups", state="absent")
    assert GROUP_NAME in done["diff"]["before"]
    assert links(api, ns) == {"ours": None, "theirs": group_name(theirs)}
    assert list(by_name(api, VOLCANO, ns)) == [group_name(theirs)]


def test_no_pod_is_linked_to_a_group_that_could_not_be_made(api, ns, run_module):
    api.create(volcano_pod(ns, "lost", annotations={"scheduling.volcano.sh/queue-name": "nowhere"}))
    result = run_module("volcano_podgroups", namespaces=[ns])
    assert "Queue nowhere does not exist" in result["msg"]
    assert links(api, ns) == {"lost": None}


def test_absent_unlinks_every_pod_of_a_deleted_group_and_no_other(api, ns, run_module, converge):
    owner = api.create(workload(ns, "web"))
    orphan, _, kept = api.create_all(
        [volcano_pod(ns, "orphan", owner), volcano_pod(ns, "gpu", schedulerName="volcano-gpu"), volcano_pod(ns, "kept")]
    )
    run_module("volcano_podgroups", namespaces=[ns], scheduler_names=["volcano", "volcano-gpu"])
    for orphaned in (orphan, api.get(VOLCANO, ns, group_name(owner))):
        api.patch(orphaned, {"metadata": {"ownerReferences": None}})
    api.patch(api.get(VOLCANO, ns, group_name(kept)), {"metadata": {"labels": None, "ownerReferences": None}})
    converge("volcano_podgroups", state="absent")
    assert list(by_name(api, VOLCANO, ns)) == [group_name(kept)]
    assert links(api, ns) == {"orphan": None, "gpu": None, "kept": group_name(kept)}
