"""How far the work in each ClusterQueue exceeds what is its own, and what its cohorts can give it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from ...kube.objects import Json
from ...kueue.admission.quota import Pool, QuotaTrees, quotas_of, total_of
from ..kinds import CLUSTER_QUEUE, COHORT, Key, Objects
from .snapshot import Work

Usage = dict[Key, dict[Pool, Fraction]]


def usage_of(work: Iterable[Work]) -> Usage:
    usage: Usage = defaultdict(dict)
    charges = ((each.cluster_queue, *charge) for each in work for charge in each.usage)
    for (queue, flavor, resource), amount in total_of(charges).items():
        usage[Key(CLUSTER_QUEUE, queue)][flavor, resource] = amount
    return dict(usage)


class Balance:
    """The quota of one state of the queues against the work in them."""

    def __init__(self, objects: Objects, usage: Usage) -> None:
        def of_kind(kind: str) -> dict[str, Json]:
            return {key.name: obj for key, obj in objects.items() if key.kind == kind}

        self._objects = objects
        self._trees = QuotaTrees(of_kind(CLUSTER_QUEUE), of_kind(COHORT))
        self._pools = {queue: [pool for pool in used if used[pool]] for queue, used in usage.items()}
        for queue, used in usage.items():
            for pool, amount in used.items():
                self._trees.charge(queue.name, pool, amount)

    def root(self, key: Key) -> Key:
        return Key(*self._trees.path((key.kind, key.name))[-1])

    def cohorts(self, queue: Key) -> list[Key]:
        return [Key(*holder) for holder in self._trees.path((queue.kind, queue.name))[1:]]

    def resources_within_reach(self, queue: Key) -> set[str]:
        """The resources of which a ClusterQueue has some quota or could borrow some, if nothing ran."""
        pools = quotas_of(self._objects.get(queue))
        return {pool[1] for pool in pools if not self._trees.is_barred(queue.name, pool)}

    def borrowed(self, queue: Key, cohort: Key | None = None) -> dict[Pool, Fraction]:
        """Of the queue's resources, what it uses beyond its own quota, or what a cohort above it does."""
        holder = cohort or queue
        spare = {pool: self._trees.spare((holder.kind, holder.name), pool) for pool in self._pools.get(queue, ())}
        return {pool: -amount for pool, amount in spare.items() if amount < 0}

    def overdrawn(self, queue: Key) -> dict[Pool, Fraction]:
        """What would have to end before the queue, and each cohort above it, is within all its limits."""
        available = {pool: self._trees.available(queue.name, pool) for pool in self._pools.get(queue, ())}
        return {pool: -amount for pool, amount in available.items() if amount < 0}


def losses(before: Balance, after: Balance, queue: Key) -> set[Pool]:
    """Where an edit takes away quota that the queue's work is using."""
    sides = [(before.borrowed(queue, key), after.borrowed(queue, key)) for key in (queue, *after.cohorts(queue))]
    sides.append((before.overdrawn(queue), after.overdrawn(queue)))
    return {pool for old, new in sides for pool, amount in new.items() if amount > old.get(pool, 0)}


def lowers_quota(before: Json | None, after: Json | None) -> bool:
    """Whether an edit removes the quota of a flavor and resource, lowers any of its amounts, or adds a limit."""
    old, new = quotas_of(before), quotas_of(after)

    def lowered(was: dict[str, Fraction], now: dict[str, Fraction]) -> bool:
        return not now or any(name not in was or amount < was[name] for name, amount in now.items())

    return any(lowered(quota, new.get(pool, {})) for pool, quota in old.items())
