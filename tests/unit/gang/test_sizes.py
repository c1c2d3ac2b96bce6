from collections import defaultdict

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.budget import (
    BudgetOptions,
    also_covered,
    budget_need,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.claims import Snapshot
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.group import GroupOptions, group_for
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.job import Job
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.links import JobLinks
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.schedulers import SCHEDULER_PLUGINS, VOLCANO
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import GANGS, kind_for
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.plan import Rules, Verdict

METADATA = {"namespace": "ns", "name": "job", "uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}


def replicas(count, *resources, **spec):
    return {"replicas": count, "template": {"spec": {"containers": [{"resources": r} for r in resources], **spec}}}


def parsed(obj):
    return Job(kind_for(obj["apiVersion"], obj["kind"], GANGS), obj)


def having_seen(job, succeeded):
    job.seen_succeeded = succeeded
    return job


def tf_job(types, name="job", **run_policy):
    spec = {"tfReplicaSpecs": types, "runPolicy": run_policy}
    return parsed(
        {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "metadata": METADATA | {"name": name}, "spec": spec}
    )


def batch_job(status=None, **spec):
    spec = {"selector": {}, "template": {}, **spec}
    return parsed({"apiVersion": "batch/v1", "kind": "Job", "metadata": METADATA, "spec": spec, "status": status})


def mpi_job(launcher, worker, version="v2beta1", annotations=None, spec=None, **policy):
    types = {"Worker": worker, "Launcher": launcher}
    spec = {"mpiReplicaSpecs": types, "runPolicy": {"schedulingPolicy": policy}, **(spec or {})}
    metadata = METADATA | {"annotations": annotations}
    return parsed({"apiVersion": f"kubeflow.org/{version}", "kind": "MPIJob", "metadata": metadata, "spec": spec})


def cpu(amount):
    return {"requests": {"cpu": amount}}


def min_resources(job, members=None, priorities=None):
    return group_for(job, GroupOptions(VOLCANO, members), priorities or {}).managed["spec.minResources"]


def test_ties_break_by_name_whatever_the_order():
    types = {"Worker": replicas(2, cpu("100")), "Chief": replicas(1, cpu("1")), "PS": replicas(2, cpu("10"))}
    for order in (types, dict(reversed(types.items()))):
        assert min_resources(tf_job(order), 2) == {"cpu": "11"}


def test_an_unknown_priority_class_counts_as_zero():
    types = {"A": replicas(1, cpu("1"), priorityClassName="low"), "B": replicas(1, cpu("2"), priorityClassName="gone")}
    assert min_resources(tf_job(types), 1, {"low": -1}) == {"cpu": "2"}


GPU = "nvidia.com/gpu"
SIDECAR = {"restartPolicy": "Always", "resources": {"limits": {"cpu": "1"}}}


@pytest.mark.parametrize(
    ("resources", "spec", "expected"),
    [
        (cpu("2") | {"limits": {GPU: 4}}, {}, {"cpu": "4", GPU: "8"}),
        (cpu("2") | {"limits": {"cpu": "3", "memory": "1Gi"}}, {}, {"cpu": "4", "memory": "2Gi"}),
        ({"requests": {}, "limits": {GPU: 1}}, {}, {GPU: "2"}),
        (cpu("2"), {"initContainers": [{"resources": cpu("1")}]}, {"cpu": "4"}),
        (cpu("2"), {"initContainers": [{"resources": {"limits": {GPU: 1}}}]}, {"cpu": "4", GPU: "2"}),
        (cpu("2"), {"initContainers": [SIDECAR]}, {"cpu": "6"}),
        (cpu("2"), {"overhead": {"cpu": "500m"}}, {"cpu": "5"}),
        (cpu("2"), {"resources": cpu("3")}, {"cpu": "6"}),
        (cpu("2"), {"resources": {"limits": {"cpu": "8", "memory": "1Gi"}}}, {"cpu": "4", "memory": "2Gi"}),
    ],
)
def test_min_resources_is_what_two_pods_will_request(resources, spec, expected):
    assert min_resources(tf_job({"Worker": replicas(2, resources, **spec)})) == expected


def volcano_spec(job):
    return group_for(job, GroupOptions(VOLCANO), {}).new_object("ns", "job", "test")["spec"]


@pytest.mark.parametrize("version", ["v1", "v2beta1"])
def test_an_mpi_jobs_gpus_count_where_they_are_only_limits(version):
    worker = replicas(4, cpu("2") | {"limits": {"cpu": "3", GPU: 1}})
    assert min_resources(mpi_job(replicas(1, cpu("1")), worker, version, minAvailable=3)) == {"cpu": "5", GPU: "2"}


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
        ({}, 0, None, 1, 4),
        ({}, 0, 4, 4, 4),
        ({"succeeded": 2}, 2, 4, 4, 4),
        ({"succeeded": 4}, 4, None, 1, 4),
        ({"succeeded": 1}, 4, 4, 2, 4),
        ({"succeeded": 4}, 1, 4, 2, 3),
        ({"succeeded": 4}, 0, None, 1, 2),
        ({"succeeded": 4}, 4, 3, 2, 3),
        ({"succeeded": 4}, 4, 1, 1, 1),
        ({"succeeded": 6}, 0, None, 1, 1),
        ({"failedIndexes": "0,2-4"}, 0, None, 2, 2),
        ({}, 0, 5, 4, 4),
    ],
)
def test_the_last_wave_of_six_pods_four_at_a_time(status, seen, stated, coscheduling, volcano):
    job = having_seen(batch_job(status, parallelism=4, completions=6), seen)
    sizes = [GroupOptions(scheduler, stated).members_left(job) for scheduler in (SCHEDULER_PLUGINS, VOLCANO)]
    assert sizes == [coscheduling, volcano]


