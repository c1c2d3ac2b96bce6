"""How much more quota a Workload needs in order to start."""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from ..api.cluster_queues import resource_groups
from .assignment import amounts_of, objection
from .quota import Pool
from .state import Queues, Request


class Shortage(NamedTuple):
    pool: Pool
    needed: Fraction
    # What the ClusterQueue could take now. It is negative if the queue is over its quota already.
    available: Fraction

    @property
    def lacking(self) -> Fraction:
        return self.needed - self.available


def shortages(queues: Queues, request: Request) -> list[Shortage]:
    """What is short on the flavors that come nearest to having room. Empty if more quota would not help."""
    name, trees = request.cluster_queue, queues.trees
    queue = queues.catalog.cluster_queues[name]
    usage: dict[Pool, Fraction] = defaultdict(Fraction)

    def distance(flavor: str, wanted: dict[str, Fraction]) -> tuple[bool, Fraction]:
        """A flavor with none of a resource is not meant for such work. Among the others, go by the share lacking."""
        is_barred, share = False, Fraction(0)
        for resource, amount in wanted.items():
            pool = flavor, resource
            is_barred |= trees.is_barred(name, pool)
            share += max(usage.get(pool, 0) + amount - trees.available(name, pool), Fraction(0)) / amount
        return is_barred, share

    for pod_set in request.pod_sets:
        amounts = {resource: amount for resource, amount in amounts_of(pod_set, queue).items() if amount}
        for group in resource_groups(queue):
            wanted = {resource: amounts.pop(resource) for resource in group["coveredResources"] if resource in amounts}
            if not wanted:
                continue
            flavors = [entry["name"] for entry in group["flavors"]]
            distances = {
                each: distance(each, wanted) for each in flavors if not objection(queues.catalog, queue, each, pod_set)
            }
            if not distances:
                return []
            nearest = min(distances, key=distances.__getitem__)
            for resource, amount in wanted.items():
                usage[nearest, resource] += amount
        if amounts:  # which no group covers
            return []
    found = (Shortage(pool, needed, trees.available(name, pool)) for pool, needed in usage.items())
    return [each for each in found if each.lacking > 0]
