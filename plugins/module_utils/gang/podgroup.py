"""The podgroup module: a PodGroup for each job, and the links that its pods need."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..sync.apply.engine import read_existing, sync
from ..task.module import Run
from .plan.jobs.group import GroupNeeds, GroupOptions, gang_of
from .plan.jobs.report import report_ignored_options, report_links, report_unlinks, report_warnings
from .plan.owners import why_ended
from .plan.schedulers import VOLCANO
from .read.jobs import count_pods_of_other_schedulers, read_jobs, read_links, read_priorities
from .read.owners import why_keep
from .read.scope import is_installed, read_namespaces, rules_for, with_queue_check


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

    needs = GroupNeeds(options, rules, existing, links, priorities)
    claims = snapshot.claims(existing, rules, needs.of, by_gang=True)
    steps = needs.steps_of_our_gangs(sync(run, rules, claims, existing, partial(why_keep, why_ended)))
    run.check_stop()

    if rules.absent:
        report_unlinks(run.report, steps, links, existing)
        return
    scheduler_name = run.params["scheduler_name"] or scheduler.usual_scheduler_name
    grouped = [links[gang_of(step)] for step in steps if step.in_place]
    if scheduler is VOLCANO:
        # Where a template names the group, new pods need the old ones in it to make up the gang.
        unlinked = [each.job for each in grouped if each.unlinked and not each.in_templates]
        outsiders = count_pods_of_other_schedulers(run.client, unlinked, scheduler_name)
        grouped = [replace(each, exposed=options.exposes(each.job, outsiders[each.job.key])) for each in grouped]
    report_links(run.report, grouped, scheduler_name, relink=run.params["relink"])
    report_warnings(run.report, [each.job for each in grouped], steps, needs)
    report_ignored_options(run.report, snapshot.active, needs)
