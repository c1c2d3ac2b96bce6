"""Kueue's sums over trees of cohorts: what is not lent stays with its owner, and the rest is the parent's."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from ...kube.objects import Json, dig
from ...kube.quantity import parse_quantity
from .cluster_queues import cohort_of, resource_groups

# A flavor and a resource.
Pool = tuple[str, str]
# The kind and name of a ClusterQueue or a Cohort.
Holder = tuple[str, str]
QUEUE, COHORT = "ClusterQueue", "Cohort"
NOMINAL, BORROWING, LENDING = "nominalQuota", "borrowingLimit", "lendingLimit"
_ZERO = Fraction(0)


def parent_of(obj: Json | None) -> str:
    """The cohort that a ClusterQueue or a Cohort is in."""
    return cohort_of(obj or {}) or dig(obj, "spec", "parentName") or dig(obj, "spec", "parent") or ""


def quotas_of(obj: Json | None) -> dict[Pool, dict[str, Fraction]]:
    return {
        (flavor["name"], quota["name"]): {
            name: parse_quantity(quota[name]) for name in (NOMINAL, BORROWING, LENDING) if name in quota
        }
        for group in resource_groups(obj or {})
        for flavor in group["flavors"]
        for quota in flavor["resources"]
    }


class QuotaTrees:
    """The spare quota of each ClusterQueue and cohort. A charge costs one step for each cohort above its queue."""

    def __init__(self, cluster_queues: Mapping[str, Json], cohorts: Mapping[str, Json]) -> None:
        self._objects = {(QUEUE, name): obj for name, obj in cluster_queues.items()}
        self._objects |= {(COHORT, name): obj for name, obj in cohorts.items()}
        self._quotas = {holder: quotas_of(obj) for holder, obj in self._objects.items()}
        self._spare: dict[tuple[Holder, Pool], Fraction] = {}
        self._paths: dict[Holder, list[Holder]] = {}
        for holder, quotas in self._quotas.items():
            for pool, quota in quotas.items():
                self._add(holder, pool, quota[NOMINAL])
        self._unused = dict(self._spare)

    def path(self, holder: Holder) -> list[Holder]:
        """From it up to its root. A cohort need not have an object."""
        if holder not in self._paths:
            path, last = {holder: None}, holder
            while (parent := parent_of(self._objects.get(last))) and (last := (COHORT, parent)) not in path:
                path[last] = None
            self._paths[holder] = list(path)
        return self._paths[holder]

    def quota(self, holder: Holder, pool: Pool, name: str = NOMINAL) -> Fraction | None:
        return self._quotas.get(holder, {}).get(pool, {}).get(name)

    def spare(self, holder: Holder, pool: Pool) -> Fraction:
        """What is left of its own quota and of what is lent to it from below. Negative if it borrows."""
        return self._spare.get((holder, pool), _ZERO)

    def available(self, queue: str, pool: Pool) -> Fraction:
        """What the queue could still take, borrowing if need be. Negative if work would have to end first."""
        return self._within_reach(queue, pool, self._spare)

    def is_barred(self, queue: str, pool: Pool) -> bool:
        """Whether the queue could have none of it even if nothing ran: it has no quota, and can borrow none."""
        return not self.quota((QUEUE, queue), pool) and self.most(queue, pool) <= 0

    def most(self, queue: str, pool: Pool) -> Fraction:
        """What the queue could have, borrowing if need be, if nothing else ran."""
        return self._within_reach(queue, pool, self._unused)

    def charge(self, queue: str, pool: Pool, amount: Fraction) -> None:
        self._add((QUEUE, queue), pool, -amount)

    def _within_reach(self, queue: str, pool: Pool, spares: Mapping[tuple[Holder, Pool], Fraction]) -> Fraction:
        *below, root = self.path((QUEUE, queue))
        available = spares.get((root, pool), _ZERO)
        for holder in reversed(below):
            spare = spares.get((holder, pool), _ZERO)
            lent, limit = self._lent(holder, pool, spare), self.quota(holder, pool, BORROWING)
            available = spare - lent + (available if limit is None else min(available, lent + limit))
        return available

    def _lent(self, holder: Holder, pool: Pool, spare: Fraction) -> Fraction:
        limit = self.quota(holder, pool, LENDING)
        return spare if limit is None else min(spare, limit)

    def _add(self, holder: Holder, pool: Pool, amount: Fraction) -> None:
        for each in self.path(holder):
            before = self.spare(each, pool)
            self._spare[each, pool] = after = before + amount
            amount = self._lent(each, pool, after) - self._lent(each, pool, before)
