"""The risks that Kueue stops work in the weeks after its import. Such work is skipped unless they are accepted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

from ...admission.policies import reclaimers
from ...admission.quota import QuotaKey, quotas_of
from ...api import marks
from ...api.settings import Settings
from ...api.versions import SUCCEEDED_PODS_ARE_READY
from ...input.options import Options
from ...model.snapshot import Catalog
from ...model.work import Work
from ..charging.forecast import Quota, taken_by
from ..steps import Import


def risk_in_the_work(work: Work, options: Options) -> str:
    """A risk that is not accepted, and that the object itself shows. Empty if there is none."""
    lead = work.lead
    if lead.resizing and "resize" not in options.accepted:
        return f"{lead.resizing} (risk resize)."
    if lead.max_seconds and "deadline" not in options.accepted:
        return (
            f"Kueue would stop it {lead.max_seconds} s after its admission, for its label {marks.MAX_EXEC_TIME}, "
            "which does nothing outside a queue (risk deadline)."
        )
    return ""


def risk_of_an_unready_group(work: Work, settings: Settings, options: Options) -> str:
    """Why Kueue would come to take a healthy pod group for unready, and evict it. Empty if it would not."""
    if "unready" in options.accepted or len(work.counted) < 2 or not settings.may_evict_unready:
        return ""
    if controller := next((pod.controller for pod in work.counted if pod.controller), None):
        return (
            f"A pod that its {controller.kind} makes in place of another has no queue label, so Kueue can take the "
            "group for unready, and waitForPodsReady evicts it. Set Kueue's recoveryTimeout to 0s (risk unready)."
        )
    if settings.is_at_least(SUCCEEDED_PODS_ARE_READY):
        return ""
    if all(pod_set.pod_spec.get("restartPolicy", "Always") == "Always" for pod_set in work.pod_sets):
        return ""
    return (
        "Once one of its pods has finished, Kueue before 0.20 takes the group for unready, and waitForPodsReady "
        "evicts the others. Upgrade Kueue, or set its recoveryTimeout to 0s (risk unready)."
    )


def risk_of_no_return(step: Import, obstacle: str) -> str:
    """The reason to skip work that this obstacle would keep from being admitted again. Empty if there is none."""
    if not obstacle:
        return ""
    return (
        f"After an eviction, ClusterQueue {step.cluster_queue} would never admit it again: {obstacle} (risk no_return)."
    )


def reclaimable_steps(
    steps: Sequence[Import], quotas: Sequence[Quota], catalog: Catalog
) -> Iterator[tuple[Import, str]]:
    """The steps that would borrow quota which a sibling takes back by preemption. Older work gets the own quota."""
    lenders: dict[QuotaKey, str] = {}
    room: dict[QuotaKey, Fraction] = {}
    for quota in quotas:
        if not quota.over:
            continue
        key = quota.cluster_queue, quota.flavor, quota.resource
        for name in reclaimers(catalog, quota.cluster_queue):
            if key[1:] in quotas_of(catalog.cluster_queues[name]):
                lenders[key], room[key] = name, quota.nominal - quota.after
    if not lenders:
        return
    for key, amount in taken_by(steps).items():
        if key in room:
            room[key] += amount
    for step in sorted(steps, key=lambda step: step.work.lead.created):
        wanted = {key: amount for key, amount in taken_by([step]).items() if key in room and amount}
        if borrowed := [key for key, amount in wanted.items() if amount > room[key]]:
            queue, flavor, resource = borrowed[0]
            reason = (
                f"It would make ClusterQueue {queue} borrow {resource} of {flavor}, which ClusterQueue "
                f"{lenders[borrowed[0]]} takes back by preemption. Raise the quota (risk preemption)."
            )
            yield step, reason
        else:
            for key, amount in wanted.items():
                room[key] -= amount
