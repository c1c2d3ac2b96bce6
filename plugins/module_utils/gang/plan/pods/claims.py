"""Which groups the owners of ordinary pods need, and which they no longer do."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from ....kinds.owners import Owners, Ref
from ....kinds.registry import GANGS, kind_for
from ....kube.objects import Json, controller_of, namespace_of
from ....sync.plan import Claim, Existing, Need, Rules, Verdict
from ...reasons import Grouping
from ..owners import ONE_TEMPLATE, is_named_after, resource_of
from .pod import Pod, PodOwner, Sample, group_from


def skip_pods_of_grouped_jobs(
    pods: Sequence[Pod], existing: Existing, grouped_owners: Collection[str], owners: Owners[PodOwner]
) -> list[Pod]:
    """Skip the pods of a job with a group of its own name, or in `grouped_owners`. Two would split its gang."""
    holders = ((name, controller_of(obj) or {}) for (_namespace, name), obj in existing.items())
    grouped = {*grouped_owners, *(owner["uid"] for name, owner in holders if is_named_after(owner, name))}

    def checked(pod: Pod) -> Pod:
        if pod.skip or pod.linked_to:
            return pod
        controller, *above = owners.chain(Ref.of(pod.controller))
        jobs = (ref for ref in above if kind_for(ref.api_version, ref.kind, GANGS))
        if any(ref.uid in grouped for ref in (controller, *jobs)):
            return replace(pod, skip=Grouping.OWNER_HAS_GROUP(), sample=None)
        return pod

    return [checked(pod) for pod in pods]


@dataclass(slots=True)
class _Group:
    controller: Json
    exists: bool = False
    in_use: bool = False
    samples: list[Sample] = field(default_factory=list)


def claims_of(
    pods: Sequence[Pod], owners: Owners[PodOwner], existing: Existing, rules: Rules, *, inherit: bool
) -> list[Claim]:
    """A claim for each group that the pods need, and for each that an earlier run made."""
    groups = {key: _Group(controller_of(obj) or {}, exists=True) for key, obj in rules.ours(existing).items()}
    groups |= {pod.group: _Group(pod.controller, exists=pod.group in existing) for pod in pods if not pod.skip}
    for pod in pods:
        if pod.sample:
            groups[pod.group].samples.append(pod.sample)
        # Skipped pods count too: any pod of the owner, or any that names the group, keeps it.
        for key in (pod.group, (namespace_of(pod.stub), pod.linked_to)):
            if key in groups and not pod.finished:
                groups[key].in_use = True
    return [Claim(*key, group.controller, *_need(group, owners, inherit=inherit)) for key, group in groups.items()]


def _need(group: _Group, owners: Owners[PodOwner], *, inherit: bool) -> Need:
    if not group.controller:
        return Verdict.LEAVE, Grouping.ORPHANED()
    owner = owners.by_uid.get(group.controller["uid"])
    if owner and owner.terminating:
        return Verdict.LEAVE, Grouping.OWNER_TERMINATING()
    idle = owner.idle if owner else None
    listed = resource_of(group.controller) and group.controller["kind"] not in owners.unreadable
    if group.exists and listed and not owner:
        idle = Grouping.OWNER_DELETED()
    if idle:
        # Volcano deletes the group as soon as its owner is at zero, so making one now would start a fight.
        return (Verdict.LEAVE, Grouping.PODS_REMAIN(why=idle)) if group.in_use else (Verdict.OBSOLETE, idle)
    if not group.samples:
        return Verdict.LEAVE, Grouping.NO_LIVE_POD()
    return group_from(_typical(group, owner), owners.by_uid if inherit else {}), None


def _typical(group: _Group, owner: PodOwner | None) -> Sample:
    """The pod from which the group takes its size and its fields."""
    if resource_of(group.controller) not in ONE_TEMPLATE:
        # Volcano goes by the first pod. A later one may be a worker that is cheaper to lose than its driver.
        return min(group.samples, key=lambda each: each.created)
    # During a rollout, one of the pods that are here to stay.
    revision = owner and owner.update_revision
    return max(group.samples, key=lambda each: (bool(revision) and each.revision == revision, each.created))