def test_a_training_job_can_replace_a_pod_after_others_have_succeeded():
    assert GroupOptions(SCHEDULER_PLUGINS).members_left(having_seen(tf_job({"Worker": replicas(4)}), 3)) == 1


def test_a_gang_is_never_larger_than_the_pods_that_start_together():
    late = {"launcherCreationPolicy": "WaitForWorkersReady"}
    assert volcano_spec(mpi_job(replicas(1), replicas(4), spec=late, minAvailable=5))["minMember"] == 4
    assert volcano_spec(tf_job({"Worker": replicas(2)}, schedulingPolicy={"minAvailable": 9}))["minMember"] == 2


@pytest.mark.parametrize(("least", "members"), [("2", 2), ("9", 4), ("-1", 1), ("some", 4)])
def test_a_gang_fits_the_fewest_pods_that_kueue_may_admit(least, members):
    metadata = METADATA | {"annotations": {"kueue.x-k8s.io/job-min-parallelism": least}}
    spec = {"selector": {}, "template": {}, "parallelism": 4}
    job = parsed({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec})
    assert (volcano_spec(job)["minMember"], budget(job)) == (members, 4)


@pytest.mark.parametrize(("metrics", "members"), [([{"type": "Resource"}], 3), (None, 6)])
def test_a_gang_fits_the_fewest_workers_that_an_autoscaler_may_leave(metrics, members):
    types = {"Master": replicas(1), "Worker": replicas(5)}
    spec = {"pytorchReplicaSpecs": types, "elasticPolicy": {"minReplicas": 2, "metrics": metrics}}
    job = parsed({"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": METADATA, "spec": spec})
    assert volcano_spec(job)["minMember"] == members


@pytest.mark.parametrize(("scheduler", "resources"), [(VOLCANO, None), (SCHEDULER_PLUGINS, {"cpu": "2"})])
def test_a_suspended_jobs_group_sets_nothing_aside_in_volcanos_queue(scheduler, resources):
    group = group_for(tf_job({"Worker": replicas(2, cpu("1"))}, suspend=True), GroupOptions(scheduler), {})
    assert (group.managed["spec.minMember"], group.managed["spec.minResources"]) == (2, resources)


