"""The flavors that Kueue picks for a Workload's pod sets, in one turn of its scheduler."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

from ...kube.objects import Json, dig
from ...kube.quantity import Amounts, times
from ...kube.reasons import Reason
from ..api.cluster_queues import covered_resources, resource_groups
from ..model.snapshot import Catalog
from .cohorts import QUEUE
from .eligibility import beyond_quota, missing_topology, selector_clash, unrequested_topology, untolerated_taint
from .policies import WHILE_BORROWING, policy_of
from .preemption import Preemption
from .quota import Pool
from .reasons import NotAdmitted, shortage
from .state import PodSetRequest, Queues, Request

# By the positions of a pod set and a resource group, the position of the flavor at which a search starts.
Starts = Mapping[tuple[int, int], int]


class _Mode(IntEnum):
    """How a flavor could give an amount, from worst to best."""

    NO_FIT = 0
    NO_VICTIMS = 1
    PREEMPT = 2
    RECLAIM = 3
    FIT = 4


@dataclass(frozen=True, slots=True)
class _Fit:
    mode: _Mode
    # The height of the cohort that it would borrow from, or 0.
    borrowing: int = 0


def amounts_of(pod_set: PodSetRequest, cluster_queue: Json) -> Amounts:
    """What all the pods of a pod set are charged. Pods themselves count only where the ClusterQueue covers them."""
    amounts = times(pod_set.one_pod, pod_set.count)
    if "pods" in covered_resources(cluster_queue):
        amounts["pods"] = Fraction(pod_set.count)
    return amounts


def objection(catalog: Catalog, cluster_queue: Json, name: str, pod_set: PodSetRequest) -> Reason | None:
    """Why the pod set may not have the flavor of this name, however much of it is free."""
    flavor = catalog.flavors[name]
    return (
        missing_topology(flavor, pod_set.topology, catalog)
        or unrequested_topology(flavor, pod_set.topology, cluster_queue, catalog)
        or untolerated_taint(flavor, pod_set.pod_spec)
        or selector_clash(flavor, pod_set.pod_spec)
    )


class Assignment:
    """The flavors of one turn, with the reasons against those that had no room or were passed over."""

    def __init__(self, queues: Queues, request: Request, starts: Starts) -> None:
        self._queues, self._request, self._starts = queues, request, starts
        self._name = request.cluster_queue
        self._queue = queues.catalog.cluster_queues[self._name]
        self._fungibility: Json = dig(self._queue, "spec", "flavorFungibility") or {}
        # For each pod set that got flavors, the flavor of each resource.
        self.flavors: list[dict[str, str]] = []
        self.usage: dict[Pool, Fraction] = defaultdict(Fraction)
        self.reasons: list[Reason] = []
        # If this turn fails, the next goes on after the flavors at which its searches stopped early.
        self.next_starts: dict[tuple[int, int], int] = {}
        self.is_complete = all(self._assign(index, pod_set) for index, pod_set in enumerate(request.pod_sets))

    def _assign(self, index: int, pod_set: PodSetRequest) -> bool:
        """Give a pod set one flavor from each resource group that it needs. False if a group has none for it."""
        amounts, covered = amounts_of(pod_set, self._queue), covered_resources(self._queue)
        uncovered = [resource for resource, amount in amounts.items() if amount and resource not in covered]
        self.reasons += [
            NotAdmitted.RESOURCE_NOT_COVERED(queue=self._name, resource=resource) for resource in uncovered
        ]
        flavors: dict[str, str] = {}
        next_starts = {}
        for position, group in enumerate(resource_groups(self._queue)):
            wanted = {resource: amounts[resource] for resource in group["coveredResources"] if resource in amounts}
            if not wanted:
                continue
            names = [entry["name"] for entry in group["flavors"]]
            flavor, last_tried = self._search(names[self._starts.get((index, position), 0) :], pod_set, wanted)
            flavors |= dict.fromkeys(wanted, flavor)
            if last_tried != names[-1]:
                next_starts[index, position] = names.index(last_tried) + 1
        if uncovered or not all(flavors.values()):
            return False
        for resource, flavor in flavors.items():
            self.usage[flavor, resource] += amounts[resource]
        self.flavors.append(flavors)
        self.next_starts |= next_starts
        return True

    def _search(self, names: list[str], pod_set: PodSetRequest, wanted: Amounts) -> tuple[str, str]:
        """The best of these flavors, or "" if none will do, and the last one that was tried."""
        best, best_fit = "", _Fit(_Mode.NO_FIT)
        for name in names:
            if reason := objection(self._queues.catalog, self._queue, name, pod_set):
                self.reasons.append(reason)
                continue
            fits = [self._fit((name, resource), amount) for resource, amount in wanted.items()]
            fit = min(fits, key=self._merit)
            if self._ends_search(fit):
                return name, name
            if self._merit(fit) > self._merit(best_fit):
                best, best_fit = name, fit
        return best, names[-1]

    def _fit(self, pool: Pool, amount: Fraction) -> _Fit:
        """How the ClusterQueue could get this amount, on top of what earlier pod sets take."""
        queues, trees = self._queues, self._queues.trees
        amount += self.usage.get(pool, 0)
        if reason := beyond_quota(trees, self._name, pool, amount):
            self.reasons.append(reason)
            return _Fit(_Mode.NO_FIT)
        free = queues.free(self._name, pool)
        if amount <= free:
            return _Fit(_Mode.FIT, self._borrowing(pool, amount))
        self.reasons.append(shortage(NotAdmitted.QUOTA_IN_USE, pool, amount, free))
        if not self._may_preempt_for(pool, amount):
            return _Fit(_Mode.NO_FIT)
        victims = Preemption(queues, self._request, {pool: amount}, [pool]).victims()
        with queues.without(victims):
            borrowing = self._borrowing(pool, amount)
        if not victims:
            return _Fit(_Mode.NO_VICTIMS, borrowing)
        if any(victim.cluster_queue == self._name for victim in victims):
            return _Fit(_Mode.PREEMPT, borrowing)
        return _Fit(_Mode.RECLAIM, borrowing)

    def _may_preempt_for(self, pool: Pool, amount: Fraction) -> bool:
        """Whether the amount is within the quota of the ClusterQueue or a cohort below the root, or need not be."""
        trees, holder = self._queues.trees, (QUEUE, self._name)
        if amount <= (trees.quota(holder, pool) or 0) or policy_of(self._queue, WHILE_BORROWING):
            return True
        root = trees.root(self._name)
        return next(trees.with_room(self._name, pool, amount), root) != root

    def _borrowing(self, pool: Pool, amount: Fraction) -> int:
        """The height of the lowest cohort that has the amount to spare. 0 if the ClusterQueue itself has."""
        trees = self._queues.trees
        root = trees.root(self._name)
        return trees.height(next(trees.with_room(self._name, pool, amount), root))

    def _merit(self, fit: _Fit) -> tuple[int, int, int]:
        """Greater is better. A flavor that can be had now, with or without preemption, beats one that cannot."""
        usable = min(fit.mode, _Mode.PREEMPT)
        if self._fungibility.get("preference") == "PreemptionOverBorrowing":
            return usable, -fit.borrowing, fit.mode
        return usable, fit.mode, -fit.borrowing

    def _ends_search(self, fit: _Fit) -> bool:
        """Whether flavorFungibility lets Kueue settle for this flavor without a look at the later ones."""
        if fit.mode <= _Mode.NO_VICTIMS:
            return False
        if fit.mode is not _Mode.FIT and self._fungibility.get("whenCanPreempt", "TryNextFlavor") == "TryNextFlavor":
            return False
        return not (fit.borrowing and self._fungibility.get("whenCanBorrow") == "TryNextFlavor")
