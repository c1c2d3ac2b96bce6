"""What each ClusterQueue holds now, and would hold after the run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from ....kube.objects import Json
from ....kube.quantity import format_quantity, parse_quantity
from ...admission.quota import Charge, QuotaKey, QuotaTrees, total_of
from ...api.cluster_queues import reserved_by_status, resource_groups
from ...model.snapshot import Catalog, Snapshot
from ...model.workloads import Workload
from ..steps import Import, Move


@dataclass(frozen=True, slots=True)
class Quota:
    cluster_queue: str
    flavor: str
    resource: str
    nominal: Fraction
    before: Fraction
    after: Fraction
    # It ends up above its nominal quota, but within its borrowing limit and what its cohort lends.
    borrows: bool = False

    @property
    def over(self) -> bool:
        return self.after > self.nominal

    def as_json(self) -> Json:
        amounts = {name: format_quantity(getattr(self, name), self.resource) for name in ("nominal", "before", "after")}
        names = {"cluster_queue": self.cluster_queue, "flavor": self.flavor, "resource": self.resource}
        return {**names, **amounts, **({"borrows": True} if self.borrows else {})}


def forecast(snapshot: Snapshot, steps: Collection[Import], leaving: Iterable[Workload]) -> list[Quota]:
    """The quota before and after the run, of every ClusterQueue that a namespace in scope has a LocalQueue to."""
    cluster_queues = snapshot.catalog.cluster_queues
    in_scope = {queue.cluster_queue for key, queue in snapshot.queues.items() if key[0] in snapshot.namespaces}
    moved = (step.current for step in steps if isinstance(step, Move) and step.current.key in snapshot.workloads)
    before, freed = held_by(snapshot.workloads.values()), held_by((*leaving, *moved))
    # The queues of other namespaces have no row, but cannot lend what they use.
    unread = snapshot.shared_cluster_queues | (cluster_queues.keys() - in_scope)
    for name in unread if snapshot.lacks_other_namespaces else ():
        for pool, amount in reserved_by_status(cluster_queues.get(name, {})).items():
            before[name, *pool] = max(amount, before.get((name, *pool), amount))
    taken = taken_by(steps)
    rows = []
    for name in sorted(in_scope & cluster_queues.keys()):
        for flavor in (flavor for group in resource_groups(cluster_queues[name]) for flavor in group["flavors"]):
            for quota in flavor["resources"]:
                key = name, flavor["name"], quota["name"]
                now = before.get(key, Fraction(0))
                after = now + taken.get(key, 0) - freed.get(key, 0)
                rows.append(Quota(*key, parse_quantity(quota["nominalQuota"]), now, after))
    if any(row.over for row in rows):
        return _with_borrowing(rows, snapshot.catalog, before)
    return rows


def _with_borrowing(rows: list[Quota], catalog: Catalog, held: dict[QuotaKey, Fraction]) -> list[Quota]:
    """Mark the rows that borrow no more than they may. `held` counts for the ClusterQueues that have no row."""
    trees = QuotaTrees(catalog.cluster_queues, catalog.cohorts)
    usage = held | {(row.cluster_queue, row.flavor, row.resource): row.after for row in rows}
    for (name, flavor, resource), amount in usage.items():
        if name in catalog.cluster_queues:
            trees.charge(name, (flavor, resource), amount)
    return [
        replace(row, borrows=row.over and trees.available(row.cluster_queue, (row.flavor, row.resource)) >= 0)
        for row in rows
    ]


def taken_by(steps: Iterable[Import]) -> dict[QuotaKey, Fraction]:
    """The quota that these steps take, by ClusterQueue, flavor and resource."""
    return total_of(charge for step in steps for charge in _taken(step))


def _taken(step: Import) -> Iterator[Charge]:
    for each in step.assignments:
        for resource, amount in each.usage.items():
            if each.reclaimable:
                amount = format_quantity(
                    parse_quantity(amount) * (each.count - each.reclaimable) / each.count, resource
                )
            yield step.cluster_queue, each.flavors[resource], resource, amount


def held_by(workloads: Iterable[Workload]) -> dict[QuotaKey, Fraction]:
    """The quota that these Workloads hold, by ClusterQueue, flavor and resource."""
    return total_of((each.cluster_queue, *charge) for each in workloads if not each.finished for charge in each.usage)
