"""Reading a Workload: whose it is, and whether work can safely run under it."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from enum import Enum

from ..kube.objects import (
    Json,
    annotations_of,
    condition,
    dig,
    is_terminating,
    is_true,
    labels_of,
    name_of,
    namespace_of,
    owners_of,
    uid_of,
    version_of,
)
from . import marks
from .members import Ref
from .pod_sets import Shape, shape_of, stored_shape
from .work import Work


class Maker(Enum):
    US = "us"
    IMPORTER = "Kueue's importer"
    KUEUE = "Kueue"
    UNKNOWN = "unknown"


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
    labels: dict[str, str]
    shape: Shape
    max_seconds: int | None
    # Empty unless quota is reserved.
    cluster_queue: str
    # Flavor, resource and quantity.
    usage: tuple[tuple[str, str, str], ...]
    admitted: bool
    finished: bool
    active: bool
    evicted: bool
    ever_evicted: bool
    deleting: bool

    @property
    def key(self) -> tuple[str, str]:
        return self.namespace, self.name

    @property
    def ours(self) -> bool:
        return self.maker is Maker.US

    @property
    def trouble(self) -> str:
        """Why Kueue would stop labelled work that has this Workload; empty if it would not."""
        # A preempted Workload goes on saying that it is admitted until its owner has stopped.
        faults = (
            (self.deleting, "being deleted"),
            (self.finished, "finished"),
            (not self.active, "deactivated"),
            (self.evicted, "evicted"),
            (not self.admitted, "not admitted"),
        )
        return next((fault for applies, fault in faults if applies), "")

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
        if self.max_seconds != work.lead.max_seconds:
            return False
        if not work.is_group:
            return self.shape == shape_of(work.pod_sets)
        room = {name: count for name, count, _, _ in self.shape}
        return self.is_group and all(pod_set.count <= room.get(pod_set.name, 0) for pod_set in work.pod_sets)


def read_workload(obj: Json) -> Workload:
    spec, admission = obj.get("spec") or {}, dig(obj, "status", "admission") or {}
    return Workload(
        namespace=sys.intern(namespace_of(obj)),
        name=name_of(obj),
        uid=uid_of(obj),
        version=version_of(obj),
        maker=_maker(obj),
        owners=tuple(map(Ref.of, owners_of(obj))),
        is_group=annotations_of(obj).get(marks.IS_GROUP_WORKLOAD) == "true",
        queue=sys.intern(spec.get("queueName", "")),
        priority=spec.get("priority") or 0,
        labels={sys.intern(key): value for key, value in labels_of(obj).items() if key != marks.JOB_UID},
        shape=stored_shape(obj),
        max_seconds=spec.get("maximumExecutionTimeSeconds"),
        cluster_queue=sys.intern(admission.get("clusterQueue", "")),
        usage=tuple(
            (sys.intern(flavor), sys.intern(resource), sys.intern(str(assignment["resourceUsage"][resource])))
            for assignment in admission.get("podSetAssignments") or []
            for resource, flavor in (assignment.get("flavors") or {}).items()
            if resource in (assignment.get("resourceUsage") or {})
        ),
        admitted=bool(admission) and is_true(obj, "Admitted"),
        finished=is_true(obj, "Finished"),
        active=spec.get("active", True),
        evicted=is_true(obj, "Evicted"),
        ever_evicted=condition(obj, "Evicted") is not None,
        deleting=is_terminating(obj),
    )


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
