"""Reading a Workload: whose it is, and whether work can safely run under it."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ...kinds.owners import Ref
from ...kinds.registry import CONTROLLERS, kind_for
from ...kube.objects import (
    Json,
    annotations_of,
    condition,
    dig,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    owners_of,
    uid_of,
    version_of,
)
from ...kube.quantity import format_quantity, parse_quantity
from ..api import marks
from ..api.pod_sets import Shape, demand_of, shape_of, stored_shape
from ..api.topology import Domains
from .work import Work

_PREEMPTOR = re.compile(r"to accommodate a workload \(UID: ([0-9a-f-]+)")


class Maker(Enum):
    US = "us"
    IMPORTER = "Kueue's importer"
    KUEUE = "Kueue"
    UNKNOWN = "unknown"


class Placement(NamedTuple):
    """Where an admission says that a pod set is."""

    name: str
    flavors: tuple[str, ...]
    domains: Domains | None


@dataclass(frozen=True, slots=True)
class Workload:
    namespace: str
    name: str
    uid: str
    version: str
    maker: Maker
    owners: tuple[Ref, ...]
    is_group: bool
    queue: str
    priority: int
    # Its WorkloadPriorityClass.
    priority_class: str
    labels: dict[str, str]
    shape: Shape
    demands: tuple[str, ...]
    # For each pod set, its topologyRequest as JSON, and whether it has a topology assignment.
    requests: tuple[tuple[str, bool], ...]
    # A pod template names another queue or Workload than this, so the job could not start again after an eviction.
    has_stale_marks: bool
    max_seconds: int | None
    # Empty unless quota is reserved.
    cluster_queue: str
    # Flavor, resource and quantity.
    usage: tuple[tuple[str, str, str], ...]
    # Left empty unless it is ours.
    placements: tuple[Placement, ...]
    passed_checks: tuple[str, ...]
    has_checks: bool
    admitted: bool
    has_topology: bool
    finished: bool
    active: bool
    evicted: bool
    ever_evicted: bool
    deleting: bool
    # Kueue has found that it cannot be admitted now.
    judged: bool
    # The UID of the Workload that it was last preempted for.
    preemptor: str
    # When we finished it in place of deleting it.
    retired_at: str

    @property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.name

    @property
    def ours(self) -> bool:
        return self.maker is Maker.US

    @property
    def flavors(self) -> set[str]:
        return {flavor for flavor, _resource, _amount in self.usage}

    @property
    def moving(self) -> bool:
        return marks.MOVING in self.labels

    @property
    def source(self) -> Ref | None:
        """The StatefulSet that Kueue has made an owner of it, and whose later pods it is for."""
        return next((ref for ref in self.owners if kind_for(ref.api_version, ref.kind, CONTROLLERS)), None)

    @property
    def trouble(self) -> str:
        """Why Kueue would stop labelled work that has this Workload; empty if it would not."""
        # A preempted Workload goes on saying that it is admitted until its owner has stopped.
        if self.deleting:
            return "being deleted"
        if self.finished:
            return "finished"
        if not self.active:
            return "deactivated"
        if self.evicted:
            return "evicted"
        return "" if self.admitted else "not admitted"

    @property
    def pending(self) -> bool:
        return not self.cluster_queue and self.active and not self.finished and not self.deleting

    @property
    def never_admitted(self) -> bool:
        return self.pending and not self.ever_evicted

    @property
    def can_be_used(self) -> bool:
        return self.never_admitted or not self.trouble

    def serves(self, work: Work, queue: str) -> bool:
        """Whether an import of this work into this queue can go on with it."""
        owned = not {owner.uid for owner in self.owners}.isdisjoint(member.uid for member in work.members)
        return owned and self.queue == queue and self.can_be_used and self.matches(work)

    def matches(self, work: Work) -> bool:
        """Whether Kueue would find that this Workload describes the work, in its pod sets and time limit."""
        if self.max_seconds != work.lead.max_seconds:
            return False
        if not work.is_group:
            return self.shape == shape_of(work.pod_sets)
        room = {name: count for name, count, _, _ in self.shape}
        return self.is_group and all(pod_set.count <= room.get(pod_set.name, 0) for pod_set in work.pod_sets)


def read_workload(obj: Json) -> Workload:
    spec, admission = obj.get("spec") or {}, dig(obj, "status", "admission") or {}
    maker = _maker(obj)
    conditions = {each["type"]: each for each in dig(obj, "status", "conditions") or ()}
    status = {name: each.get("status") for name, each in conditions.items()}
    finish = conditions.get("Finished", {})
    preemptor = _PREEMPTOR.search(dig(conditions.get("Preempted") or conditions.get("Evicted"), "message") or "")
    return Workload(
        namespace=sys.intern(namespace_of(obj)),
        name=name_of(obj),
        uid=uid_of(obj),
        version=version_of(obj),
        maker=maker,
        owners=tuple(map(Ref.of, owners_of(obj))),
        is_group=annotations_of(obj).get(marks.IS_GROUP_WORKLOAD) == "true",
        queue=sys.intern(spec.get("queueName", "")),
        priority=spec.get("priority") or 0,
        priority_class=_workload_priority_class(spec),
        labels={sys.intern(key): value for key, value in labels_of(obj).items() if key != marks.JOB_UID},
        shape=stored_shape(obj),
        demands=tuple(demand_of(dig(each, "template", "spec") or {}) for each in spec.get("podSets") or []),
        requests=tuple(_requests(obj)),
        has_stale_marks=_has_stale_marks(obj),
        max_seconds=spec.get("maximumExecutionTimeSeconds"),
        cluster_queue=sys.intern(admission.get("clusterQueue", "")),
        usage=tuple(usage_of(obj)),
        placements=tuple(map(_placement, admission.get("podSetAssignments") or [])) if maker is Maker.US else (),
        passed_checks=tuple(c["name"] for c in dig(obj, "status", "admissionChecks") or [] if c["state"] == "Ready"),
        has_checks=bool(dig(obj, "status", "admissionChecks")),
        admitted=bool(admission) and status.get("Admitted") == "True",
        has_topology=any("topologyAssignment" in each for each in admission.get("podSetAssignments") or ()),
        finished=status.get("Finished") == "True",
        active=spec.get("active", True),
        evicted=status.get("Evicted") == "True",
        ever_evicted="Evicted" in conditions,
        deleting=is_terminating(obj),
        judged=status.get("QuotaReserved") == "False",
        preemptor=preemptor[1] if preemptor else "",
        retired_at=finish.get("lastTransitionTime", "") if finish.get("reason") == marks.RETIRED else "",
    )


def _requests(obj: Json) -> Iterator[tuple[str, bool]]:
    """Yield each pod set's topologyRequest as JSON, and whether it has a topology assignment."""
    assignments = dig(obj, "status", "admission", "podSetAssignments") or []
    assigned = {each.get("name", "main") for each in assignments if "topologyAssignment" in each}
    for pod_set in dig(obj, "spec", "podSets") or []:
        request = pod_set.get("topologyRequest")
        yield sys.intern(json.dumps(request)) if request else "{}", pod_set.get("name", "main") in assigned


