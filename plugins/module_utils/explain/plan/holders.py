"""Who holds the quota that waiting work needs, and whether the nodes have any more."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from heapq import nlargest

from ...kube.quantity import format_quantity
from ...kueue.admission.cohorts import QUEUE, Holder
from ...kueue.admission.quota import Pool
from ...kueue.admission.state import Queues, Reservation
from ...kueue.api.cluster_queues import checks_of, reserved_by_status
from ...kueue.api.flavors import has_node
from ..model.cluster import Cluster
from ..model.explanation import Holding, Subject

MOST_HOLDERS = 5
_HIGHEST_PRIORITY = 2**31


def reservations_of(cluster: Cluster) -> Iterator[tuple[Subject, Reservation]]:
    """All that holds quota. What a ClusterQueue counts in namespaces that may not be read stands under its name."""
    for applicant in cluster.applicants:
        reservation = applicant.reservation
        if reservation and reservation.cluster_queue in cluster.catalog.cluster_queues:
            yield applicant.subject, reservation
    if cluster.sees_all:
        return
    seen: dict[tuple[str, Pool], Fraction] = defaultdict(Fraction)
    for reservation in filter(None, (each.reservation for each in cluster.applicants)):
        for pool, amount in reservation.usage.items():
            seen[reservation.cluster_queue, pool] += amount
    for name, queue in cluster.catalog.cluster_queues.items():
        unseen = {}
        for pool, amount in reserved_by_status(queue).items():
            if amount > seen[name, pool]:
                unseen[pool] = amount - seen[name, pool]
        yield Subject(QUEUE, "", name), Reservation(name, name, _HIGHEST_PRIORITY, unseen, 0, 0, evicted=False)


class Holders:
    """The largest holders of each pool, in each ClusterQueue and among the borrowers of each cohort tree."""

    def __init__(self, queues: Queues, reservations: Iterable[tuple[Subject, Reservation]]) -> None:
        self._trees = trees = queues.trees
        self.subjects: dict[str, Subject] = {}
        held: dict[tuple[str, Pool], list[tuple[Fraction, Subject]]] = defaultdict(list)
        for subject, reservation in reservations:
            self.subjects[reservation.uid] = subject
            for pool, amount in reservation.usage.items():
                if amount:
                    held[reservation.cluster_queue, pool].append((amount, subject))
        self._in_queue: dict[tuple[str, Pool], list[Holding]] = {}
        self._in_tree: dict[tuple[Holder, Pool], list[Holding]] = defaultdict(list)
        for (queue, pool), amounts in held.items():
            borrowed = trees.spare((QUEUE, queue), pool) < 0 and trees.root(queue) != (QUEUE, queue)
            largest = [Holding(who, queue, pool, amount, borrowed) for amount, who in nlargest(MOST_HOLDERS, amounts)]
            self._in_queue[queue, pool] = largest
            self._in_tree[trees.root(queue), pool] += largest
        for holdings in self._in_tree.values():
            holdings.sort(key=lambda each: (not each.borrowed, -each.amount))
            # Enough are left when those of any one queue are taken out.
            del holdings[2 * MOST_HOLDERS :]

    def of(self, queue: str, pool: Pool) -> tuple[Holding, ...]:
        """The queue's own work and the borrowers in its tree, by turns. Other lenders count only if there are none."""
        own = self._in_queue.get((queue, pool), [])
        others = [each for each in self._in_tree[self._trees.root(queue), pool] if each.cluster_queue != queue]
        if own or any(each.borrowed for each in others):
            others = [each for each in others if each.borrowed]
        ranked = sorted([*enumerate(own), *enumerate(others)], key=lambda entry: entry[0])
        return tuple(holding for _rank, holding in ranked[:MOST_HOLDERS])


class NodeRoom:
    """What the nodes of each flavor have, beside what admitted work holds of it. Kueue itself never compares the two.

    Work that is outside the queues or on another flavor is not counted, so the nodes may have less room than this.
    """

    def __init__(self, cluster: Cluster, reservations: Iterable[Reservation]) -> None:
        self._cluster = cluster
        self._allocatable: dict[Pool, Fraction | None] = {}
        self._held: dict[Pool, Fraction] = defaultdict(Fraction)
        for reservation in reservations:
            self._hold(reservation.usage, 1)

    @contextmanager
    def admitting(self, usage: Mapping[Pool, Fraction], victims: Sequence[Reservation]) -> Iterator[None]:
        """Meanwhile, the nodes are as if work with this usage ran on them, and its victims had stopped."""
        changes = [(usage, 1), *((victim.usage, -1) for victim in victims)]
        for amounts, sign in changes:
            self._hold(amounts, sign)
        yield
        for amounts, sign in changes:
            self._hold(amounts, -sign)

    def lack(self, queue: str, usage: Mapping[Pool, Fraction], victims: Sequence[Reservation] = ()) -> str:
        """A clause on what the nodes have too little of for this usage. Empty if they have enough, or may have."""
        # An admission check may provision nodes, or send the work to another cluster.
        if not self._cluster.nodes or checks_of(self._cluster.catalog.cluster_queues[queue]):
            return ""
        for pool, amount in usage.items():
            if pool not in self._allocatable:
                self._allocatable[pool] = self._on_nodes(*pool)
            allocatable = self._allocatable[pool]
            held = self._held[pool] - sum(victim.usage.get(pool, 0) for victim in victims)
            if amount and allocatable is not None and held + amount > allocatable:
                flavor, resource = pool
                beside = " beside the admitted work" if amount <= allocatable else ""
                have = format_quantity(allocatable, resource)
                return f"nodes of {flavor} have {have} {resource}, which is too little for it{beside}"
        return ""

    def _hold(self, usage: Mapping[Pool, Fraction], sign: int) -> None:
        for pool, amount in usage.items():
            self._held[pool] += sign * amount

    def _on_nodes(self, flavor: str, resource: str) -> Fraction | None:
        """What the flavor's nodes have in all. None for a resource that Kueue does not count as nodes do."""
        catalog, settings, nodes = self._cluster.catalog, self._cluster.settings, self._cluster.nodes or ()
        derived = {name for rule in settings.transformations for name in rule.get("outputs") or ()}
        derived.update(catalog.devices.backing or (), (each["name"] for each in settings.device_mappings.values()))
        if resource in derived or not any(resource in node.allocatable for node in nodes):
            return None
        own = (node for node in nodes if has_node(catalog.flavors[flavor], node.labels))
        return Fraction(sum(node.allocatable.get(resource, 0) for node in own))
