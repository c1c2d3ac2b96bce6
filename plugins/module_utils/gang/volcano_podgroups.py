"""The volcano_podgroups module: a PodGroup for each owner of ordinary pods, and then the pods' annotations."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ..kube.client import Client, Selection
from ..kube.errors import ApiError, Failure
from ..kube.objects import Json, controller_of, name_of, namespace_of, uid_of
from ..kube.resources import PODS, Resource
from ..kube.scope import scan_namespaces
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, UNCHANGED, without_name
from .ordinary_pods import IN_ANOTHER_GROUP, Owner, Pod
from .owners import may_go_unread, resource_of
from .plan import DELETED, UPDATED, Step
from .planned_removals import PlannedRemovals
from .pod_claims import Owners, claims_of, yielding_to_job_groups
from .queues import with_queue_check
from .reporting import tally, warn_of_overruled
from .schedulers import VOLCANO
from .sync import read_existing, read_namespaces, rules_for, sync
from .writes import write_each


@dataclass(frozen=True, slots=True)
class _PodStep:
    pod: Pod
    outcome: str
    reason: str = ""
    link: str = ""  # the group that an updated pod will name, if any


def sync_pod_groups(run: Run) -> None:
    schedulers = frozenset(run.params["scheduler_names"] or ())
    if not schedulers:
        raise Failure("scheduler_names is empty. Name at least one scheduler, such as volcano.")
    rules = rules_for(run, VOLCANO.pod_groups, "volcano_podgroups")
    namespaces = read_namespaces(run)
    if not VOLCANO.is_installed(run.client):
        if rules.absent:
            return
        raise VOLCANO.not_installed()

    existing = read_existing(run.client, rules.resource, namespaces)
    planned = PlannedRemovals(run.params["ungrouped_owners"] or () if run.dry_run else (), existing)
    existing = [obj for obj in existing if not planned.removes(obj)]
    pods = scan_namespaces(
        run.client, Selection(PODS), namespaces, lambda pod: Pod.of(planned.applied_to(pod), schedulers)
    )
    # Twice, so that only the owners of the pods that are left need to be listed.
    pods = yielding_to_job_groups(pods, existing, run.params["grouped_owners"] or (), {})
    owners = _read_owners(run.client, pods, [obj for obj in existing if rules.made(obj)])
    pods = yielding_to_job_groups(pods, existing, run.params["grouped_owners"] or (), owners.by_uid)
    if any(pod.sample for pod in pods):
        rules = with_queue_check(run, rules)

    claims = claims_of(pods, owners, existing, rules, inherit=run.params["inherit_owner_annotations"])
    groups = {(step.claim.namespace, step.claim.name): step for step in sync(run, rules, claims, existing)}
    if rules.absent:
        found = {(namespace_of(obj), name_of(obj)) for obj in existing}
        gone = {key for key, step in groups.items() if step.outcome == DELETED or key not in found}
        steps = [_plan_unlink(pod, gone) for pod in pods]
    else:
        steps = [_plan_link(pod, groups) for pod in pods]
        remedy = (
            "the PodGroup is not in the queue that its pods name. Name the one that it is in, or edit the PodGroup."
        )
        warn_of_overruled(run.report, list(groups.values()), remedy)
    _report_pods(run, steps if run.dry_run else _annotate_all(run, steps))


def _read_owners(client: Client, pods: Sequence[Pod], groups: Collection[Json]) -> Owners:
    """Only the kinds that are referred to, and only where they are."""
    references = [(namespace_of(group), controller_of(group) or {}) for group in groups]
    for pod in pods:
        if not pod.skip:
            owners = pod.sample.owners if pod.sample else [pod.controller]
            references += [(namespace_of(pod.stub), owner) for owner in owners]
    places: dict[Resource, set[str]] = {}
    for namespace, reference in references:
        if (resource := resource_of(reference)) and resource != PODS:
            places.setdefault(resource, set()).add(namespace)
    found = [Owner(uid_of(pod.stub), {}, None, idle="", terminating=False) for pod in pods]
    for resource, namespaces in list(places.items()):
        try:
            found += scan_namespaces(client, Selection(resource), namespaces, Owner.of)
        except ApiError as error:
            if not may_go_unread(resource, error):
                raise
            del places[resource]
    return Owners({owner.uid: owner for owner in found}, {*places, PODS})


def _plan_unlink(pod: Pod, gone: Collection[tuple[str, str]]) -> _PodStep:
    # Skipped pods too, such as those that changed owner: Volcano makes no new group for a pod that names one.
    if (namespace_of(pod.stub), pod.linked_to) in gone:
        return _PodStep(pod, UPDATED)
    return _PodStep(pod, SKIPPED, pod.skip) if pod.skip else _PodStep(pod, UNCHANGED)


def _plan_link(pod: Pod, groups: dict[tuple[str, str], Step]) -> _PodStep:
    if pod.skip:
        return _PodStep(pod, SKIPPED, pod.skip)
    group = groups[pod.group]
    if pod.linked_to:
        return _PodStep(pod, UNCHANGED)
    if not group.in_place:
        return _PodStep(pod, SKIPPED, "Its PodGroup failed." if group.outcome == FAILED else group.reason)
    return _PodStep(pod, UPDATED, link=group.claim.name)


def _annotate_all(run: Run, steps: list[_PodStep]) -> list[_PodStep]:
    due = [step for step in steps if step.outcome == UPDATED]
    results = write_each(run, "annotating pods", lambda step: _annotate(run.client, step), due)
    return [step for step in steps if step.outcome != UPDATED] + [
        _PodStep(step.pod, FAILED, without_name(str(result), name_of(step.pod.stub)))
        if isinstance(result, Failure)
        else result
        for step, result in zip(due, results, strict=True)
    ]


def _annotate(client: Client, step: _PodStep) -> _PodStep:
    pod = step.pod

    def change(obj: Json) -> Json | None:
        as_planned = obj is pod.stub or VOLCANO.group_named_in(obj["metadata"]) == pod.linked_to
        return {"metadata": _link(step.link)} if as_planned else None

    stored = client.update(PODS, pod.stub, change, metadata_only=True)
    if stored is None:
        return replace(step, outcome=SKIPPED, reason="The pod is gone.")
    if VOLCANO.group_named_in(stored["metadata"]) != step.link:
        return replace(step, outcome=SKIPPED, reason=IN_ANOTHER_GROUP)
    return step


def _link(group: str) -> Json:
    return {VOLCANO.link_section: {VOLCANO.link_key: group or None}}


def _report_pods(run: Run, steps: Sequence[_PodStep]) -> None:
    for step in steps:
        namespace, name = namespace_of(step.pod.stub), name_of(step.pod.stub)
        run.report.record("Pod", namespace, name, step.outcome, step.reason)
        if step.outcome == UPDATED:
            run.report.changes += 1
            if run.wants_diff:
                run.report.diff(f"Pod {namespace}/{name}", _link(step.pod.linked_to), _link(step.link))
    run.report.details.insert(1, tally("Pod", [step.outcome for step in steps]))
