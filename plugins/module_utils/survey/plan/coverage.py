"""What runs under quota and what outside it, and what would bring the rest in."""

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
from ...kueue.model.work import Work
from ...kueue.plan.plan import Plan, Verdict
from ...kueue.plan.steps import Import
from ...kueue.reasons.risks import ImportRisk, risk_in
from ...task.quota import is_accelerator, percent_queued
from ...task.report import FAILED
from ...task.text import some_of
from ..model.cluster import Cluster
from ..model.hardware import takes_work
from ..model.running import RunningPod, total
from ..reasons import OutsideQueues

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Way:
    """Why work is outside the queues, and what would bring it in."""

    reason: Reason
    # import, option, risk, change or nothing.
    remedy: str
    how: str


@dataclass(frozen=True, slots=True)
class Coverage:
    resource: str
    allocatable: Fraction
    queued: Fraction
    outside: Fraction

    @property
    def percent(self) -> float:
        return percent_queued(self.queued, self.outside)


_UNPLANNED = Way(OutsideQueues.JOB_UNREADABLE(), "change", "Allow listing that kind.")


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


def remedies_by_pod(pods: Iterable[RunningPod], plan: Plan[Import]) -> dict[str, Way]:
    """By the UID of each pod that is outside: what the import's plan says of the topmost work that it is part of."""
    ways = {member.uid: _way_of(verdict) for work, verdict in plan.verdicts for member in work.members}
    ways |= {member.uid: _way_in(step.work) for step in plan.steps for member in step.work.members}
    found = {}
    for each in pods:
        if each.queued:
            continue
        known = [ways[uid] for uid in reversed(each.lineage) if uid in ways]
        fallback = known[0] if known else _UNPLANNED
        way = next((way for way in known if way.remedy in ("import", "option")), fallback)
        found[each.pod.uid] = Way(each.beyond_reach, "nothing", "Nothing.") if each.beyond_reach else way
    return found


def shortfalls(rows: Sequence[Coverage], least: Mapping[str, float]) -> Iterator[Reason]:
    """An error for each resource whose coverage is below its min_coverage."""
    for row in (row for row in rows if row.percent < least.get(row.resource, 0)):
        yield (
            OutsideQueues.LOW_COVERAGE(
                percent=row.percent,
                resource=row.resource,
                least=least[row.resource],
                outside=format_quantity(row.outside, row.resource),
            )
        )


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


def _way_in(work: Work) -> Way:
    if work.kind.imported_by_default and not work.lead.set_owner:
        return Way(OutsideQueues.NOT_IMPORTED(), "import", "Run the import.")
    return Way(OutsideQueues.KIND_NOT_ASKED_FOR(), "option", "Run the import with kueue_import_kinds: [all].")


def _way_of(verdict: Verdict) -> Way:
    reason = verdict.reason or OutsideQueues.AWAITS_ADMISSION()
    if risk := risk_in(reason):
        how = f"Add {risk} to kueue_import_accept_risks"
        if risk is ImportRisk.FOREIGN_OWNER:
            how += ", or if its pods are independent its kind to single_pod_owners"
        return Way(reason, "risk", f"{how}.")
    if verdict.outcome == FAILED:
        return Way(reason, "change", "Correct what the reason names.")
    return Way(reason, "nothing", "No option.")
