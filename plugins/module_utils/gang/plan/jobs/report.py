"""What the podgroup module says beyond its writes: the links that pods need, and what is amiss."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence

from ....kube.objects import Json
from ....sync.plan import DELETED, UPDATED, Step
from ....sync.report import overruled, warn_about
from ....task.report import Report
from ..schedulers import VOLCANO
from .group import GroupOptions
from .job import Job
from .links import JobLinks


def report_links(report: Report, grouped: Sequence[JobLinks], scheduler_name: str, *, relink: bool) -> None:
    grouped = sorted(grouped, key=lambda each: str(each.job))
    report.sections["links"] = described = [each.describe(scheduler_name) for each in grouped]
    report.sections["selections"] = [s for each in grouped if relink or not each.elsewhere for s in each.to_link()]
    split = "a pod or a template names another PodGroup, so no pod of the job is linked. Set relink to move them."
    warn_about(report, [each.job for each in grouped if each.elsewhere and not relink], split)
    warn_about(
        report,
        sorted({_owner(each.job) for each in grouped if not any(t.path for t in each.job.replica_types)}),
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


def report_warnings(
    report: Report, grouped: Sequence[JobLinks], options: GroupOptions, steps: Sequence[Step], foreign: Collection[str]
) -> None:
    """`foreign` has the UIDs of the jobs whose group something else made."""
    jobs, members = [each.job for each in grouped], options.members_of
    stuck = "minMember is more than the replicas that the job starts with, so its pods can never be placed. Lower it."
    warn_about(report, [job for job in jobs if members(job) > job.first_replicas], stuck)
    if options.scheduler is VOLCANO:
        warn_about(
            report,
            [each.job for each in grouped if members(each.job) < each.job.replicas and each.unlinked],
            "minMember is less than the job's replicas. Once its pods are linked, Volcano's preempt and reclaim "
            "actions, where enabled, may take those beyond minMember, and they ignore budgets.",
        )
    else:
        warn_about(
            report,
            [j for j in jobs if 0 < j.completions % j.replicas < members(j) <= j.pods_to_run < j.completions],
            "the last wave has fewer pods than minMember, and may wait until a later run lowers it. Run this on a "
            "schedule, or make completions a multiple of parallelism.",
        )
    elsewhere = "the PodGroup is not in the queue that its job names. To move it, set queue and a label_selector."
    warn_about(report, overruled(steps), elsewhere)
    updated = {step.claim.owner["uid"] for step in steps if step.outcome == UPDATED}
    warn_about(
        report,
        [job for job in jobs if job.uid in updated and job.uid in foreign],
        "something else made the PodGroup. A training operator started with --gang-scheduler-name will undo the "
        "update; change the job's schedulingPolicy instead.",
    )


def report_unlinks(
    report: Report, steps: Sequence[Step], links: Mapping[tuple[str, str], JobLinks], taken: Collection[tuple[str, str]]
) -> None:
    # Jobs that had no group count too: an earlier run may have stopped between the group and the pods.
    groupless = [links[gang_of(s)] for s in steps if s.outcome == DELETED or s.claim.key not in taken]
    report.sections |= {"links": [], "selections": [s for each in groupless for s in each.to_unlink()]}
    report.sections["ungrouped"] = [each.describe_removal() for each in groupless if each.scheduler is VOLCANO]
    linked = "a pod template still names the PodGroup. Running pods go on, but new ones will wait for it."
    warn_about(report, [each.job for each in groupless if each.in_templates and not each.job.idle], linked)


def gang_of(step: Step) -> tuple[str, str]:
    return step.claim.owner.get("uid", ""), step.claim.name


def _owner(job: Job) -> str:
    return f"{job.kind.name} {job.namespace}/{job.reference['name']}"


def _yaml_lines(values: Json, indent: str) -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _yaml_lines(value, indent + "  ")
        else:
            yield f"{indent}{key}: {json.dumps(value)}"
