"""What the import keeps of each pod or job that it reads."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache

from ...kinds.abilities import Queueable
from ...kinds.base import Reference
from ...kinds.controllers.cronjob import CRON_JOB
from ...kinds.controllers.deployment import DEPLOYMENT
from ...kinds.controllers.statefulset import STATEFUL_SET
from ...kinds.owners import Ref
from ...kinds.registry import QUEUEABLE, kind_for
from ...kube.objects import (
    PREFIX,
    Json,
    annotations_of,
    condition,
    dig,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
    version_of,
)
from ...kube.pod_resources import pod_limits, pod_requests
from ...kube.reasons import Reason
from ..api import marks
from ..api.pod_sets import PodSet, Shape, demand_of, shape_of
from ..api.records import AddedRecord
from ..api.role_hash import role_hash
from ..input.mapping import Match, Subject
from ..input.options import Options
from .authorship import Authorship, read_authorship
from .operated import Context, Doubt, Operated, SetOwner, read_operated, read_pod_sets, read_set_owner

_MIRROR_POD = "kubernetes.io/config.mirror"
_ROLE_LABELS = frozenset(kind.role_label for kind in QUEUEABLE)
_ALONE = Context()
_NOT_QUEUED = Authorship()


class State(Enum):
    RUNNING = "running"
    SUSPENDED = "suspended"
    ENDING = "terminating"
    FINISHED = "finished"


@dataclass(frozen=True, slots=True)
class Member:
    """One pod or job, reduced to what an import needs of it."""

    kind: Queueable
    namespace: str
    name: str
    uid: str
    version: str
    created: str
    # Only the labels and annotations that Kueue or the mapping reads, or that an import writes.
    labels: dict[str, str]
    annotations: dict[str, str]
    controller: Ref | None
    state: State
    ready: bool
    failed: bool
    static: bool
    # Changes when a job is suspended or resumed.
    started: str
    reclaimable: Mapping[str, int]
    annotation_bytes: int
    # Kueue's webhook took it in when it was created.
    born_queued: bool
    node: str
    # Its pod set, for a pod of a group or of a job.
    role: str
    priority_class: str
    selected: bool
    # Left empty for an object that this run will not import.
    match: Match
    pod_sets: tuple[PodSet, ...]
    # For a pod, the part of its spec that decides its usage, as JSON that equal pods share.
    demand: str = ""
    # How a job changes size while it runs, if it does.
    resizing: Reason | None = None
    # A pod's scheduling gates and finalizers, whoever set them.
    gates: tuple[str, ...] = ()
    finalizers: tuple[str, ...] = ()
    context: Context = _ALONE
    # The labels that tell a pod's role in whichever job is above it.
    role_labels: dict[str, str] | None = None
    operated: Operated | None = None
    set_owner: SetOwner | None = None
    authorship: Authorship = _NOT_QUEUED

    @property
    def refusal(self) -> Reason | None:
        return self.operated.refusal if self.operated else None

    @property
    def doubt(self) -> Doubt | None:
        return self.operated.doubt if self.operated else None

    @property
    def references(self) -> tuple[Reference, ...]:
        return self.operated.references if self.operated else ()

    def refused(self, reason: Reason | None) -> Member:
        """A copy with this reason not to import it, and with no doubt left about its pod sets."""
        return replace(self, operated=self.operated and replace(self.operated, refusal=reason, doubt=None))

    def settled(self, shape: Shape) -> Member | None:
        """A copy with those of its possible pod sets that have the shape Kueue has shown. None if none has.

        Names are left out: Kueue does not compare them, and those of a copy of the job differ.
        """
        if not self.doubt:
            return None
        for rules, pod_sets in self.doubt.readings:
            if [each[1:] for each in shape_of(pod_sets)] == [each[1:] for each in shape]:
                return replace(self.refused(None), pod_sets=pod_sets, context=replace(self.context, rules=rules))
        return None

    @property
    def ref(self) -> Ref:
        return Ref(self.kind.resource.api_version, self.kind.name, self.name, self.uid)

    @property
    def stub(self) -> Json:
        """An object with only the metadata that identifies this version of it."""
        identity = {"namespace": self.namespace, "name": self.name, "uid": self.uid, "resourceVersion": self.version}
        return {"metadata": identity}

    @property
    def managed(self) -> bool:
        return self.kind.is_managed(self.labels)

    @property
    def waits(self) -> bool:
        """Whether it is a suspended job, or a pod with one of Kueue's scheduling gates."""
        return self.state is State.SUSPENDED or any(name.startswith(marks.KUEUE) for name in self.gates)

    @property
    def is_leaving(self) -> bool:
        """Whether a run has taken Kueue's labels off it, and has yet to let it start."""
        return marks.LEAVING in self.annotations

    @property
    def succeeded(self) -> bool:
        return self.state is State.FINISHED and not self.failed

    @property
    def group(self) -> str:
        return self.mark(marks.GROUP_NAME) if self.kind.is_pod else ""

    @property
    def max_seconds(self) -> int | None:
        text = self.labels.get(marks.MAX_EXEC_TIME, "")
        return int(text) if re.fullmatch(r"[0-9]+", text) and 0 < int(text) < 2**31 else None

    @property
    def kueue_marks(self) -> dict[tuple[str, str], str]:
        """The labels and annotations that Kueue reads from it, by "label" or "annotation" and key."""
        found = {("label", key): value for key, value in self.labels.items() if marks.KUEUE in key}
        found |= {("annotation", key): value for key, value in self.annotations.items() if marks.KUEUE in key}
        found.pop(("annotation", marks.WORKLOAD), None)  # which the hand-over itself may add
        return found

    @property
    def born_under_a_controller(self) -> bool:
        """Whether it is a pod that Kueue has marked because its Deployment or StatefulSet was queued."""
        return _is_born_under_a_controller(self.annotations)

    @property
    def in_a_made_group(self) -> bool:
        """Whether an import made it a member of a pod group, as release 1.1.0 did."""
        return AddedRecord.mentions(self.annotations, marks.GROUP_NAME)

    def mark(self, key: str) -> str:
        """The value of this annotation or else label. Newer releases of Kueue read either, older only the label."""
        return self.annotations.get(key) or self.labels.get(key, "")

    def added(self) -> AddedRecord:
        """The labels and annotations that it has because of an import, of itself or of its controller."""
        if recorded := AddedRecord.read(self.annotations):
            return recorded
        if not self.born_under_a_controller:
            return AddedRecord({}, {})
        return AddedRecord(
            {key: value for key, value in self.labels.items() if marks.KUEUE in key},
            {key: value for key, value in self.annotations.items() if marks.KUEUE in key},
        )


