import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.budgets import BudgetOptions, budget_for
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.job_groups import GroupOptions, group_for
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.jobs import Job
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.links import JobLinks
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.ordinary_pods import Owner, Pod, group_from
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan import Rules, Verdict
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.quota_usage import quota_usage
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.schedulers import SCHEDULER_PLUGINS, VOLCANO
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.survey import Survey
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import format_amounts

METADATA = {"namespace": "ns", "name": "job", "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}


def replicas(count, *resources, **spec):
    return {"replicas": count, "template": {"spec": {"containers": [{"resources": r} for r in resources], **spec}}}


def tf_job(types, name="job", **run_policy):
    spec = {"tfReplicaSpecs": types, "runPolicy": run_policy}
    return Job.of(
        {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": METADATA | {"name": name}, "spec": spec}
    )


def batch_job(status=None, **spec):
    spec = {"selector": {}, "template": {}, **spec}
    return Job.of({"apiVersion": "batch/v1", "kind": "Job", "metadata": METADATA, "spec": spec, "status": status})


def mpi_job(launcher, worker, version="v2beta1", annotations=None, spec=None, **policy):
    types = {"Worker": worker, "Launcher": launcher}
    spec = {"mpiReplicaSpecs": types, "runPolicy": {"schedulingPolicy": policy}, **(spec or {})}
    metadata = METADATA | {"annotations": annotations}
    return Job.of({"apiVersion": f"kubeflow.org/{version}", "kind": "MPIJob", "metadata": metadata, "spec": spec})


def cpu(amount):
    return {"requests": {"cpu": amount}}


def min_resources(job, members=None, priorities=None):
    options = GroupOptions(VOLCANO, members)
    return group_for(job, options, priorities or {}, options.members_of(job)).managed["spec.minResources"]


def test_ties_break_by_name_whatever_the_order():
    types = {"Worker": replicas(2, cpu("100")), "Chief": replicas(1, cpu("1")), "PS": replicas(2, cpu("10"))}
    for order in (types, dict(reversed(types.items()))):
        assert min_resources(tf_job(order), 2) == {"cpu": "11"}


def test_an_unknown_priority_class_counts_as_zero():
    types = {"A": replicas(1, cpu("1"), priorityClassName="low"), "B": replicas(1, cpu("2"), priorityClassName="gone")}
    assert min_resources(tf_job(types), 1, {"low": -1}) == {"cpu": "2"}


def test_limits_count_only_where_there_are_no_requests_and_init_containers_never():
    both, only_limits = cpu("1") | {"limits": {"memory": "1Gi"}}, {"limits": {"nvidia.com/gpu": 2}}
    job = tf_job({"Worker": replicas(3, both, only_limits, initContainers=[{"resources": cpu("64")}])})
    assert min_resources(job) == {"cpu": "3", "nvidia.com/gpu": "6"}


def volcano_spec(job):
    options = GroupOptions(VOLCANO)
    return group_for(job, options, {}, options.members_of(job)).new_object("ns", "job", "test")["spec"]


@pytest.mark.parametrize(("version", "gpus"), [("v1", {}), ("v2beta1", {"nvidia.com/gpu": "2"})])
def test_only_the_mpi_operator_fills_in_each_missing_request_from_its_limit(version, gpus):
    worker = replicas(4, cpu("2") | {"limits": {"cpu": "3", "nvidia.com/gpu": 1}})
    assert min_resources(mpi_job(replicas(1, cpu("1")), worker, version, minAvailable=3)) == {"cpu": "5", **gpus}


@pytest.mark.parametrize("version", ["v1", "v2beta1"])
def test_an_mpi_job_that_gives_no_count_has_a_launcher_and_no_worker(version):
    spec = volcano_spec(mpi_job(replicas(None, cpu("1")), replicas(None, cpu("2")), version))
    assert (spec["minMember"], spec["minResources"]) == (1, {"cpu": "1"})


@pytest.mark.parametrize(
    ("version", "launcher", "policy", "expected"),
    [
        ("v2beta1", "first", {"queue": "stated", "priorityClass": "stated"}, ("stated", "stated")),
        ("v2beta1", "first", {}, ("annotated", "first")),
        ("v2beta1", "", {}, ("annotated", "second")),
        ("v1", "first", {}, ("default", None)),
    ],
)
def test_where_an_mpi_job_names_its_queue_and_priority(version, launcher, policy, expected):
    types = replicas(1, priorityClassName=launcher), replicas(2, priorityClassName="second")
    spec = volcano_spec(mpi_job(*types, version, {"scheduling.volcano.sh/queue-name": "annotated"}, **policy))
    assert (spec["queue"], spec.get("priorityClassName")) == expected


def test_workers_do_not_wait_for_a_launcher_that_waits_for_them():
    late = {"launcherCreationPolicy": "WaitForWorkersReady"}
    job = mpi_job(replicas(1, cpu("1")), replicas(4, cpu("2")), spec=late)
    assert (volcano_spec(job)["minMember"], min_resources(job), budget(job)) == (4, {"cpu": "8"}, 5)


@pytest.mark.parametrize(
    ("status", "seen", "stated", "coscheduling", "volcano"),
    [
        ({}, 0, None, 4, 4),
        ({"succeeded": 2}, 2, None, 4, 4),
        ({"succeeded": 4}, 4, None, 2, 4),
        ({"succeeded": 1}, 4, None, 2, 4),
        ({"succeeded": 4}, 1, None, 2, 3),
        ({"succeeded": 4}, 0, None, 2, 2),
        ({"succeeded": 4}, 4, 3, 2, 3),
        ({"succeeded": 4}, 4, 1, 1, 1),
        ({"succeeded": 6}, 0, None, 1, 1),
        ({"failedIndexes": "0,2-4"}, 0, None, 2, 2),
        ({}, 0, 5, 5, 5),
    ],
)
def test_the_last_wave_of_six_pods_four_at_a_time(status, seen, stated, coscheduling, volcano):
    job = batch_job(status, parallelism=4, completions=6)
    sizes = [GroupOptions(scheduler, stated).members_left(job, seen) for scheduler in (SCHEDULER_PLUGINS, VOLCANO)]
    assert sizes == [coscheduling, volcano]


def test_a_training_job_can_replace_a_pod_after_others_have_succeeded():
    assert GroupOptions(SCHEDULER_PLUGINS).members_left(tf_job({"Worker": replicas(4)}), 3) == 1


def test_only_volcano_takes_a_gang_of_none():
    job = tf_job({"Worker": replicas(2)}, schedulingPolicy={"minAvailable": 0})
    assert [GroupOptions(scheduler).members_of(job) for scheduler in (VOLCANO, SCHEDULER_PLUGINS)] == [0, 1]


@pytest.mark.parametrize(
    ("job", "verdict", "reason"),
    [
        (tf_job({"Worker": replicas(0)}), Verdict.LEAVE, "no replicas"),
        (tf_job({"Worker": replicas(1)}, managedBy="kueue.x-k8s.io/multikueue"), Verdict.LEAVE, "another cluster"),
        (tf_job({"Worker": replicas(1)}, "n" * 64), Verdict.BROKEN, "63 characters"),
        (tf_job({"Worker": replicas(1, cpu("1e1.5"))}), Verdict.BROKEN, "not a Kubernetes quantity"),
        (batch_job(suspend=True), Verdict.OBSOLETE, "suspended"),
    ],
)
def test_jobs_that_get_no_group(job, verdict, reason):
    survey = Survey([job], frozenset(), frozenset(), narrowed=False)
    [claim] = survey.claims([], Rules(VOLCANO.pod_groups, "test"), lambda j: group_for(j, GroupOptions(VOLCANO), {}, 1))
    assert claim.need is verdict
    assert reason in claim.reason


def test_a_manual_selector_is_spelled_for_kubectl():
    expressions = [{"key": "b", "operator": "NotIn", "values": ["x", "y"]}, {"key": "c", "operator": "DoesNotExist"}]
    job = batch_job(selector={"matchLabels": {"a": "1"}, "matchExpressions": expressions})
    assert JobLinks(job, VOLCANO, ()).describe("volcano")["pod_selector"] == "a=1,b notin (x,y),!c"


def budget(job, succeeded=0, **options):
    parsed = BudgetOptions.parse({"min_available": None, "max_unavailable": None, **options})
    return budget_for(job, parsed, succeeded).managed["spec.minAvailable"]


@pytest.mark.parametrize(
    ("options", "succeeded", "expected"),
    [
        ({}, 0, 8),
        ({}, 3, 7),
        ({}, 12, 0),
        ({"min_available": 0}, 0, 0),
        ({"min_available": "99"}, 0, 10),
        ({"min_available": "71%"}, 0, 8),
        ({"min_available": "100%"}, 1, 9),
        ({"max_unavailable": 0}, 0, 10),
        ({"max_unavailable": "11%"}, 0, 8),
        ({"max_unavailable": 1}, 2, 7),
        ({"max_unavailable": 99}, 0, 0),
    ],
)
def test_min_available_of_ten_pods_in_a_gang_of_eight(options, succeeded, expected):
    assert (
        budget(tf_job({"Worker": replicas(10)}, schedulingPolicy={"minAvailable": 8}), succeeded, **options) == expected
    )


def test_a_batch_job_shrinks_only_near_its_end():
    assert [budget(batch_job(parallelism=4, completions=10), done) for done in (0, 6, 8)] == [4, 4, 2]
    assert budget(batch_job(parallelism=4), 1) == 3
    assert budget(batch_job({"failedIndexes": "2"}, parallelism=4, completions=4)) == 3


@pytest.mark.parametrize("value", [-1, 1.5, True, "101%", "half", "", [1]])
def test_a_bad_count_is_refused(value):
    with pytest.raises(Failure, match="Give a whole number of pods, or a percentage"):
        budget(batch_job(), min_available=value)


def test_both_counts_are_refused():
    with pytest.raises(Failure, match="both set"):
        budget(batch_job(), min_available=0, max_unavailable=0)


def test_quota_usage_counts_sidecars_and_drops_other_limits():
    gpu = {"nvidia.com/gpu": "1", "example.kubernetes.io/native": "1"}
    spec = {
        "containers": [{"resources": {"requests": {"cpu": "1", **gpu}, "limits": {"cpu": "2", **gpu}}}],
        "initContainers": [{"restartPolicy": "Always", "resources": cpu("500m")}, {"resources": cpu("2")}],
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
    owners = {uid: Owner(uid, kept, None, "", False) for uid, kept in zip(uids, owner_annotations, strict=True)}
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
    blueprint = ordinary_group(annotations={"scheduling.volcano.sh/queue-name": "default"})
    group = blueprint.new_object("ns", "name", "test")
    assert group["spec"]["queue"] == "default"
    group["spec"]["queue"] = "of-the-namespace"
    assert blueprint.drift(group) == {}