@pytest.mark.parametrize(
    ("min_member", "outsiders", "exposed"), [(None, 4, False), (None, 5, True), (3, 1, True), (3, 0, False)]
)
def test_linking_exposes_only_pods_of_another_scheduler_beyond_min_member(min_member, outsiders, exposed):
    assert GroupOptions(VOLCANO, min_member).exposes(tf_job({"Worker": replicas(4)}), outsiders) is exposed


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
        (batch_job({"conditions": [{"type": "Failed", "status": "True"}]}), Verdict.OBSOLETE, "finished"),
    ],
)
def test_jobs_that_get_no_group(job, verdict, reason):
    [claim] = Snapshot([job]).claims(
        {}, Rules(VOLCANO.pod_groups, "test"), lambda j: group_for(j, GroupOptions(VOLCANO), {})
    )
    assert claim.need is verdict
    assert reason in str(claim.reason)


def test_a_manual_selector_is_spelled_for_kubectl():
    expressions = [{"key": "b", "operator": "NotIn", "values": ["x", "y"]}, {"key": "c", "operator": "DoesNotExist"}]
    job = batch_job(selector={"matchLabels": {"a": "1"}, "matchExpressions": expressions})
    assert JobLinks(job, VOLCANO, ()).describe("volcano")["pod_selector"] == "a=1,b notin (x,y),!c"


def budget(job, succeeded=0, **options):
    sizes = BudgetOptions.parse({"min_available": None, "max_unavailable": None, **options})
    desired, _reason = budget_need(having_seen(job, succeeded), sizes)
    return desired.managed["spec.minAvailable"]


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


@pytest.mark.parametrize(
    ("in_spec", "live", "options", "expected"),
    [
        (1, 3, {}, 3),
        (0, 3, {}, 3),
        (1, 4, {"max_unavailable": 1}, 3),
        (1, 4, {"min_available": "50%"}, 2),
        (1, 4, {"min_available": 3}, 3),
        (4, 3, {}, 4),
        (4, 3, {"max_unavailable": 1}, 3),
    ],
)
def test_a_budget_counts_the_pods_where_they_are_more_than_the_spec_says(in_spec, live, options, expected):
    job = tf_job({"Worker": replicas(in_spec)})
    job.seen_live = live
    assert budget(job, **options) == expected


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


@pytest.mark.parametrize(
    ("name", "labels", "covered"),
    [
        ("other", {"training.kubeflow.org/replica-type": "worker"}, ["TFJob"]),
        ("other", {"training.kubeflow.org/job-role": "worker"}, ["MPIJob"]),
        ("other", {"training.kubeflow.org/replica-type": "chief"}, []),
        ("other", {}, ["TFJob", "MPIJob"]),
        ("job", {}, []),
    ],
)
def test_which_jobs_a_second_budget_covers(name, labels, covered):
    jobs = [tf_job({"Worker": replicas(1)}), mpi_job(replicas(1), replicas(1))]
    other = {"spec": {"selector": {"matchLabels": labels}}}
    assert [job.kind.name for job in also_covered(jobs, {("ns", name): other})] == covered


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheduler": "scheduler-plugins", "queue": "a"}, "queue exists only for volcano"),
        ({"scheduler": "scheduler-plugins", "min_member": 0}, "min_member is 0. Give a value from 1"),
        ({"min_resources": {"cpu": "lots"}}, "min_resources, cpu: 'lots' is not a Kubernetes quantity"),
        ({"min_resources": {"cpu": "-1"}}, "is negative"),
        ({"queue": "Big Queue"}, "queue is 'Big Queue'"),
        ({"scheduler_name": "a,b"}, "scheduler_name is 'a,b'"),
    ],
)
def test_bad_group_options(options, message):
    with pytest.raises(Failure, match=message):
        GroupOptions.parse(defaultdict(lambda: None, {"scheduler": "volcano", **options}))
