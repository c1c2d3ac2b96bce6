"""Which ordinary pods gain or lose the annotation that names their group."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ....kube.objects import Json, annotations_of, controller_of, namespace_of
from ....kube.reasons import Reason
from ....sync.plan import UPDATED, Existing, Step
from ....task.report import FAILED, SKIPPED, UNCHANGED
from ...reasons import Grouping
from ..owners import gang_kind_of, is_named_after
from ..schedulers import VOLCANO
from .pod import Pod


@dataclass(frozen=True, slots=True)
class PodStep:
    pod: Pod
    outcome: str
    reason: Reason | None = None
    link: str = ""  # the group that an updated pod will name, if any


def plan_unlink(pod: Pod, gone: Collection[tuple[str, str]]) -> PodStep:
    # Skipped pods too, such as those that changed owner: Volcano makes no new group for a pod that names one.
    if (namespace_of(pod.stub), pod.linked_to) in gone:
        return PodStep(pod, UPDATED)
    return PodStep(pod, SKIPPED, pod.skip) if pod.skip else PodStep(pod, UNCHANGED)


def plan_link(pod: Pod, groups: dict[tuple[str, str], Step]) -> PodStep:
    if pod.skip:
        return PodStep(pod, SKIPPED, pod.skip)
    group = groups[pod.group]
    if pod.linked_to:
        return PodStep(pod, UNCHANGED)
    if not group.in_place:
        return PodStep(pod, SKIPPED, Grouping.GROUP_FAILED() if group.outcome == FAILED else group.reason)
    return PodStep(pod, UPDATED, link=group.claim.name)


class PlannedRemovals:
    """In check mode, the cluster as it will be once the podgroup module has removed its groups and links."""

    def __init__(self, ungrouped: Sequence[Json], existing: Existing) -> None:
        self._linked_types = {owner["uid"]: owner["linked_replica_types"] or () for owner in ungrouped}
        # The jobs whose groups go, by the group's namespace and name.
        self.groups: dict[tuple[str, str], Json] = {}
        for key, obj in existing.items():
            owner = controller_of(obj)
            if owner and owner["uid"] in self._linked_types and is_named_after(owner, key[1]):
                self.groups[key] = owner

    def applied_to(self, pod: Json) -> Json:
        """The pod without its link to a group, if the podgroup module would take that off; else the pod as it is."""
        owner, link = controller_of(pod), VOLCANO.group_named_in(pod)
        # A job may run a pod through a controller in between.
        job = self.groups.get((namespace_of(pod), link))
        if job and _role(pod, job):
            owner = job
        if owner is None or owner["uid"] not in self._linked_types:
            return pod
        if not is_named_after(owner, link) or _role(pod, owner) in self._linked_types[owner["uid"]]:
            return pod
        annotations = {key: value for key, value in annotations_of(pod).items() if key != VOLCANO.link_key}
        return pod | {"metadata": pod["metadata"] | {"annotations": annotations}}


def _role(pod: Json, job: Json) -> str:
    kind = gang_kind_of(job)
    return kind.pod_set_of(pod) if kind else ""
