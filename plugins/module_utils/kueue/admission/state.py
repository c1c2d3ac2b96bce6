"""What the model is asked about: a Workload that waits, and the queues with the work that holds their quota."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from ...kube.objects import Json
from ...kube.quantity import Amounts
from ..model.snapshot import Catalog
from .quota import Pool, QuotaTrees


@dataclass(frozen=True, slots=True)
class PodSetRequest:
    count: int
    # What Kueue charges for one pod.
    one_pod: Amounts
    # Only its node selector, affinity and tolerations are read.
    pod_spec: Json
    min_count: int | None = None
    # Its topologyRequest, if it asks for a topology.
    topology: Json = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Request:
    """A Workload at the head of its ClusterQueue."""

    cluster_queue: str
    namespace: str
    # None if they may not be read.
    namespace_labels: Mapping[str, str] | None
    priority: int
    # In seconds since the epoch.
    created: float
    pod_sets: tuple[PodSetRequest, ...]


@dataclass(frozen=True, slots=True)
class Reservation:
    """A Workload that holds quota. One that is evicted holds it until its pods have stopped."""

    uid: str
    cluster_queue: str
    priority: int
    usage: Mapping[Pool, Fraction]
    # Both in seconds since the epoch.
    created: float
    reserved: float
    evicted: bool


class Queues:
    """A snapshot of the queues, which can be asked about many Workloads."""

    def __init__(self, catalog: Catalog, reservations: Iterable[Reservation], *, fair_sharing: bool = False) -> None:
        self.catalog, self.fair_sharing = catalog, fair_sharing
        self.trees = QuotaTrees(catalog.cluster_queues, catalog.cohorts)
        # By ClusterQueue.
        self.reservations: dict[str, list[Reservation]] = defaultdict(list)
        for reservation in reservations:
            self.reservations[reservation.cluster_queue].append(reservation)
            self.charge(reservation)

    @cached_property
    def idle(self) -> Queues:
        """The same queues with no work in them."""
        return Queues(self.catalog, ())

    def free(self, queue: str, pool: Pool) -> Fraction:
        """What the ClusterQueue can take now, of its own quota and by borrowing."""
        return max(self.trees.available(queue, pool), Fraction(0))

    def lacking(self, queue: str, usage: Mapping[Pool, Fraction]) -> list[Pool]:
        """The pools in which the ClusterQueue cannot take this usage now."""
        return [pool for pool, amount in usage.items() if amount > self.free(queue, pool)]

    @contextmanager
    def without(self, victims: Sequence[Reservation]) -> Iterator[None]:
        """Meanwhile, the quota is as if these Workloads had stopped."""
        for victim in victims:
            self.refund(victim)
        yield
        for victim in victims:
            self.charge(victim)

    @contextmanager
    def admitting(self, reservation: Reservation, victims: Sequence[Reservation] = ()) -> Iterator[None]:
        """Meanwhile, the queues are as if this Workload had been admitted, and its victims had stopped."""
        for victim in victims:
            self.reservations[victim.cluster_queue].remove(victim)
        self.charge(reservation)
        with self.without(victims):
            yield
        self.refund(reservation)
        for victim in victims:
            self.reservations[victim.cluster_queue].append(victim)

    def charge(self, reservation: Reservation) -> None:
        for pool, amount in reservation.usage.items():
            self.trees.charge(reservation.cluster_queue, pool, amount)

    def refund(self, reservation: Reservation) -> None:
        """Free its quota, to see what its preemption would allow. The caller charges it again afterwards."""
        for pool, amount in reservation.usage.items():
            self.trees.charge(reservation.cluster_queue, pool, -amount)
