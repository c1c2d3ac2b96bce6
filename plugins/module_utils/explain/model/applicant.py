"""What is kept of a Workload, or made of a manifest. It is little, since there may be a hundred thousand."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ...kube.objects import (
    Json,
    annotations_of,
    condition,
    dig,
    is_terminating,
    name_of,
    namespace_of,
    owners_of,
    parse_time,
    uid_of,
)
from ...kube.quantity import parse_quantity
from ...kube.reasons import Reason
from ...kueue.admission.quota import Pool
from ...kueue.admission.state import Reservation
from ...kueue.api import marks
from ...kueue.api.pod_sets import demand_of
from ...kueue.api.topology import is_constraint
from ...kueue.model.work import POD_GROUP
from ...kueue.model.workloads import usage_of
from ..reasons import Explained
from .explanation import Subject

_REPLACES = f"{marks.KUEUE}workload-slice-replacement-for"
# After an eviction for one of these, a Workload's place in its queue is by the time of the eviction.
_GOES_TO_THE_BACK = ("PodsReadyTimeout", "AdmissionCheck")


class Ask(NamedTuple):
    """What one pod set asks for. Its parts are JSON, so that equal ones are judged once."""

    pods: int
    min_count: int | None
    demand: str
    affinity: str = ""
    topology: str = ""
    # What Kueue says that all its pods are charged, if it has said.
    charged: str = ""

    @classmethod
    def of(cls, pod_set: Json, charged: Json | None = None) -> Ask:
        spec, request = pod_set["template"]["spec"], pod_set.get("topologyRequest") or {}
        return cls(
            pod_set.get("count", 1),
            pod_set.get("minCount"),
            demand_of(spec),
            _text(dig(spec, "affinity", "nodeAffinity")),
            _text(request if is_constraint(request) else None),
            _text(charged),
        )

    @property
    def pod_spec(self) -> Json:
        """The part of the pod spec that decides its usage, its flavors and its nodes."""
        return {**json.loads(self.demand), "affinity": {"nodeAffinity": json.loads(self.affinity or "{}")}}


@dataclass(frozen=True, slots=True)
class Applicant:
    """Work that wants quota, or has it."""

    subject: Subject
    # The name of its LocalQueue.
    queue: str
    priority: int
    # When it was created, and the time by which it stands in its queue. Both in seconds since the epoch.
    created: float
    queued: float
    # Left empty if it has its quota.
    asks: tuple[Ask, ...] = ()
    # Of its Workload. Empty for a manifest.
    name: str = ""
    uid: str = ""
    owners: tuple[str, ...] = ()
    active: bool = True
    # Why Kueue leaves it out of its queue for now.
    pause: Reason | None = None
    # What in the work itself the model knows nothing of, as a clause.
    unmodelled: str = ""
    # Kueue's own reason and message.
    kueue_reason: str = ""
    message: str = ""
    reservation: Reservation | None = None
    # The first admission check that it still waits for.
    check: str = ""
    ready: bool = False
    # For a manifest: it is one pod, which the API server completes before Kueue sees it.
    is_pod: bool = False

    @property
    def place(self) -> tuple[int, float, str]:
        """Kueue's order within a ClusterQueue."""
        return -self.priority, self.queued, self.uid


def read_applicant(obj: Json, now: float) -> Applicant | None:
    """What is kept of a Workload. None if it wants no quota any more."""
    spec, status = obj["spec"], obj.get("status") or {}
    conditions = {each["type"]: each for each in status.get("conditions") or ()}
    true = {name for name, each in conditions.items() if each["status"] == "True"}
    quota, eviction = conditions.get("QuotaReserved", {}), conditions.get("Evicted", {})
    has_quota = "QuotaReserved" in true and bool(status.get("admission"))
    # Kueue parks the Workload of a StatefulSet that is scaled to zero as OnHold.
    if "Finished" in true or (not has_quota and (is_terminating(obj) or quota.get("reason") == "OnHold")):
        return None
    created = queued = _seconds(obj["metadata"]["creationTimestamp"])
    if "Evicted" in true and eviction.get("reason") in _GOES_TO_THE_BACK:
        queued = _seconds(eviction["lastTransitionTime"])
    active, pause = spec.get("active", True), _pause(obj, now)
    said = quota if active and not pause else eviction or quota
    check: Json = {}
    if has_quota and "Admitted" not in true:
        said = check = next((each for each in status.get("admissionChecks") or () if each["state"] != "Ready"), {})
    elif has_quota:
        said = eviction if "Evicted" in true else {}
    return Applicant(
        subject=_subject(obj),
        queue=sys.intern(spec.get("queueName", "")),
        priority=spec.get("priority") or 0,
        created=created,
        queued=queued,
        asks=() if has_quota else _asks(spec, status),
        name=name_of(obj),
        uid=uid_of(obj),
        owners=tuple(owner["uid"] for owner in owners_of(obj)),
        active=active,
        pause=pause,
        unmodelled="it replaces a slice of an elastic job" if _REPLACES in annotations_of(obj) else "",
        kueue_reason=quota.get("reason", ""),
        message=sys.intern(said.get("message", "")),
        reservation=_reservation(obj, created, quota, evicted="Evicted" in true) if has_quota else None,
        check=check.get("name", ""),
        ready="PodsReady" in true,
    )


def _subject(obj: Json) -> Subject:
    namespace, owners = sys.intern(namespace_of(obj)), owners_of(obj)
    if annotations_of(obj).get(marks.IS_GROUP_WORKLOAD) == "true":
        return Subject(POD_GROUP, namespace, name_of(obj))
    if owners:
        return Subject(sys.intern(owners[0]["kind"]), namespace, owners[0]["name"])
    return Subject("Workload", namespace, name_of(obj))


def _pause(obj: Json, now: float) -> Reason | None:
    if gates := annotations_of(obj).get(marks.GATED_BY):
        return Explained.GATED(gates=gates, annotation=marks.GATED_BY)
    requeue_at = dig(obj, "status", "requeueState", "requeueAt")
    if requeue_at and _seconds(requeue_at) > now:
        return Explained.BACKED_OFF(time=requeue_at)
    return Explained.NOT_REQUEUED() if dig(condition(obj, "Requeued"), "status") == "False" else None


def _asks(spec: Json, status: Json) -> tuple[Ask, ...]:
    charged = {each["name"]: each.get("resources") for each in status.get("resourceRequests") or ()}
    done = {each["name"]: each["count"] for each in status.get("reclaimablePods") or ()}
    asks = []
    for pod_set in spec["podSets"]:
        name = pod_set.get("name", "main")
        left = pod_set | {"count": max(0, pod_set.get("count", 1) - done[name])} if name in done else pod_set
        asks.append(Ask.of(left, charged.get(name)))
    return tuple(asks)


def _reservation(obj: Json, created: float, quota: Json, *, evicted: bool) -> Reservation:
    usage: dict[Pool, Fraction] = defaultdict(Fraction)
    for flavor, resource, amount in usage_of(obj):
        usage[flavor, resource] += parse_quantity(amount)
    queue, priority = obj["status"]["admission"]["clusterQueue"], obj["spec"].get("priority") or 0
    reserved = _seconds(quota["lastTransitionTime"])
    return Reservation(uid_of(obj), queue, priority, dict(usage), created, reserved, evicted)


def _seconds(time: str) -> float:
    return parse_time(time).timestamp()


def _text(value: Json | None) -> str:
    return sys.intern(json.dumps(value)) if value else ""
