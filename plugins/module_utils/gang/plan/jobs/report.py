"""What the podgroup module says beyond its writes: the links that pods need, and warnings."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence

from ....kube.objects import Json
from ....sync.plan import DELETED, UPDATED, Step
from ....sync.report import overruled, warn_about
from ....task.report import Report
from ..schedulers import VOLCANO
from .group import GroupNeeds, gang_of
from .job import Job
from .links import JobLinks


def report_links(report: Report, grouped: Sequence[JobLinks], scheduler_name: str, *, relink: bool) -> None:
    grouped = sorted(grouped, key=lambda each: str(each.job))
    report.sections["links"] = described = [each.describe(scheduler_name) for each in grouped]
    to_link = [each for each in grouped if relink or not (each.other_groups or each.exposed)]
    report.sections["selections"] = [selection for each in to_link for selection in each.to_link()]
    split = "a pod or a template names another PodGroup, so no pod of the job is linked. Set relink to move them."
    warn_about(report, [each.job for each in grouped if each.other_groups and not relink], split)
    warn_about(
        report,
        [each.job for each in grouped if each.exposed and not relink],
        "no pod of the job is linked. Another scheduler placed them, and once they are linked Volcano could preempt "
        "those beyond minMember. Set relink to link them anyway.",
    )
    generated = [each.job for each in grouped if not any(t.path for t in each.job.replica_types)]
    warn_about(
        report,
        sorted({f"{job.kind.name} {job.namespace}/{job.reference['name']}" for job in generated}),
        "its templates cannot name a PodGroup, so new pods are linked at the next run but not placed as a gang. For "
        "that, switch on gang scheduling in its operator.",
    )
    additions = {str(each.job): link["add_to_templates"] for each, link in zip(grouped, described, strict=True)}
    if lacking := [job for job in additions if additions[job]]:
        path, lines = next(iter(additions[lacking[0]].items()))
        warn_about(
            report,
            lacking,
            "a pod template lacks the link to the PodGroup or the scheduler's name, so new pods are not placed as a "
            f"gang. In {lacking[0]}, add to {path}: {json.dumps(lines)}. The report's links have the lines for each.",
        )
        report.details += ["", f"  ADD TO THE MANIFEST OF {lacking[0]}", *_yaml_lines(additions[lacking[0]], "    ")]


def report_warnings(report: Report, jobs: Sequence[Job], steps: Sequence[Step], needs: GroupNeeds) -> None:
    """Say where a group is not as the options or its job asked. `jobs` are those that have their group."""
    options = needs.options
    sized_by_us = [job for job in jobs if not needs.is_sized_by_others(job)]
    warn_about(
        report,
        [job for job in sized_by_us if (options.stated_members(job) or 0) > options.members_of(job)],
        "min_member or the job's minAvailable is more than the pods that the job is sure to have, so minMember is "
        "that number of pods instead.",
    )
    short_last_wave = [job for job in sized_by_us if options.has_short_last_wave(job)]
    warn_about(
        report,
        [job for job in short_last_wave if options.stated_members(job) is None],
        "minMember is 1, so that the job's shorter last wave can be placed. To have each wave placed as a gang, make "
        "completions a multiple of parallelism.",
    )
    warn_about(
        report,
        [job for job in short_last_wave if _last_wave_may_wait(job, options.members_left(job))],
        "the last wave has fewer pods than min_member, and may wait until a later run lowers minMember. Leave "
        "min_member out, or make completions a multiple of parallelism.",
    )
    elsewhere = "the PodGroup is not in the queue that its job names. To move it, set queue and a label_selector."
    warn_about(report, overruled(steps), elsewhere)
    updated = {step.claim.owner["uid"] for step in steps if step.outcome == UPDATED}
    warn_about(
        report,
        [job for job in jobs if job.uid in updated and needs.is_sized_by_others(job)],
        "the options changed a PodGroup that something else keeps. A training operator started with "
        "--gang-scheduler-name will undo all but the queue; change the job's schedulingPolicy instead.",
    )


def report_ignored_options(report: Report, jobs: Sequence[Job], needs: GroupNeeds) -> None:
    """Warn of the jobs whose groups the options would change, but which the MPI Operator keeps."""
    if needs.options.overridden:
        warn_about(
            report,
            [job for job in jobs if needs.is_kept_by_mpi_operator(job)],
            "the options were not applied, since the MPI Operator keeps the PodGroup and would undo them. Change the "
            "job's schedulingPolicy instead.",
        )


def report_unlinks(
    report: Report, steps: Sequence[Step], links: Mapping[tuple[str, str], JobLinks], taken: Collection[tuple[str, str]]
) -> None:
    """Report the links to take off the pods of jobs that have no group now. `taken` has the groups that existed."""
    # Jobs that had no group count too: an earlier run may have stopped between the group and the pods.
    groupless = [links[gang_of(s)] for s in steps if s.outcome == DELETED or s.claim.key not in taken]
    report.sections |= {"links": [], "selections": [s for each in groupless for s in each.to_unlink()]}
    report.sections["ungrouped"] = [each.describe_removal() for each in groupless if each.scheduler is VOLCANO]
    linked = "a pod template still names the PodGroup. Running pods go on, but new ones will wait for it."
    warn_about(report, [each.job for each in groupless if each.in_templates and not each.job.ended], linked)


def _last_wave_may_wait(job: Job, members: int) -> bool:
    """Whether a last wave is still to come that has fewer pods than the gang's size."""
    return job.completions % job.replicas < members <= job.pods_to_run < job.completions


def _yaml_lines(values: Json, indent: str) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _yaml_lines(value, indent + "  ")
        else:
            yield f"{indent}{key}: {json.dumps(value)}"
