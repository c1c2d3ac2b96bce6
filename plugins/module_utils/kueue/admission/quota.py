"""Kueue's sums over trees of cohorts: what is not lent stays with its owner, and the rest is the parent's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction

from ...kube.objects import Json
from ...kube.quantity import parse_quantity
from ..api.cluster_queues import resource_groups
from .cohorts import QUEUE, CohortTrees, Holder

# A flavor and a resource.
Pool = tuple[str, str]
# A ClusterQueue, a flavor and a resource.
QuotaKey = tuple[str, str, str]
# A ClusterQueue, a flavor, a resource and a quantity.
Charge = tuple[str, str, str, str]
NOMINAL, BORROWING, LENDING = "nominalQuota", "borrowingLimit", "lendingLimit"
_ZERO = Fraction(0)


def total_of(charges: Iterable[Charge]) -> dict[QuotaKey, Fraction]:
    """The sum for each ClusterQueue, flavor and resource. Equal charges are parsed once."""
    total: dict[QuotaKey, Fraction] = {}
    for charge, count in Counter(charges).items():
        total[charge[:3]] = total.get(charge[:3], 0) + parse_quantity(charge[3]) * count
    return total


def quotas_of(obj: Json | None) -> dict[Pool, dict[str, Fraction]]:
    return {
        (flavor["name"], quota["name"]): {
            name: parse_quantity(quota[name]) for name in (NOMINAL, BORROWING, LENDING) if name in quota
        }
        for group in resource_groups(obj or {})
        for flavor in group["flavors"]
        for quota in flavor["resources"]
    }


class QuotaTrees(CohortTrees):
    """The spare quota of each ClusterQueue and cohort. A charge costs one step for each cohort above its queue."""

    def __init__(self, cluster_queues: Mapping[str, Json], cohorts: Mapping[str, Json]) -> None:
        super().__init__(cluster_queues, cohorts)
        self._quotas = {holder: quotas_of(obj) for holder, obj in self._objects.items()}
        self._spare: dict[tuple[Holder, Pool], Fraction] = {}
        # For each pool, who has a borrowing or a lending limit on it.
        self._limits: dict[Pool, list[tuple[Holder, str]]] = {}
        for holder, quotas in self._quotas.items():
            for pool, quota in quotas.items():
                self._add(holder, pool, quota[NOMINAL])
                self._limits.setdefault(pool, []).extend((holder, name) for name in quota if name != NOMINAL)
        self._unused = dict(self._spare)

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

    def with_room(self, queue: str, pool: Pool, amount: Fraction) -> Iterator[Holder]:
        """Of the queue and the cohorts above it, those that would not borrow if the queue took this much more."""
        for holder in self.path((QUEUE, queue)):
            spare = self.spare(holder, pool)
            if amount <= spare:
                yield holder
            # What a lendingLimit keeps back is used first, and the parent never sees it.
            kept_back = spare - self._lent(holder, pool, spare)
            amount = max(amount - kept_back, _ZERO)

    def limit_in_the_way(self, queue: str, pool: Pool, amount: Fraction) -> tuple[Holder, str] | None:
        """The one borrowing or lending limit without which the queue could take this amount now, and whose it is."""
        own_path = self.path((QUEUE, queue))
        for holder, name in self._limits.get(pool, ()):
            is_above = holder in own_path
            if self.path(holder)[-1] != own_path[-1] or is_above != (name == BORROWING):
                continue
            with self._lifted(holder, pool, name):
                is_enough = amount <= self.available(queue, pool)
            if is_enough:
                return holder, name
        return None

    @contextmanager
    def _lifted(self, holder: Holder, pool: Pool, name: str) -> Iterator[None]:
        """Meanwhile, the holder has no such limit."""
        spare, limits = self.spare(holder, pool), self._quotas[holder][pool]
        # Taking the spare quota away and putting it back passes up what is lent under the other terms.
        self._add(holder, pool, -spare)
        limit = limits.pop(name)
        self._add(holder, pool, spare)
        yield
        self._add(holder, pool, -spare)
        limits[name] = limit
        self._add(holder, pool, spare)

    def charge(self, queue: str, pool: Pool, amount: Fraction) -> None:
        """Count usage against the queue and its cohorts. A negative amount gives quota back."""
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
