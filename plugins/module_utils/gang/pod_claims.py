"""Which groups the owners of ordinary pods need, and which they no longer do."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..kube.objects import Json, controller_of, name_of, namespace_of
from ..kube.resources import Resource
from .blueprint import Blueprint
from .ordinary_pods import Owner, Pod, Sample, group_from
from .owners import ONE_TEMPLATE, resource_of
from .plan import Claim, Rules, Verdict


@dataclass(frozen=True, slots=True)
class Owners:
    by_uid: Mapping[str, Owner]
    listed: Collection[Resource]

    def is_gone(self, reference: Json) -> bool:
        return resource_of(reference) in self.listed and reference["uid"] not in self.by_uid


def yielding_to_job_groups(
    pods: Sequence[Pod], existing: Sequence[Json], also: Collection[str], owners: Mapping[str, Owner]
) -> list[Pod]:
    """Skip the pods of a job that has a group under its own name, or is in `also`. Two would split its gang."""
    grouped = {owner["uid"] for obj in existing if (owner := controller_of(obj)) and name_of(obj) == owner["name"]}
    grouped.update(also)
    grouped.update([uid for uid, owner in owners.items() if owner.job in grouped])
    return [
        replace(pod, skip="The pod's owner has a PodGroup of its own.", sample=None)
        if pod.controller["uid"] in grouped and not (pod.skip or pod.linked_to)
        else pod
        for pod in pods
    ]


@dataclass(slots=True)
class _Group:
    controller: Json
    exists: bool = False
    in_use: bool = False
    samples: list[Sample] = field(default_factory=list)


def claims_of(
    pods: Sequence[Pod], owners: Owners, existing: Sequence[Json], rules: Rules, *, inherit: bool
) -> list[Claim]:
    found = {(namespace_of(obj), name_of(obj)): obj for obj in existing}
    groups = {key: _Group(controller_of(obj) or {}, exists=True) for key, obj in found.items() if rules.made(obj)}
    groups |= {pod.group: _Group(pod.controller, exists=pod.group in found) for pod in pods if not pod.skip}
    for pod in pods:
        if pod.sample:
            groups[pod.group].samples.append(pod.sample)
        # Skipped pods count too: any pod of the owner, or any that names the group, keeps it.
        for key in (pod.group, (namespace_of(pod.stub), pod.linked_to)):
            if key in groups and not pod.finished:
                groups[key].in_use = True
    return [Claim(*key, group.controller, *_need(group, owners, inherit=inherit)) for key, group in groups.items()]


def _need(group: _Group, owners: Owners, *, inherit: bool) -> tuple[Blueprint | Verdict, str]:
    if not group.controller:
        return Verdict.LEAVE, "The owner was deleted with its pods left running."
    owner = owners.by_uid.get(group.controller["uid"])
    if owner and owner.terminating:
        return Verdict.LEAVE, "The owner is being deleted; the garbage collector sees to its PodGroup."
    idle = owner.idle if owner else ""
    if group.exists and owners.is_gone(group.controller):
        idle = "The owner was deleted."
    if idle:
        # Volcano deletes the group as soon as its owner is at zero, so making one now would start a fight.
        return (Verdict.LEAVE, f"{idle} It still has pods.") if group.in_use else (Verdict.OBSOLETE, idle)
    if not group.samples:
        return Verdict.LEAVE, "There is no live pod to size the PodGroup from."
    return group_from(_typical(group, owner), owners.by_uid if inherit else {}), ""


def _typical(group: _Group, owner: Owner | None) -> Sample:
    if resource_of(group.controller) not in ONE_TEMPLATE:
        # Volcano goes by the first pod. A later one may be a worker that is cheaper to lose than its driver.
        return min(group.samples, key=lambda each: each.created)
    # During a rollout, one of the pods that are here to stay.
    revision = owner and owner.update_revision
    return max(group.samples, key=lambda each: (bool(revision) and each.revision == revision, each.created))
