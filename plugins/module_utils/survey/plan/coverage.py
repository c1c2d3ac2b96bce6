"""What runs under quota and what outside it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from ...kube.nodes import Node
from ...kube.objects import Json
from ...kube.quantity import add, format_quantity, times
from ...kube.reasons import Reason
from ...kueue.api.devices import claims_are_free
from ...task.quota import is_accelerator, percent_queued
from ...task.text import some_of
from ..model.cluster import Cluster
from ..model.hardware import takes_work
from ..model.running import RunningPod, total
from ..reasons import OutsideQueues

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Coverage:
    resource: str
    allocatable: Fraction
    queued: Fraction
    outside: Fraction

    @property
    def percent(self) -> float:
        return percent_queued(self.queued, self.outside)


def coverage(pods: Sequence[RunningPod], nodes: Iterable[Node] = ()) -> list[Coverage]:
    """For each resource, how much is allocatable, queued and outside the queues. Accelerators come first."""
    have = add(*(node.allocatable for node in nodes if node.available and takes_work(node)))
    queued = total(each for each in pods if each.queued)
    outside = total(each for each in pods if not each.queued)
    uncharged = add(*(each.uncharged for each in pods if each.uncharged))
    queued, outside = add(queued, times(uncharged, -1)), add(outside, uncharged)
    names = {*queued, *outside, *(name for name in have if is_accelerator(name) or name in ("cpu", "memory"))}
    return [
        Coverage(name, *(amounts.get(name, Fraction(0)) for amounts in (have, queued, outside)))
        for name in sorted(names, key=lambda name: (not is_accelerator(name), name not in ("cpu", "memory"), name))
    ]


def grouped(pods: Iterable[RunningPod], key: Callable[[RunningPod], T]) -> dict[T, list[RunningPod]]:
    groups = defaultdict(list)
    for each in pods:
        groups[key(each)].append(each)
    return groups


def shortfalls(rows: Sequence[Coverage], least: Mapping[str, float], *, planned: bool = False) -> dict[str, Reason]:
    """By resource, an error for each whose coverage is below its min_coverage. `planned` says that it is a forecast."""
    return {
        row.resource: OutsideQueues.LOW_COVERAGE(
            percent=row.percent,
            resource=row.resource,
            verb="would be" if planned else "is",
            least=least[row.resource],
            outside=format_quantity(row.outside, row.resource),
        )
        for row in rows
        if row.percent < least.get(row.resource, 0)
    }


def uncounted(cluster: Cluster) -> Iterator[str]:
    """A warning about work whose claimed devices cannot be counted, if there is any."""
    titles = set()
    for shape in cluster.shapes:
        if not all(cluster.claims.can_count(shape.place.namespace, pods.spec) for pods in shape.pod_sets):
            titles.add(shape.title)
    if titles:
        yield (
            f"{some_of(sorted(titles))} gets devices through a claim that is not from a readable template with a fixed "
            "count. Coverage does not count those, and no quota is proposed for them."
        )


def missing_device_mappings(cluster: Cluster) -> list[Json]:
    """The entries that resources.deviceClassMappings in Kueue's configuration lacks for the claimed DeviceClasses."""
    if claims_are_free(cluster.snapshot.settings):
        return []
    classes = defaultdict(list)
    for name in sorted(cluster.claimed_classes - cluster.claims.mappings.keys()):
        classes[cluster.claims.resource_of(name)].append(name)
    return [{"name": resource, "deviceClassNames": names} for resource, names in classes.items()]
