import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.pods.claims import claims_of
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.pods.pod import (
    Pod,
    PodOwner,
    group_from,
    quota_usage,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.schedulers import VOLCANO, queue_objection
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.reasons import Grouping
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.owners import Owners
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import format_amounts
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.desired import Desired
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.plan import Rules, Verdict

from sandbox import objects as make

METADATA = {"namespace": "ns", "name": "job", "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}


def test_quota_usage_counts_sidecars_and_drops_other_limits():
    gpu = {"nvidia.com/gpu": "1", "example.kubernetes.io/native": "1"}
    spec = {
        "containers": [{"resources": {"requests": {"cpu": "1", **gpu}, "limits": {"cpu": "2", **gpu}}}],
        "initContainers": [
            {"restartPolicy": "Always", "resources": {"requests": {"cpu": "500m"}}},
            {"resources": {"requests": {"cpu": "2"}}},
        ],
    }
    assert format_amounts(quota_usage(spec)) == {
        "count/pods": "1",
        "pods": "1",
        "cpu": "2500m",
        "requests.cpu": "2500m",
        "limits.cpu": "2",
        "nvidia.com/gpu": "1",
        "requests.nvidia.com/gpu": "1",
    }


def ordinary_group(*owner_annotations, annotations=None):
    uids = [str(n) for n in range(len(owner_annotations))]
    owners = {uid: PodOwner(None, {}, kept) for uid, kept in zip(uids, owner_annotations, strict=True)}
    references = [{"apiVersion": "apps/v1", "uid": uid, "controller": uid == uids[-1]} for uid in uids]
    metadata = METADATA | {"ownerReferences": references, "annotations": annotations}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"schedulerName": "volcano"}}
    return group_from(Pod.of(pod, ["volcano"]).sample, owners)


@pytest.mark.parametrize(
    ("text", "members"),
    [("3", 3), ("+3", 3), ("0", 0), ("-1", 1), (" 3", 1), ("3.0", 1), ("1_0", 1), ("2147483648", 1)],
)
def test_min_member_is_read_as_go_reads_it(text, members):
    assert ordinary_group({"scheduling.volcano.sh/group-min-member": text}).managed["spec.minMember"] == members


def test_the_first_owner_wins_a_clash():
    managed = ordinary_group({"volcano.sh/a": "first"}, {"volcano.sh/a": "second", "volcano.sh/b": "second"}).managed
    assert [managed[f"metadata.annotations.volcano.sh/{key}"] for key in "ab"] == ["first", "second"]


@pytest.mark.parametrize("annotation", ["volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier"])
def test_an_unreadable_topology_is_hard_with_no_tier(annotation):
    managed = ordinary_group(annotations={annotation: "other"}).managed
    assert {path: value for path, value in managed.items() if "Topology" in path} == {
        "spec.networkTopology.mode": "hard"
    }


def test_the_default_queue_is_asked_for_but_not_insisted_on():
    desired = ordinary_group(annotations={"scheduling.volcano.sh/queue-name": "default"})
    group = desired.new_object("ns", "name", "test")
    assert group["spec"]["queue"] == "default"
    group["spec"]["queue"] = "of-the-namespace"
    assert desired.drift(group) == {}


def test_a_min_member_of_zero_that_volcano_left_out_is_not_drift():
    desired = ordinary_group({"scheduling.volcano.sh/group-min-member": "0"})
    group = desired.new_object("ns", "name", "test")
    del group["spec"]["minMember"]
    assert desired.drift(group) == {}


def controller(kind, api_version="apps/v1"):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "uid": "web"}}


def need(of, owner, *pods, exists=False, unreadable=()):
    """Each pod is a revision and a phase. They are given oldest first, and the nth asks for n CPUs."""
    parsed = []
    for n, (revision, phase) in enumerate(pods, 1):
        labels, options = (
            {"controller-revision-hash": revision},
            {"status": {"phase": phase}, "schedulerName": "volcano"},
        )
        pod = make.pod("ns", f"web-{n}", labels, owner=of, requests={"cpu": str(n)}, **options)
        pod["metadata"]["creationTimestamp"] = f"2026-01-0{n}T00:00:00Z"
        parsed.append(Pod.of(pod, ["volcano"]))
    group = Desired(make.owned_by(of), {}).new_object("ns", "podgroup-web", "test")
    owners = Owners({"web": owner} if owner else {}, frozenset(unreadable))
    existing = {("ns", "podgroup-web"): group} if exists else {}
    [claim] = claims_of(parsed, owners, existing, Rules(VOLCANO.pod_groups, "test"), inherit=True)
    return claim.need


@pytest.mark.parametrize(
    ("of", "revision", "cpu"),
    [
        (controller("StatefulSet"), "new", "2"),
        (controller("ReplicaSet"), None, "4"),
        (controller("Job", "batch/v1"), None, "4"),
        (controller("Pod", "v1"), None, "1"),
        (controller("TFJob", "kubeflow.org/v1"), None, "1"),
    ],
)
def test_the_pod_that_sizes_a_group(of, revision, cpu):
    pods = ("old", "Running"), ("new", "Running"), ("new", "Failed"), ("old", "Running")
    assert need(of, PodOwner(None, {}, update_revision=revision), *pods).managed["spec.minResources"]["cpu"] == cpu


@pytest.mark.parametrize(
    ("of", "owner", "phases", "verdict"),
    [
        (controller("ReplicaSet"), None, [], Verdict.OBSOLETE),
        (controller("ReplicaSet"), None, ["Running"], Verdict.LEAVE),
        (controller("ReplicaSet"), PodOwner(None, {}), [], Verdict.LEAVE),
        (controller("ReplicaSet"), PodOwner(None, {}, idle=Grouping.SCALED_TO_ZERO()), ["Succeeded"], Verdict.OBSOLETE),
        (
            controller("ReplicaSet"),
            PodOwner(None, {}, idle=Grouping.SCALED_TO_ZERO(), terminating=True),
            [],
            Verdict.LEAVE,
        ),
        (controller("Thing", "example.com/v1"), None, [], Verdict.LEAVE),
        (controller("MPIJob", "kubeflow.org/v2beta1"), None, [], Verdict.LEAVE),
    ],
)
def test_a_group_goes_only_with_its_last_pod_and_an_owner_known_to_be_done(of, owner, phases, verdict):
    assert need(of, owner, *(("", phase) for phase in phases), exists=True, unreadable=["MPIJob"]) is verdict


def test_a_pod_whose_owner_was_not_seen_still_gets_a_group():
    assert need(controller("ReplicaSet"), None, ("", "Running")).managed["spec.minMember"] == 1


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (None, "open", None),
        (None, "new", None),
        (None, None, None),
        (None, "nowhere", Grouping.QUEUE_MISSING),
        ("open", "closed", Grouping.QUEUE_NOT_OPEN),
        ("closed", "closed", None),
    ],
)
def test_a_group_may_enter_only_an_open_queue(before, after, code):
    states = {"open": "Open", "new": None, "closed": "Closed"}
    reason = queue_objection(states, before and {"spec": {"queue": before}}, {"spec": {"queue": after}})
    assert (reason and reason.code) is code
