"""Who may preempt whom, by the policies of the ClusterQueues and whatever quota is free."""

from __future__ import annotations

from collections.abc import Collection
from enum import IntEnum

from ...kube.objects import Json, dig
from ..model.snapshot import Catalog
from ..model.workloads import Workload
from .cohorts import CohortTrees

WITHIN, RECLAIM, WHILE_BORROWING = "withinClusterQueue", "reclaimWithinCohort", "borrowWithinCohort"


class Policy(IntEnum):
    """Each preempts all that the one before it does."""

    NEVER = 0
    LOWER_PRIORITY = 1
    LOWER_OR_NEWER_EQUAL_PRIORITY = 2
    ANY = 3

    def allows(self, preemptor: int, victim: int, *, victim_is_newer: bool = True) -> bool:
        """Whether a Workload of one priority may preempt one of another. Unless ages are known, assume the worst."""
        if self is Policy.NEVER:
            return False
        if self is Policy.ANY or victim < preemptor:
            return True
        return self is Policy.LOWER_OR_NEWER_EQUAL_PRIORITY and victim == preemptor and victim_is_newer


_BY_NAME = {
    "Never": Policy.NEVER,
    "LowerPriority": Policy.LOWER_PRIORITY,
    "LowerOrNewerEqualPriority": Policy.LOWER_OR_NEWER_EQUAL_PRIORITY,
}


def policy_of(cluster_queue: Json | None, field: str) -> Policy:
    """One of the three policies in spec.preemption. A value that a later Kueue adds is taken for Any."""
    value = dig(cluster_queue, "spec", "preemption", field)
    if field == WHILE_BORROWING:
        value = dig(value, "policy")
    return _BY_NAME.get(value or "Never", Policy.ANY)


def priority_threshold(cluster_queue: Json | None) -> int | None:
    """The highest priority that it preempts in other ClusterQueues while it borrows. None if there is no limit."""
    threshold: int | None = dig(cluster_queue, "spec", "preemption", WHILE_BORROWING, "maxPriorityThreshold")
    return threshold


def wants_quota(workload: Workload) -> bool:
    """Whether it is pending, or is evicted and so will be pending again as soon as its pods have stopped.

    Until then an evicted Workload also holds its quota, and Kueue counts it among those that it may preempt.
    """
    return workload.pending or (workload.evicted and workload.active and not workload.finished)


def may_preempt(cluster_queue: Json) -> bool:
    """Whether a Workload that waits in the ClusterQueue could stop other work."""
    return any(policy_of(cluster_queue, field) for field in (WITHIN, RECLAIM))


def _siblings(catalog: Catalog, name: str) -> list[str]:
    """The other ClusterQueues in the cohort tree of a ClusterQueue."""
    return CohortTrees(catalog.cluster_queues, catalog.cohorts).siblings(name)


def reclaimers(catalog: Catalog, name: str) -> list[str]:
    """The siblings that may take back what this ClusterQueue borrows."""
    return [each for each in _siblings(catalog, name) if policy_of(catalog.cluster_queues[each], RECLAIM)]


def has_preemptors(catalog: Catalog, name: str) -> bool:
    """Whether this ClusterQueue, or any other in its cohort tree, preempts."""
    return any(may_preempt(catalog.cluster_queues[each]) for each in (name, *_siblings(catalog, name)))


def may_reclaim(catalog: Catalog, in_use: Collection[str], name: str) -> bool:
    """Whether work of any priority in this ClusterQueue could preempt in a sibling. `in_use` names those with work."""
    if policy_of(catalog.cluster_queues[name], RECLAIM) is not Policy.ANY:
        return False
    return any(other in in_use for other in _siblings(catalog, name))
