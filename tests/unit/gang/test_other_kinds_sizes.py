import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.budget import BudgetOptions
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.group import GroupOptions, group_for
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.job import Job
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.schedulers import SCHEDULER_PLUGINS
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import GANGS, kind_for

from tests.support.operators import CREW, LEAD, manifest, ray_cluster, replicated_job, template

AFTER_LEAD = {"dependsOn": [{"name": "lead", "status": "Complete"}]}
STAGES = [replicated_job("lead", 1, LEAD), replicated_job("crew", 2, CREW, **AFTER_LEAD)]
WIDE = [replicated_job("crew", 4, CREW, replicas=3)]
LONG = [replicated_job("lead", 1, LEAD), replicated_job("crew", 2, CREW)]
LONG[1]["template"]["spec"]["completions"] = 100
LEAD_DONE = {"replicatedJobsStatus": [{"name": "lead", "succeeded": 1}]}
JOB_SET = "alpha.jobset.sigs.k8s.io/"


def ray(autoscaled=False, **group):
    cluster = ray_cluster(enableInTreeAutoscaling=autoscaled)
    cluster["workerGroupSpecs"][0] |= group
    return cluster


@pytest.mark.parametrize(
    ("kind", "spec", "annotations", "status", "budget", "groups"),
    [
        ("JobSet", {"replicatedJobs": WIDE}, [], {}, 12, [(12, "24")]),
        ("JobSet", {"replicatedJobs": WIDE}, [f"{JOB_SET}exclusive-topology"], {}, 12, [(3, "6")]),
        (
            "JobSet",
            {"replicatedJobs": WIDE},
            [f"{JOB_SET}exclusive-topology", f"{JOB_SET}node-selector"],
            {},
            12,
            [(12, "24")],
        ),
        ("JobSet", {"replicatedJobs": STAGES}, [], {}, 3, [(1, "1")]),
        ("JobSet", {"startupPolicy": {"startupPolicyOrder": "InOrder"}}, [], {}, 3, [(1, "1")]),
        ("JobSet", {"replicatedJobs": LONG}, [], LEAD_DONE, 2, [(1, "2")]),
        ("RayCluster", ray(numOfHosts=2), [], {}, 5, [(5, "9")]),
        ("RayCluster", ray(minReplicas=3), [], {}, 4, [(4, "7")]),
        ("RayCluster", ray(maxReplicas=1), [], {}, 2, [(2, "3")]),
        ("RayCluster", ray(suspend=True), [], {}, 1, [(1, "1")]),
        ("RayCluster", ray(autoscaled=True, replicas=5, minReplicas=1), [], {}, 6, [(2, "3")]),
        ("LeaderWorkerSet", {}, [], {}, 6, [(3, "5")] * 2),
        ("LeaderWorkerSet", {"startupPolicy": "LeaderReady"}, [], {}, 6, [(1, "1")] * 2),
        ("LeaderWorkerSet", {}, ["leaderworkerset.sigs.k8s.io/exclusive-topology"], {}, 6, [(1, "1")] * 2),
        ("LeaderWorkerSet", {"leaderWorkerTemplate": {"workerTemplate": template(CREW)}}, [], {}, 2, [(1, "2")] * 2),
        ("LeaderWorkerSet", {"groupIdentity": "Hash"}, [], {}, 6, []),
        ("LeaderWorkerSet", {"replicas": 0}, [], {}, 0, []),
    ],
)
def test_a_budget_counts_all_pods_and_a_group_those_that_can_start_together(
    kind, spec, annotations, status, budget, groups
):
    obj = manifest(kind, "ns", "job", **spec) | {"status": status}
    obj["metadata"] |= {"uid": "1", "creationTimestamp": "now", "annotations": dict.fromkeys(annotations, "rack")}
    job = Job(kind_for(obj["apiVersion"], kind, GANGS), obj)
    desired = (group_for(gang, GroupOptions(SCHEDULER_PLUGINS), {}).managed for gang in job.gangs())
    assert BudgetOptions().least_of(job) == budget
    assert [(each["spec.minMember"], each["spec.minResources"]["cpu"]) for each in desired] == groups
