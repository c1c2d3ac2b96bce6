"""The podgroup module: a PodGroup for each job, and the links that its pods need."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence

from ..kube.client import Client, Selection
from ..kube.objects import Json, controller_of, dig, name_of, namespace_of
from ..kube.resources import PODS, PRIORITY_CLASSES
from ..kube.scope import scan_namespaces
from ..task.module import Run
from ..task.report import Report
from .blueprint import Blueprint
from .job_groups import GroupOptions, group_for
from .jobs import Job, JobsByPod
from .links import JobLinks, PodLink, yaml_lines
from .plan import DELETED, UPDATED, Step
from .queues import with_queue_check
from .reporting import warn_about, warn_of_overruled
from .schedulers import VOLCANO, Scheduler
from .survey import count_succeeded, survey_jobs
from .sync import read_existing, read_namespaces, rules_for, sync


def sync_job_groups(run: Run) -> None:
    options = GroupOptions.parse(run.params)
    scheduler = options.scheduler
    rules = rules_for(run, scheduler.pod_groups, "podgroup")
    namespaces = read_namespaces(run)
    if not scheduler.is_installed(run.client):
        if not rules.absent:
            raise scheduler.not_installed()
        run.report.sections |= {"links": [], "selections": []}
        return

    existing = read_existing(run.client, rules.resource, namespaces)
    survey = survey_jobs(run, namespaces, rules)
    links = _read_links(run.client, survey.whole, scheduler)
    priorities = _read_priorities(run.client) if any(map(options.needs_priorities, survey.active)) else {}
    if scheduler is VOLCANO and survey.active:
        rules = with_queue_check(run, rules)

    succeeded = count_succeeded(run.client, [] if rules.absent else survey.active)
    # An operator that makes its own groups would put their size back.
    foreign = {dig(controller_of(obj), "uid") for obj in existing if not rules.made(obj)}

    def draw(job: Job) -> Blueprint:
        members = options.members_of(job) if job.uid in foreign else options.members_left(job, succeeded[job.uid])
        return group_for(job, options, priorities, members)

    claims = survey.claims(existing, rules, draw)
    steps = [step for step in sync(run, rules, claims, existing) if step.claim.owner.get("uid") in links]
    run.check_stop()

    if rules.absent:
        _report_unlinks(run.report, steps, links, {(namespace_of(obj), name_of(obj)) for obj in existing})
        return
    grouped = [links[step.claim.owner["uid"]] for step in steps if step.in_place]
    _report_links(run, sorted(grouped, key=lambda each: str(each.job)), scheduler)
    _warn_of_sizes(run.report, grouped, options)
    warn_of_overruled(
        run.report,
        steps,
        "the PodGroup is not in the queue that its job names. To move it, set queue and a label_selector.",
    )
    warn_about(
        run.report,
        [links[s.claim.owner["uid"]].job for s in steps if s.outcome == UPDATED and not rules.made(s.before or {})],
        "something else made the PodGroup. A training operator started with --gang-scheduler-name will undo the "
        "update; change the job's schedulingPolicy instead.",
    )


def _read_priorities(client: Client) -> dict[str, int]:
    return dict(client.scan(Selection(PRIORITY_CLASSES), lambda each: (name_of(each), each.get("value", 0))).items)


def _read_links(client: Client, jobs: Sequence[Job], scheduler: Scheduler) -> dict[str, JobLinks]:
    """By the job's UID."""
    index = JobsByPod(jobs)

    def digest(pod: Json) -> tuple[str, PodLink] | None:
        job = index.find(pod)
        return (job.uid, PodLink.of(pod, job, scheduler)) if job else None

    pods: dict[str, set[PodLink]] = {job.uid: set() for job in jobs}
    namespaces = {job.namespace for job in jobs}
    for uid, link in scan_namespaces(client, Selection(PODS, metadata_only=True), namespaces, digest):
        pods[uid].add(link)
    return {job.uid: JobLinks(job, scheduler, pods[job.uid]) for job in jobs}


def _report_links(run: Run, grouped: Sequence[JobLinks], scheduler: Scheduler) -> None:
    report, relink = run.report, run.params["relink"]
    described = [each.describe(run.params["scheduler_name"] or scheduler.usual_scheduler_name) for each in grouped]
    report.sections["links"] = described
    report.sections["selections"] = [s for each in grouped if relink or not each.elsewhere for s in each.to_link()]
    warn_about(
        report,
        [each.job for each in grouped if each.elsewhere and not relink],
        "a pod or a template names another PodGroup, so no pod of the job is linked. Set relink to move them.",
    )
    lacking = [(each.job, link["add_to_templates"]) for each, link in zip(grouped, described, strict=True)]
    lacking = [(job, additions) for job, additions in lacking if additions]
    if lacking:
        first, additions = lacking[0]
        path, lines = next(iter(additions.items()))
        warn_about(
            report,
            [job for job, _ in lacking],
            "a pod template lacks the link to the PodGroup or the scheduler's name, so new pods are not placed as a "
            f"gang. In {first}, add to {path}: {json.dumps(lines)}. The report's links have the lines for each.",
        )
        report.details += ["", f"  ADD TO THE MANIFEST OF {first}", *yaml_lines(additions, "    ")]


def _warn_of_sizes(report: Report, grouped: Sequence[JobLinks], options: GroupOptions) -> None:
    warn_about(
        report,
        [each.job for each in grouped if options.members_of(each.job) > each.job.first_replicas],
        "minMember is more than the replicas that the job starts with, so its pods can never be placed. Lower it.",
    )
    if not options.scheduler.counts_succeeded:
        warn_about(
            report,
            [
                job
                for job in (each.job for each in grouped)
                if 0 < job.completions % job.replicas < options.members_of(job) <= job.pods_to_run(0) < job.completions
            ],
            "the last wave has fewer pods than minMember, and may wait until a later run lowers it. Run this on a "
            "schedule, or make completions a multiple of parallelism.",
        )
    if options.scheduler is VOLCANO:
        warn_about(
            report,
            [each.job for each in grouped if options.members_of(each.job) < each.job.replicas and each.unlinked],
            "minMember is less than the job's replicas. Once its pods are linked, Volcano's preempt and reclaim "
            "actions, where enabled, may take those beyond minMember, and they ignore budgets.",
        )


def _report_unlinks(
    report: Report, steps: Sequence[Step], links: dict[str, JobLinks], taken: Collection[tuple[str, str]]
) -> None:
    # Jobs that had no group count too: an earlier run may have stopped between the group and the pods.
    groupless = [
        links[step.claim.owner["uid"]]
        for step in steps
        if step.outcome == DELETED or (step.claim.namespace, step.claim.name) not in taken
    ]
    report.sections |= {"links": [], "selections": [s for each in groupless for s in each.to_unlink()]}
    report.sections["ungrouped"] = [each.describe_removal() for each in groupless if each.scheduler is VOLCANO]
    warn_about(
        report,
        [each.job for each in groupless if each.in_templates and not each.job.idle],
        "a pod template still names the PodGroup. Running pods go on, but new ones will wait for it.",
    )
