"""An ordinary pod and its owner, cut down to what Volcano's podgroup controller reads, and the group it would make."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from ....kinds.abilities import VOLCANO_QUEUE
from ....kinds.owners import Owner, Ref
from ....kube.objects import (
    Json,
    annotations_of,
    controller_of,
    controller_reference,
    dig,
    group_of,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    owners_of,
    pod_is_finished,
    stub_of,
)
from ....kube.pod_resources import pod_limits, pod_requests
from ....kube.quantity import Amounts, format_amounts, times
from ....kube.reasons import Reason
from ....sync.desired import ANNOTATION, LABEL, Desired, prefixed, present
from ...reasons import Grouping
from ..owners import ONE_TEMPLATE, resource_of, why_idle
from ..schedulers import DEFAULT_QUEUE, MEANINGS, QUEUE, VOLCANO

_COMPUTE = ("cpu", "memory", "ephemeral-storage")

_INHERITED_PREFIX = "volcano.sh/"
_SIZE_ANNOTATION = "scheduling.volcano.sh/group-min-member"
_POD_LABELS = ("volcano.sh/preemptable", "volcano.sh/cooldown-time")
_POD_ANNOTATIONS = (*_POD_LABELS, "volcano.sh/revocable-zone")
_JDB_BY_PREFERENCE = ("volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable")
_TOPOLOGY_MODE = "volcano.sh/network-topology-mode"
_TOPOLOGY_TIER = "volcano.sh/network-topology-highest-tier"
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")


@dataclass(frozen=True, slots=True)
class PodOwner(Owner):
    annotations: dict[str, str] = field(default_factory=dict)
    update_revision: str | None = None  # of a StatefulSet
    idle: Reason | None = None
    terminating: bool = False

    @classmethod
    def of(cls, obj: Json) -> PodOwner:
        # Volcano reads the annotations of Kubernetes' own controllers only.
        annotations = annotations_of(obj) if resource_of(obj) in ONE_TEMPLATE else {}
        kept = {k: v for k, v in annotations.items() if k.startswith(_INHERITED_PREFIX) or k == _SIZE_ANNOTATION}
        return cls(Ref.above(obj), {}, kept, dig(obj, "status", "updateRevision"), why_idle(obj), is_terminating(obj))


@dataclass(frozen=True, slots=True)
class Sample:
    """What a group takes from one of its pods."""

    owners: list[Json]
    created: str
    revision: str | None
    usage: Amounts
    fields: Json


@dataclass(frozen=True, slots=True)
class Pod:
    stub: Json
    controller: Json  # the pod itself, if it has none
    linked_to: str
    finished: bool
    skip: Reason | None
    # None for a pod that is skipped, or is on its way out and so uses no quota.
    sample: Sample | None

    @classmethod
    def of(cls, obj: Json, scheduler_names: Collection[str]) -> Pod:
        controller = controller_of(obj) or controller_reference(obj)
        linked_to, finished = VOLCANO.group_named_in(obj), pod_is_finished(obj)
        skip = None
        scheduler = obj["spec"].get("schedulerName")
        if scheduler not in scheduler_names:
            skip = Grouping.OTHER_SCHEDULER(scheduler=scheduler)
        elif linked_to not in ("", group_name(controller)):
            skip = Grouping.OTHER_GROUP()
        elif group_of(controller["apiVersion"]) == "batch.volcano.sh":
            skip = Grouping.VOLCANO_JOB()
        sample = None if skip or finished or is_terminating(obj) else _sample(obj, controller)
        return cls(stub_of(obj), controller, linked_to, finished, skip, sample)

    @property
    def group(self) -> tuple[str, str]:
        """The namespace and name of the group that Volcano would give it."""
        return namespace_of(self.stub), group_name(self.controller)


def group_name(controller: Json) -> str:
    return f"podgroup-{controller['uid']}"


def is_made_by_volcano(group: Json) -> bool:
    """Whether Volcano made it for pods that named no group."""
    return any(name_of(group) == group_name(owner) for owner in owners_of(group))


def group_from(sample: Sample, owners: Mapping[str, PodOwner]) -> Desired:
    """The PodGroup that Volcano would make for a pod. `owners` are those to inherit annotations from, by UID."""
    inherited: dict[str, str] = {}
    for reference in sample.owners:
        if owner := owners.get(reference["uid"]):
            inherited = owner.annotations | inherited
    members = _integer(inherited.pop(_SIZE_ANNOTATION, ""))
    if members is None or not 0 <= members < 2**31:
        members = 1
    managed = {**prefixed(ANNOTATION, inherited), **sample.fields, "spec.minMember": members}
    managed["spec.minResources"] = format_amounts(times(sample.usage, members)) if members else None
    # Volcano's webhook may put the namespace's queue in the place of the default one.
    requested = {QUEUE: managed.pop(QUEUE)} if managed.get(QUEUE) == DEFAULT_QUEUE else {}
    return Desired(sample.owners, managed, {}, {"status.phase": "Pending", **requested}, requested, MEANINGS)


def _sample(pod: Json, controller: Json) -> Sample:
    annotations, labels = annotations_of(pod), labels_of(pod)
    jdb = [key for key in _JDB_BY_PREFERENCE if key in annotations][:1]
    fields: Json = {
        QUEUE: annotations.get(VOLCANO_QUEUE) or None,
        "spec.priorityClassName": pod["spec"].get("priorityClassName") or None,
        **{ANNOTATION + key: annotations.get(key) for key in (*_POD_ANNOTATIONS, *jdb)},
        **{LABEL + key: labels.get(key) for key in _POD_LABELS},
    }
    if _TOPOLOGY_MODE in annotations or _TOPOLOGY_TIER in annotations:
        soft = annotations.get(_TOPOLOGY_MODE, "").lower() == "soft"
        fields["spec.networkTopology.mode"] = "soft" if soft else "hard"
        fields["spec.networkTopology.highestTierAllowed"] = _integer(annotations.get(_TOPOLOGY_TIER, ""))
    return Sample(
        owners=owners_of(pod) if controller_of(pod) else [controller],
        created=pod["metadata"]["creationTimestamp"],
        revision=labels.get("controller-revision-hash"),
        usage=quota_usage(pod["spec"]),
        fields=present(fields),
    )


def quota_usage(spec: Json) -> Amounts:
    """A pod's size under the names that a ResourceQuota uses, which is how Volcano sizes its group."""
    usage = {"count/pods": Fraction(1), "pods": Fraction(1)}
    for name, value in pod_requests(spec).items():
        is_extended = "/" in name and "kubernetes.io/" not in name
        if name in _COMPUTE or name.startswith("hugepages-") or is_extended:
            usage |= {name: value, f"requests.{name}": value}
    return usage | {f"limits.{name}": value for name, value in pod_limits(spec).items() if name in _COMPUTE}


def _integer(text: str) -> int | None:
    return int(text) if _INTEGER.fullmatch(text) else None
