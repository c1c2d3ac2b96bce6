"""Which ordinary pods gain or lose the annotation that names their group."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ....kube.objects import namespace_of
from ....sync.plan import UPDATED, Step
from ....task.report import FAILED, SKIPPED, UNCHANGED
from .pod import Pod


@dataclass(frozen=True, slots=True)
class PodStep:
    pod: Pod
    outcome: str
    reason: str = ""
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
        return PodStep(pod, SKIPPED, "Its PodGroup failed." if group.outcome == FAILED else group.reason)
    return PodStep(pod, UPDATED, link=group.claim.name)