def kind_of(ref: Ref) -> Queueable | None:
    return kind_for(ref.api_version, ref.kind, QUEUEABLE)


def state_of(kind: Queueable, obj: Json) -> State:
    if kind.is_finished(obj):
        return State.FINISHED
    if kind.is_ending(obj):
        return State.ENDING
    return State.SUSPENDED if kind.is_suspended(obj) else State.RUNNING


def start_of(obj: Json) -> str:
    """A text that changes whenever the job is suspended or resumed."""
    suspension = condition(obj, "Suspended") or {}
    return f"{dig(obj, 'status', 'startTime') or ''} {suspension.get('lastTransitionTime', '')}".strip()


def read_member(
    kind: Queueable, obj: Json, options: Options, context: Context = _ALONE, *, whole: bool = False
) -> Member:
    """Reduce a pod or job to a Member. With `whole`, its pod sets are read even if it is not selected."""
    referred = context.referred
    labels, annotations, seen = labels_of(obj), annotations_of(obj), kind.labels(obj, referred)
    controller = Ref.above(obj)
    parent = kind_of(controller) if controller else None
    in_group = kind.is_pod and bool(labels.get(marks.GROUP_NAME) or annotations.get(marks.GROUP_NAME))
    # A pod group of a user's own making speaks for itself.
    in_own_group = in_group and not AddedRecord.mentions(annotations, marks.GROUP_NAME)
    set_owner = read_set_owner(obj, referred) if kind.is_pod and not in_own_group else None
    if set_owner:
        seen = seen | set_owner.labels
        asked_for = options.name in (None, set_owner.name)
    else:
        asked_for = kind in options.kinds and options.name in (None, name_of(obj))
    selected = asked_for and options.selector.matches(seen)
    # What an import has brought under Kueue, itself or through its controller, concerns a run that does not select it.
    is_of_a_cron_job = bool(controller and controller.is_a(CRON_JOB.resource) and marks.QUEUE in labels)
    is_imported = marks.ADDED in annotations or is_of_a_cron_job or _is_born_under_a_controller(annotations)
    whole = whole or selected or in_group or is_imported or marks.LEAVING in annotations
    pod_sets = read_pod_sets(kind, obj, context) if whole else ()
    priority_class = kind.priority_class(obj, referred)
    subject = Subject(
        obj, seen, priority_class, lambda: {name for each in pod_sets for name in _requested(each.demand)}
    )

    def is_kept(label: str) -> bool:
        is_asked = label in options.add_labels or label in options.mapping.owner_keys
        # An undo needs the labels that earlier runs added, whatever this run's add_labels are.
        return _is_mark(label) or is_asked or AddedRecord.mentions(annotations, label)

    gates = tuple(gate["name"] for gate in dig(obj, "spec", "schedulingGates") or [])
    finalizers = tuple(map(sys.intern, obj["metadata"].get("finalizers", ()))) if kind.is_pod else ()
    demand = ""
    if kind.is_pod:
        demand = pod_sets[0].demand if pod_sets else demand_of(obj["spec"])
    if in_group:
        role = annotations.get(marks.ROLE_HASH) or role_hash(obj["spec"])
    else:
        role = parent.pod_set_of(obj) if parent else ""
    has_queue = marks.QUEUE in labels or marks.LEAVING in annotations
    return Member(
        kind=kind,
        namespace=sys.intern(namespace_of(obj)),
        name=name_of(obj),
        uid=uid_of(obj),
        version=version_of(obj),
        created=obj["metadata"]["creationTimestamp"],
        labels={k: v for k, v in labels.items() if is_kept(k)},
        annotations={k: v for k, v in annotations.items() if _is_mark(k)},
        controller=controller,
        state=state_of(kind, obj),
        ready=kind.is_ready(obj, referred),
        failed=kind.is_pod and dig(obj, "status", "phase") == "Failed",
        static=_MIRROR_POD in annotations,
        started=start_of(obj),
        reclaimable=kind.reclaimable(obj, referred),
        annotation_bytes=sum(len(key) + len(value.encode()) for key, value in annotations.items()),
        born_queued=marks.ADMISSION_GATE in gates or marks.MANAGED in finalizers,
        node=sys.intern(dig(obj, "spec", "nodeName") or ""),
        role=role,
        priority_class=priority_class,
        selected=selected,
        match=options.mapping.match(subject) if pod_sets else Match(),
        pod_sets=pod_sets,
        demand=demand,
        resizing=kind.resizing(obj),
        gates=gates,
        finalizers=finalizers,
        context=context,
        role_labels={key: labels[key] for key in _ROLE_LABELS.intersection(labels)} or None,
        operated=read_operated(kind, obj, context) if whole and not kind.imported_by_default else None,
        set_owner=set_owner,
        authorship=read_authorship(kind, obj) if has_queue else _NOT_QUEUED,
    )


def _is_born_under_a_controller(annotations: Mapping[str, str]) -> bool:
    parent = annotations.get(marks.SUSPENDING_PARENT)
    return parent in (DEPLOYMENT.framework, STATEFUL_SET.framework) and marks.ADDED not in annotations


def _is_mark(key: str) -> bool:
    return marks.KUEUE in key or key.startswith(PREFIX)


@lru_cache(maxsize=1024)
def _requested(demand: str) -> frozenset[str]:
    """The names of the resources of which a pod has a request or a limit above zero."""
    spec = json.loads(demand)
    return frozenset(name for name, amount in (pod_limits(spec) | pod_requests(spec)).items() if amount)
