"""Proof that Kueue has seen our writes.

Kueue reads each kind through one ordered watch. So once it has answered a new object, it has seen all earlier writes
to that kind. Each sentinel names a LocalQueue that does not exist, so nothing ever runs or is admitted for it.
"""

from __future__ import annotations

import secrets
from contextlib import suppress
from functools import partial

from ..kube.errors import ApiError, Failure
from ..kube.objects import Json, dig, labels_of, name_of, uid_of
from ..kube.resources import Resource
from . import marks
from .kinds.base import Kind
from .kinds.registry import JOB, POD
from .session import Session
from .work import workload_name

NO_KUEUE = "Check that the Kueue manager is running; if it is stopped on purpose, set hold_queues to false."

_NO_QUEUE = "batchops-no-such-queue"
# It meets the restricted Pod Security Standard.
_POD_SPEC: Json = {
    "restartPolicy": "Never",
    "automountServiceAccountToken": False,
    "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    "containers": [
        {
            "name": "sentinel",
            "image": "registry.k8s.io/pause:3.10",
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
    ],
}
_SPECS = {
    POD: _POD_SPEC | {"schedulingGates": [{"name": marks.SENTINEL}]},
    JOB: {"suspend": True, "template": {"spec": _POD_SPEC}},
}


def workload_sentinel(session: Session, namespace: str) -> Json:
    spec = {"queueName": _NO_QUEUE, "podSets": [{"name": "main", "count": 1, "template": {"spec": _POD_SPEC}}]}
    return _sentinel(session, session.workloads, namespace, {}, spec)


def await_workloads_seen(session: Session, namespace: str, *, to_the_end: bool = False) -> None:
    """Afterwards our own mirror of that namespace has caught up too."""
    mirror = session.kueue.workloads
    made: list[Json] = []

    def unanswered() -> str:
        key = namespace, name_of(made[-1]) if made else ""
        # Another run may take it for a killed run's, and delete it.
        if not made or (key in mirror.items and mirror.items[key] is None):
            made.append(_create(session, session.workloads, workload_sentinel(session, namespace)))
        seen = mirror.items.get(key)
        return "" if seen and seen.judged else "Kueue to see the changes to Workloads"

    mirror.follow({namespace})
    try:
        session.wait(unanswered, NO_KUEUE, to_the_end=to_the_end)
    finally:
        if made:
            session.client.delete(session.workloads, namespace, name_of(made[-1]), uid=uid_of(made[-1]))


def has_seen_owners(session: Session, kind: Kind, namespace: str) -> bool:
    """Whether Kueue proved it. It cannot where it is not watching, or where we may not create such an object."""
    if kind not in _SPECS or session.run.stop.is_set():
        return False
    sentinel = _sentinel(session, kind.resource, namespace, {marks.QUEUE: _NO_QUEUE}, _SPECS[kind])
    try:
        session.kueue.workloads.follow({namespace})
        return _would_be_queued(session, kind, sentinel) and _is_answered(session, kind, sentinel)
    except Failure:
        return False


def _would_be_queued(session: Session, kind: Kind, sentinel: Json) -> bool:
    """Kueue's webhook marks a pod as managed, and suspends a Job, only if its controller is to look after it."""
    trial = sentinel | {"spec": sentinel["spec"] | {"suspend": False}} if kind is JOB else sentinel
    reply = session.client.create(kind.resource, trial, dry_run=True)
    return bool(dig(reply, "spec", "suspend")) if kind is JOB else kind.is_managed(labels_of(reply))


def _is_answered(session: Session, kind: Kind, sentinel: Json) -> bool:
    namespace = sentinel["metadata"]["namespace"]
    made = _create(session, kind.resource, sentinel)
    key = namespace, workload_name(kind, name_of(made), uid_of(made))
    answer = partial(session.kueue.workloads.items.get, key)
    try:
        session.wait(lambda: "" if answer() else f"Kueue to see the changes to {kind.resource.plural}", NO_KUEUE)
    finally:
        session.client.delete(kind.resource, namespace, name_of(made), uid=uid_of(made))
    if workload := answer():
        with suppress(Failure):  # the garbage collector would get to it
            session.client.delete(session.workloads, *key, uid=workload.uid)
    return True


def _sentinel(session: Session, resource: Resource, namespace: str, labels: dict[str, str], spec: Json) -> Json:
    name = f"batchops-sentinel-{secrets.token_hex(6)}"
    metadata = {"namespace": namespace, "name": name, "labels": {**labels, marks.SENTINEL: session.id}}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}


def _create(session: Session, resource: Resource, sentinel: Json) -> Json:
    try:
        return session.client.create(resource, sentinel, metadata_only=True)
    except ApiError as error:
        # The name is ours alone, so a conflict is the echo of an attempt whose reply was lost.
        found = error.conflict and session.client.get(resource, sentinel["metadata"]["namespace"], name_of(sentinel))
        if not found:
            raise
        return found
