"""The volcano_podgroups module: a PodGroup for each owner of ordinary pods, and then the pods' annotations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..kinds.owners import Owners
from ..kube.client import Client, Selection
from ..kube.errors import Failure
from ..kube.objects import Json, name_of, namespace_of
from ..kube.resources import PODS
from ..kube.scope import scan_namespaces
from ..sync.apply.engine import read_existing, sync
from ..sync.apply.writes import write_each
from ..sync.plan import DELETED, UPDATED
from ..sync.report import counts_line, overruled, warn_about
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, unnamed
from .plan.owners import why_idle
from .plan.pods.claims import claims_of, skip_pods_of_grouped_jobs
from .plan.pods.links import PlannedRemovals, PodStep, plan_link, plan_unlink
from .plan.pods.pod import Pod
from .plan.schedulers import VOLCANO
from .read.owners import read_pod_owners, why_keep
from .read.scope import is_installed, read_namespaces, rules_for, with_queue_check
from .reasons import Grouping


def sync_pod_groups(run: Run) -> None:
    schedulers = frozenset(run.params["scheduler_names"] or ())
    if not schedulers:
        raise Failure("scheduler_names is empty. Name at least one scheduler, such as volcano.")
    rules = rules_for(run, VOLCANO.pod_groups, "volcano_podgroups")
    namespaces = read_namespaces(run)
    if not is_installed(run.client, VOLCANO, required=not rules.absent):
        return

    existing = read_existing(run.client, rules.resource, namespaces)
    ungrouped = run.params["ungrouped_owners"] or ()
    planned = PlannedRemovals(ungrouped if run.dry_run else (), existing)
    existing = {key: obj for key, obj in existing.items() if key not in planned.groups}
    pods = scan_namespaces(run.client, Selection(PODS), namespaces, lambda o: Pod.of(planned.applied_to(o), schedulers))
    # Twice, so that only the owners of the pods that are left need to be listed.
    pods = skip_pods_of_grouped_jobs(pods, existing, run.params["grouped_owners"] or (), Owners({}))
    owners = read_pod_owners(run.client, pods, rules.ours(existing))
    pods = skip_pods_of_grouped_jobs(pods, existing, run.params["grouped_owners"] or (), owners)
    if any(pod.sample for pod in pods):
        rules = with_queue_check(run, rules)

    claims = claims_of(pods, owners, existing, rules, inherit=run.params["inherit_owner_annotations"])
    groups = {step.claim.key: step for step in sync(run, rules, claims, existing, partial(why_keep, why_idle))}
    if rules.absent:
        gone = {key for key, step in groups.items() if step.outcome == DELETED or key not in existing}
        steps = [plan_unlink(pod, gone) for pod in pods]
    else:
        steps = [plan_link(pod, groups) for pod in pods]
        why = "the PodGroup is not in the queue that its pods name. Name the one that it is in, or edit the PodGroup."
        warn_about(run.report, overruled(groups.values()), why)
    written = write_each(
        run,
        "annotating pods",
        [step for step in steps if step.outcome == UPDATED],
        partial(_annotate, run.client),
        lambda step, error: PodStep(step.pod, FAILED, unnamed(error, name_of(step.pod.stub))),
    )
    _report_pods(run, [step for step in steps if step.outcome != UPDATED] + written)


def _annotate(client: Client, step: PodStep) -> PodStep:
    pod = step.pod

    def change(obj: Json) -> Json | None:
        as_planned = obj is pod.stub or VOLCANO.group_named_in(obj) == pod.linked_to
        return {"metadata": VOLCANO.link(step.link)} if as_planned else None

    stored = client.update(PODS, pod.stub, change, metadata_only=True)
    if stored is None:
        return replace(step, outcome=SKIPPED, reason=Grouping.GONE())
    if VOLCANO.group_named_in(stored) != step.link:
        return replace(step, outcome=SKIPPED, reason=Grouping.OTHER_GROUP())
    return step


def _report_pods(run: Run, steps: Sequence[PodStep]) -> None:
    for step in steps:
        namespace, name = namespace_of(step.pod.stub), name_of(step.pod.stub)
        run.report.record("Pod", namespace, name, step.outcome, step.reason)
        if step.outcome == UPDATED:
            run.report.changes += 1
            if run.wants_diff:
                run.report.diff(f"Pod {namespace}/{name}", VOLCANO.link(step.pod.linked_to), VOLCANO.link(step.link))
    run.report.details.insert(1, counts_line(run.report, "Pod", [step.outcome for step in steps]))