def _has_stale_marks(obj: Json) -> bool:
    """Whether a pod template in the Workload names another queue or Workload than the Workload's own."""
    true_values = {
        marks.LOCAL_QUEUE: dig(obj, "spec", "queueName"),
        marks.CLUSTER_QUEUE: dig(obj, "status", "admission", "clusterQueue"),
        marks.WORKLOAD: name_of(obj),
    }
    for pod_set in dig(obj, "spec", "podSets") or []:
        template = pod_set.get("template") or {}
        found = labels_of(template) | annotations_of(template)
        if any(value and found.get(key, value) != value for key, value in true_values.items()):
            return True
    return False


def _placement(assignment: Json) -> Placement:
    flavors = tuple(sorted({sys.intern(name) for name in (assignment.get("flavors") or {}).values()}))
    topology = assignment.get("topologyAssignment")
    return Placement(
        sys.intern(assignment.get("name", "main")), flavors, Domains.decode(topology) if topology else None
    )


def usage_of(obj: Json) -> Iterator[tuple[str, str, str]]:
    """Yield each flavor, resource and amount charged now: the admission less the pods that will not run again."""
    reclaimed = {each["name"]: each["count"] for each in dig(obj, "status", "reclaimablePods") or []}
    counts = {each.get("name", "main"): each.get("count", 1) for each in dig(obj, "spec", "podSets") or []}
    for assignment in dig(obj, "status", "admission", "podSetAssignments") or []:
        name, usage = assignment.get("name", "main"), assignment.get("resourceUsage") or {}
        admitted = assignment.get("count", counts.get(name, 0))
        left = max(0, counts.get(name, 0) - reclaimed[name]) if name in reclaimed else admitted
        for resource, flavor in (assignment.get("flavors") or {}).items():
            amount = str(usage.get(resource, 0))
            if left < admitted:
                amount = format_quantity(parse_quantity(amount) * left / admitted, resource)
            yield sys.intern(flavor), sys.intern(resource), sys.intern(amount)


def _workload_priority_class(spec: Json) -> str:
    if dig(spec, "priorityClassRef", "group") == marks.GROUP:
        return str(spec["priorityClassRef"]["name"])
    return spec.get("priorityClassName", "") if spec.get("priorityClassSource", "").startswith(marks.KUEUE) else ""


def _maker(obj: Json) -> Maker:
    if labels_of(obj).get(marks.IMPORTED) == "true":
        return Maker.US
    # Kueue may rewrite the conditions' reasons, but the record of who wrote the spec stays.
    writers = {
        entry.get("manager", "") for entry in obj["metadata"].get("managedFields") or [] if "subresource" not in entry
    }
    if dig(condition(obj, "Admitted"), "reason") == "Imported" or any("importer" in writer for writer in writers):
        return Maker.IMPORTER
    return Maker.KUEUE if "kueue" in writers else Maker.UNKNOWN
