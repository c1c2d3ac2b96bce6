"""Why work in the cluster waits."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.model.applicant import Ask
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.model.cluster import PendingPod
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.owners import Ref

from sandbox import objects as make
from tests.unit.explain.paper import GPU, cluster_of, condition, entries, explained, queue, running, waiting

COHORT = {"cohortName": "all"}
PREEMPTING = {"preemption": {"withinClusterQueue": "LowerPriority"}}
CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}
ACTIVE_CHECK = {
    "kind": "AdmissionCheck",
    "metadata": {"name": "check"},
    "status": {"conditions": [condition("Active")]},
}


def said(cluster, name="new"):
    entry = entries(cluster)[name]
    return entry["verdict"], entry["code"]


def test_it_gives_the_figures_the_holders_what_is_ahead_and_the_smallest_change():
    objects = [*queue("a", 8, **COHORT), *queue("b", 2, **COHORT), *queue("c", 2, **COHORT)]
    objects += [running("own", 4), running("borrower", 5, "b"), running("lender", 1, "c")]
    report = explained(cluster_of(*objects, waiting("first", 8), waiting("second", 8)))
    document = report.as_json()
    [case] = document["cases"]
    assert (case["count"], case["first"]) == (2, "Job ns/first")
    assert case["figures"] == [{"flavor": "h100", "resource": GPU, "needed": "8", "free": "2", "lacking": "6"}]
    assert [(each["name"], each["amount"], each["borrowed"]) for each in case["holders"]] == [
        ("own", "4", False),
        ("borrower", "5", True),
    ]
    assert [(each.get("ahead"), each.get("behind")) for each in document["objects"]] == [
        (None, None),
        (1, "Job ns/first"),
    ]
    assert report.details[1:] == [
        "  WAITS  Job ns/first and 1 more",
        "    In ClusterQueue a it needs 8 nvidia.com/gpu of h100, with 2 free.",
        "    Held by: Job ns/own (4), Job ns/borrower (5, borrowed by b)",
        "    To do: Wait for other work to end, or raise the queue's nominalQuota by 6 nvidia.com/gpu of h100.",
    ]


def test_the_worst_comes_first():
    cluster = cluster_of(*queue(), running("held", 8), waiting("a", 1), waiting("b", 1), waiting("z", 9))
    assert [(name, entry["verdict"]) for name, entry in entries(cluster).items()] == [
        ("z", "never"),
        ("a", "waits"),
        ("b", "waits"),
    ]


def cycle():
    return [{"kind": "Cohort", "metadata": {"name": "all"}, "spec": {"parentName": "all"}}, *queue(**COHORT)]


def inactive():
    cluster_queue, local_queue = queue()
    return [
        cluster_queue | {"status": {"conditions": [condition("Active", "False", reason="TopologyNotFound")]}},
        local_queue,
    ]


@pytest.mark.parametrize(
    ("objects", "verdict", "code"),
    [
        (queue(), "starts", "has_room"),
        (queue(gpus=3), "never", "quota_too_small"),
        ([*queue(), running("held", 5)], "waits", "quota_in_use"),
        ([*queue(**PREEMPTING), running("held", 5, priority=-1)], "preempts", "preempts"),
        ([*queue(**PREEMPTING), running("held", 5)], "waits", "quota_in_use"),
        (
            [*queue("a", 2, {"borrowingLimit": "2"}, **COHORT), *queue("b", **COHORT), running("held", 1)],
            "waits",
            "borrowing_limit",
        ),
        (
            [*queue("a", 2, **COHORT), *queue("b", 8, {"lendingLimit": "2"}, **COHORT), running("held", 1)],
            "waits",
            "lending_limit",
        ),
        (queue(stopPolicy="Hold"), "waits", "held"),
        (queue(gpus=3, stopPolicy="Hold"), "never", "quota_too_small"),
        ([queue()[0], make.local_queue("ns", "a", "a", stopPolicy="HoldAndDrain")], "waits", "held"),
        (queue()[:1], "never", "no_local_queue"),
        (queue()[1:], "never", "no_cluster_queue"),
        ([make.cluster_queue("a", {"gone": {GPU: "8"}}), queue()[1]], "never", "flavor_missing"),
        ([make.cluster_queue("a", {"h100": {"cpu": "8"}}), queue()[1]], "never", "resource_not_covered"),
        (queue(namespaceSelector={"matchLabels": {"team": "b"}}), "never", "namespace_not_selected"),
        ([*queue(), make.flavor("h100", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}])], "never", "no_flavor"),
        ([*queue(), make.flavor("h100", topologyName="racks")], "unknown", "not_modelled"),
        (queue(**CHECKED), "never", "check_inactive"),
        ([*queue(**CHECKED), ACTIVE_CHECK], "unknown", "not_modelled"),
        (cycle(), "never", "cohort_cycle"),
        (inactive(), "never", "queue_inactive"),
    ],
)
def test_the_causes_in_the_queues(objects, verdict, code):
    assert said(cluster_of(*objects, waiting("new", 4))) == (verdict, code)


@pytest.mark.parametrize(
    ("own", "verdict", "code"),
    [
        ({"active": False}, "never", "deactivated"),
        ({"status": {"requeueState": {"requeueAt": "2099-01-01T00:00:00Z"}}}, "waits", "backed_off"),
        ({"status": {"requeueState": {"requeueAt": "2020-01-01T00:00:00Z"}}}, "starts", "has_room"),
        ({"status": {"conditions": [condition("Requeued", "False")]}}, "waits", "not_requeued"),
        ({"status": {"resourceRequests": [{"name": "main", "resources": {GPU: "9"}}]}}, "never", "quota_too_small"),
    ],
)
def test_the_causes_in_the_workload(own, verdict, code):
    assert said(cluster_of(*queue(), waiting("new", 4, **own))) == (verdict, code)


def test_a_limit_range_keeps_it_out():
    limit_range = {"spec": {"limits": [{"type": "Container", "max": {GPU: "2"}}]}}
    assert said(cluster_of(*queue(), waiting("new", 4), limit_ranges=[limit_range])) == ("never", "outside_limit_range")


@pytest.mark.parametrize(
    ("strategy", "head", "verdict"),
    [
        ("StrictFIFO", {}, "waits"),
        ("StrictFIFO", {"priority": -1}, "starts"),
        ("StrictFIFO", {"active": False}, "starts"),
        ("BestEffortFIFO", {}, "starts"),
    ],
)
def test_the_head_of_a_strict_queue_holds_up_the_rest(strategy, head, verdict):
    cluster = cluster_of(
        *queue(queueingStrategy=strategy), running("held", 4), waiting("head", 8, **head), waiting("new", 1)
    )
    assert said(cluster) == (verdict, "strict_fifo" if verdict == "waits" else "has_room")


def test_what_is_ahead_takes_the_quota_first():
    found = entries(cluster_of(*queue(), waiting("first", 6), waiting("second", 6), waiting("third", 2)))
    assert {name: entry["verdict"] for name, entry in found.items()} == {
        "first": "starts",
        "second": "waits",
        "third": "starts",
    }


def test_it_does_not_guess_who_wins_a_race_or_what_a_strict_queue_keeps():
    racing = [*queue("a", 4, **COHORT), *queue("b", 4, **COHORT), waiting("new", 6), waiting("rival", 6, "b")]
    assert said(cluster_of(*racing)) == ("unknown", "contested")
    strict = [*queue("a", 0, **COHORT), *queue("b", 8, queueingStrategy="StrictFIFO", **COHORT), running("held", 2)]
    assert said(cluster_of(*strict, waiting("head", 8, "b"), waiting("new", 1))) == ("unknown", "kept_for_another")


def test_under_fair_sharing_it_gives_kueues_own_words():
    own = {"conditions": [condition("QuotaReserved", "False", message="couldn't assign flavors")]}
    objects = [*queue(**PREEMPTING), running("held", 8), waiting("new", 4, status=own)]
    entry = entries(cluster_of(*objects, settings={"fair_sharing": True}))["new"]
    assert entry["verdict"] == "unknown"
    assert entry["reason"].endswith("Kueue says: couldn't assign flavors")


def test_admission_is_blocked_until_other_pods_are_ready():
    cluster = cluster_of(
        *queue(), running("slow", 1), waiting("new", 1), settings={"pods_ready": {"blockAdmission": True}}
    )
    assert said(cluster) == ("waits", "others_not_ready")


def test_work_with_quota_waits_for_its_check():
    checks = [{"name": "check", "state": "Pending", "message": "provisioning"}]
    entry = entries(cluster_of(*queue(), running("new", 4, conditions=["QuotaReserved"], admissionChecks=checks)))[
        "new"
    ]
    assert (entry["verdict"], entry["code"]) == ("unknown", "awaits_check")
    assert "provisioning" in entry["reason"]


@pytest.mark.parametrize(
    ("gpus", "message", "code"), [(2, "no", "no_node"), (8, "0/1 nodes", "no_room_on_nodes"), (2, "", None)]
)
def test_admitted_work_is_stuck_once_the_scheduler_turns_its_pod_down(gpus, message, code):
    lineage = (Ref("v1", "Pod", "new-0", "pod"), Ref("batch/v1", "Job", "new", "new"))
    pod = PendingPod("ns", lineage, Ask.of({"template": {"spec": make.pod_spec({GPU: "4"})}}), message)
    node = make.node("n") | {"status": {"allocatable": {GPU: gpus}}}
    found = entries(cluster_of(*queue(), node, running("new", 4), pending_pods=[pod]))
    assert [(entry["verdict"], entry["code"]) for entry in found.values()] == ([("stuck", code)] if code else [])


def test_names_choose_the_work_also_if_it_runs():
    cluster = cluster_of(*queue(), running("held", 8), waiting("a", 1), waiting("b", 1))
    assert {name: entry["code"] for name, entry in entries(cluster, ["job-a", "held"]).items()} == {
        "a": "quota_in_use",
        "held": "admitted",
    }


def test_with_rights_to_one_namespace_it_says_what_it_can():
    cluster_queue, local_queue = queue()
    cluster_queue["status"] = {"flavorsReservation": [{"name": "h100", "resources": [{"name": GPU, "total": "7"}]}]}
    entry = entries(cluster_of(cluster_queue, local_queue, running("own", 2), waiting("new", 4), sees_all=False))["new"]
    assert [(each["kind"], each["amount"]) for each in entry["holders"]] == [("ClusterQueue", "5"), ("Job", "2")]
    for reason, verdict in (("Misconfigured", "never"), ("ExceedsMaxQuota", "unknown")):
        status = {"conditions": [condition("QuotaReserved", "False", reason=reason)]}
        assert said(cluster_of(local_queue, waiting("new", 9, status=status), sees_queues=False))[0] == verdict


def test_work_behind_a_doubtful_winner_is_in_doubt_too():
    objects = [
        *queue("a", 0, **COHORT),
        *queue("b", 8, **COHORT),
        waiting("x", 8),
        waiting("new", 2),
        waiting("z", 6, "b"),
    ]
    assert said(cluster_of(*objects)) == ("unknown", "contested")
    by_usage = queue(admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    found = entries(cluster_of(*by_usage, waiting("x", 8), waiting("y", 8)))
    assert [entry["code"] for entry in found.values()] == ["order_unknown"] * 2


def test_with_blocked_admission_only_the_first_starts():
    cluster = cluster_of(
        *queue(), waiting("x", 1), waiting("new", 1), settings={"pods_ready": {"blockAdmission": True}}
    )
    assert (said(cluster, "x"), said(cluster)) == (("starts", "has_room"), ("waits", "others_not_ready"))


def test_work_that_is_being_evicted_waits():
    assert said(cluster_of(*queue(), running("new", 8, conditions=("QuotaReserved", "Admitted", "Evicted")))) == (
        "waits",
        "evicted",
    )


def test_a_cron_jobs_name_finds_its_waiting_job():
    assert list(entries(cluster_of(*queue(), waiting("job", 9), parents={"job": "nightly"}), ["nightly"])) == ["job"]


def test_its_age_decides_whom_of_its_own_priority_it_preempts():
    policy = {"preemption": {"withinClusterQueue": "LowerOrNewerEqualPriority"}}
    cluster = cluster_of(*queue(**policy), waiting("older", 8), running("held", 8), waiting("new", 8))
    assert (said(cluster, "older")[0], said(cluster)[0]) == ("preempts", "waits")


def test_work_that_may_never_start_does_not_just_wait_behind_a_strict_head():
    objects = [*queue(queueingStrategy="StrictFIFO"), running("held", 8)]
    head = waiting("head", 1, status={"resourceRequests": [{"name": "main", "resources": {GPU: "1"}}]})
    assert said(cluster_of(*objects, head, waiting("new", 9), settings={"unknown": "It is hidden"})) == (
        "unknown",
        "not_visible",
    )
