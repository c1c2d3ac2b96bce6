"""Which groups the owners of ordinary pods need, and which they no longer do."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ..kube.objects import Json, controller_of, name_of, namespace_of
from ..kube.resources import Resource
from .blueprint import Blueprint
from .ordinary_pods import Owner, Pod, group_from
from .owners import resource_of
from .plan import Claim, Rules, Verdict


@dataclass(frozen=True, slots=True)
class Owners:
    by_uid: Mapping[str, Owner]
    listed: Collection[Resource]

    def is_gone(self, reference: Json) -> bool:
        return resource_of(reference) in self.listed and reference["uid"] not in self.by_uid


def yielding_to_job_groups(pods: Sequence[Pod], existing: Sequence[Json]) -> list[Pod]:
    """Skip the pods of a job that has a group under its own name. A second group would split its gang."""
    grouped = {owner["uid"] for obj in existing if (owner := controller_of(obj)) and name_of(obj) == owner["name"]}
    return [
        replace(pod, skip="The pod's owner has a PodGroup of its own; the gang role links the pod to it.", sample=None)
        if pod.controller["uid"] in grouped and not (pod.skip or pod.linked_to)
        else pod
        for pod in pods
    ]


def claims_of(
    pods: Sequence[Pod], owners: Owners, existing: Sequence[Json], rules: Rules, *, inherit: bool
) -> list[Claim]:
    controllers = {(namespace_of(obj), name_of(obj)): controller_of(obj) or {} for obj in existing if rules.made(obj)}
    members: dict[tuple[str, str], list[Pod]] = {}
    in_use = set()
    for pod in pods:
        if not pod.skip:
            controllers[pod.group] = pod.controller
            members.setdefault(pod.group, []).append(pod)
        if not pod.finished:
            in_use |= {pod.group, (namespace_of(pod.stub), pod.linked_to)}
    return [
        Claim(*group, controller, *_need(controller, members.get(group, []), owners, group in in_use, inherit))
        for group, controller in controllers.items()
    ]


def _need(
    controller: Json, members: list[Pod], owners: Owners, in_use: bool, inherit: bool
) -> tuple[Blueprint | Verdict, str]:
    if not controller:
        return Verdict.LEAVE, "The owner was deleted with its pods left running."
    owner = owners.by_uid.get(controller["uid"])
    if owner and owner.terminating:
        return Verdict.LEAVE, "The owner is being deleted; the garbage collector sees to its PodGroup."
    if idle := "The owner was deleted." if owners.is_gone(controller) else owner and owner.idle:
        # Volcano deletes the group as soon as its owner is at zero, so making one now would start a fight.
        return (Verdict.LEAVE, f"{idle} It still has pods.") if in_use else (Verdict.OBSOLETE, idle)
    samples = [pod.sample for pod in members if pod.sample]
    if not samples:
        return Verdict.LEAVE, "There is no live pod to size the PodGroup from."
    # During a rollout, the pods that are here to stay.
    revision = owner and owner.update_revision
    sample = max(samples, key=lambda each: (bool(revision) and each.revision == revision, each.created))
    return group_from(sample, owners.by_uid if inherit else {}), ""
