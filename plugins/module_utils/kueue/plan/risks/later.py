"""The risks that Kueue stops work in the weeks after its import. Such work is skipped unless they are accepted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

from ....kube.reasons import Reason
from ...admission.policies import reclaimers
from ...admission.quota import QuotaKey, quotas_of
from ...api.settings import Settings
from ...api.versions import SUCCEEDED_PODS_ARE_READY
from ...input.options import Options
from ...model.snapshot import Catalog
from ...model.work import Work
from ...reasons.risks import ImportDanger, ImportRisk
from ..charging.forecast import Quota, taken_by
from ..steps import Import


def risk_in_the_work(work: Work, options: Options) -> Reason | None:
    """A risk that is not accepted, and that the object itself shows. None if there is none."""
    lead = work.lead
    if lead.resizing and "resize" not in options.accepted:
        return ImportRisk.RESIZE(danger=lead.resizing)
    if lead.max_seconds and "deadline" not in options.accepted:
        return ImportRisk.DEADLINE(danger=ImportDanger.TIME_LIMIT(seconds=lead.max_seconds))
    return None


def risk_of_an_unready_group(work: Work, settings: Settings, options: Options) -> Reason | None:
    """Why Kueue would come to take a healthy pod group for unready, and evict it. None if it would not."""
    if "unready" in options.accepted or len(work.counted) < 2 or not settings.may_evict_unready:
        return None
    if controller := next((pod.controller for pod in work.counted if pod.controller), None):
        return ImportRisk.UNREADY(danger=ImportDanger.UNLABELLED_REPLACEMENT(kind=controller.kind))
    if settings.is_at_least(SUCCEEDED_PODS_ARE_READY):
        return None
    if all(pod_set.pod_spec.get("restartPolicy", "Always") == "Always" for pod_set in work.pod_sets):
        return None
    return ImportRisk.UNREADY(danger=ImportDanger.FINISHED_POD())


def reclaimable_steps(
    steps: Sequence[Import], quotas: Sequence[Quota], catalog: Catalog
) -> Iterator[tuple[Import, Reason]]:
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
            danger = ImportDanger.BORROWS(queue=queue, resource=resource, flavor=flavor, lender=lenders[borrowed[0]])
            yield step, ImportRisk.PREEMPTION(danger=danger)
        else:
            for key, amount in wanted.items():
                room[key] -= amount
