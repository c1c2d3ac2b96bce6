"""The podgroup module: a PodGroup for each job, and the links that its pods need."""

from __future__ import annotations

from ..kube.objects import controller_of, dig
from ..sync.apply.engine import read_existing, sync
from ..task.module import Run
from .plan.jobs.group import GroupOptions, group_for
from .plan.jobs.report import report_links, report_unlinks, report_warnings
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
    links = read_links(run.client, snapshot.whole.values(), scheduler)
    priorities = read_priorities(run.client) if any(map(options.needs_priorities, snapshot.active)) else {}
    if scheduler is VOLCANO and snapshot.active:
        rules = with_queue_check(run, rules)

    # An operator that makes its own groups would put their size back.
    foreign = {dig(controller_of(obj), "uid") for obj in existing.values() if not rules.made(obj)}
    claims = snapshot.claims(existing, rules, lambda j: group_for(j, options, priorities, shrink=j.uid not in foreign))
    steps = [step for step in sync(run, rules, claims, existing, why_keep) if step.claim.owner.get("uid") in links]
    run.check_stop()

    if rules.absent:
        report_unlinks(run.report, steps, links, existing)
    else:
        scheduler_name = run.params["scheduler_name"] or scheduler.usual_scheduler_name
        grouped = [links[step.claim.owner["uid"]] for step in steps if step.in_place]
        report_links(run.report, grouped, scheduler_name, relink=run.params["relink"])
        report_warnings(run.report, grouped, options, steps, foreign)
