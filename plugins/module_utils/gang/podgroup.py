"""The podgroup module: a PodGroup for each job, and the links that its pods need."""

from __future__ import annotations

from ..kube.objects import controller_of, dig
from ..sync.apply.engine import read_existing, sync
from ..sync.plan import DELETED, Verdict
from ..task.module import Run
from .plan.jobs.claims import Need
from .plan.jobs.group import GroupOptions, group_for
from .plan.jobs.job import Job
from .plan.jobs.report import gang_of, report_links, report_unlinks, report_warnings
from .plan.pods.pod import is_makeshift
from .plan.schedulers import VOLCANO
from .read.jobs import read_jobs, read_links, read_priorities
from .read.owners import why_keep
from .read.queues import with_queue_check
from .read.scope import is_installed, read_namespaces, rules_for


def sync_job_groups(run: Run) -> None:
    options = GroupOptions.parse(run.params)
    scheduler = options.scheduler
    rules = rules_for(run, scheduler.pod_groups, "podgroup")
    namespaces = read_namespaces(run)
    if not is_installed(run.client, scheduler, required=not rules.absent):
        run.report.sections |= {"links": [], "selections": []}
        return

    existing = read_existing(run.client, rules.resource, namespaces)
    snapshot = read_jobs(run, namespaces, absent=rules.absent)
    links = read_links(run.client, [gang for job in snapshot.whole.values() for gang in job.gangs()], scheduler)
    priorities = read_priorities(run.client) if any(map(options.needs_priorities, snapshot.active)) else {}
    if scheduler is VOLCANO and snapshot.active:
        rules = with_queue_check(run, rules)

    # An operator that makes its own groups would put their size back.
    foreign = {dig(controller_of(obj), "uid") for obj in existing.values() if not rules.made(obj)}
    others = {key: obj for key, obj in existing.items() if not (rules.made(obj) or is_makeshift(obj))}
    owners = {dig(controller_of(obj), "uid") for obj in others.values()}
    operators = {key for key, each in links.items() if each.is_grouped_by_others(others, owners)}

    def need(job: Job) -> Need:
        if job.key in operators:
            return Verdict.LEAVE, "The job has a PodGroup from its operator, or from its user."
        return group_for(job, options, priorities, shrink=job.uid not in foreign), ""

    claims = snapshot.claims(existing, rules, need, by_gang=True)
    steps = [step for step in sync(run, rules, claims, existing, why_keep) if gang_of(step) in links]
    # The links that an operator gave its pods are not ours to take off.
    steps = [step for step in steps if gang_of(step) not in operators or step.outcome == DELETED]
    run.check_stop()

    if rules.absent:
        report_unlinks(run.report, steps, links, existing)
    else:
        scheduler_name = run.params["scheduler_name"] or scheduler.usual_scheduler_name
        grouped = [links[gang_of(step)] for step in steps if step.in_place]
        report_links(run.report, grouped, scheduler_name, relink=run.params["relink"])
        report_warnings(run.report, grouped, options, steps, foreign)
