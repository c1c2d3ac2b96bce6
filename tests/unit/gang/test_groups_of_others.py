"""Jobs whose PodGroup is not ours to make: nothing is written for them, and their pods keep their links."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.claims import Snapshot
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.group import GroupNeeds, GroupOptions
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.job import Job
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.links import JobLinks, PodLink
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.jobs.report import (
    report_ignored_options,
    report_links,
    report_unlinks,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.owners import gang_kind_of
from ansible_collections.batchops.scheduling.plugins.module_utils.gang.plan.schedulers import VOLCANO
from ansible_collections.batchops.scheduling.plugins.module_utils.sync.plan import CHANGES, OUTCOMES, Rules, plan
from ansible_collections.batchops.scheduling.plugins.module_utils.task.report import Report

from sandbox import objects as make

TEMPLATE = {"spec": make.pod_spec(schedulerName="volcano")}


def stored(api_version, kind, name, spec=None, owner=None):
    metadata = make.metadata("ns", name, uid=f"uid-{name}", creationTimestamp="2026-01-01T00:00:00Z")
    if owner:
        metadata["ownerReferences"] = make.owned_by(owner)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec or {}}


def batch_job(name, owner):
    return stored("batch/v1", "Job", name, {"selector": {"matchLabels": {"job": name}}, "template": TEMPLATE}, owner)


def group_of(owner):
    name = owner["metadata"]["name"]
    return {("ns", name): stored("scheduling.volcano.sh/v1beta1", "PodGroup", name, {"minMember": 2}, owner)}


MPI_TYPES = {"Launcher": {"template": TEMPLATE}, "Worker": {"replicas": 4, "template": TEMPLATE}}
MPI_JOB = stored("kubeflow.org/v2beta1", "MPIJob", "mpi", {"mpiReplicaSpecs": MPI_TYPES})
RAY_JOB = stored("ray.io/v1", "RayJob", "ray")
JOB_SET = stored("jobset.x-k8s.io/v1alpha2", "JobSet", "set")


def planned(objects, existing, *, linked_to="", absent=False, **options):
    """The steps and the report for jobs that each have a pod, which is in the group `linked_to`."""
    snapshot = Snapshot([Job(gang_kind_of(obj), obj) for obj in objects])
    pods = [PodLink(linked_to, "worker", has_task=False)]
    links = {job.key: JobLinks(job, VOLCANO, pods) for job in snapshot.whole.values()}
    rules = Rules(VOLCANO.pod_groups, "podgroup", absent)
    needs = GroupNeeds(GroupOptions(VOLCANO, **options), rules, existing, links, {})
    steps = plan(snapshot.claims(existing, rules, needs.of, by_gang=True), existing, rules)
    ours, report = needs.steps_of_our_gangs(steps), Report(False, OUTCOMES)
    if absent:
        report_unlinks(report, ours, links, existing)
    else:
        grouped = [links[step.claim.owner["uid"], step.claim.name] for step in ours]
        report_links(report, grouped, "volcano", relink=True)
        report_ignored_options(report, snapshot.active, needs)
    return steps, report


def test_a_job_that_nothing_else_groups_gets_a_group_and_links():
    [step], report = planned([MPI_JOB], {})
    assert step.outcome == "created"
    assert report.sections["selections"]


@pytest.mark.parametrize(
    ("owner", "existing", "reason"),
    [
        (RAY_JOB, {}, "The Job only assists its RayJob, and is not a gang of its own."),
        (MPI_JOB, {}, "The Job only assists its MPIJob, and is not a gang of its own."),
        (JOB_SET, group_of(JOB_SET), "The job has a PodGroup from its operator, or from its user."),
    ],
)
def test_a_part_of_a_job_gets_no_group_when_only_batch_jobs_are_selected(owner, existing, reason):
    [step], report = planned([batch_job("part", owner)], existing)
    assert (step.outcome, str(step.reason)) == ("skipped", reason)
    assert report.sections["selections"] == []


@pytest.mark.parametrize(
    ("options", "warned"), [({}, False), ({"min_member": 3, "queue": "default"}, True), ({"absent": True}, False)]
)
def test_the_mpi_operators_group_and_pods_are_left_alone(options, warned):
    jobs = [MPI_JOB, batch_job("mpi-launcher", MPI_JOB)]
    steps, report = planned(jobs, group_of(MPI_JOB), linked_to="mpi", **options)
    assert {step.outcome for step in steps}.isdisjoint((*CHANGES, "failed"))
    assert report.sections["selections"] == []
    assert any("the options were not applied" in warning for warning in report.warnings) is warned
