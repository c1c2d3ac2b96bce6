"""Proof that Kueue has seen our writes.

Kueue reads each kind through one ordered watch. So once it has answered a new object, it has seen all earlier writes
to that kind. Each sentinel names a LocalQueue that does not exist, so nothing ever runs or is admitted for it.
"""

from __future__ import annotations

import secrets
import string
from contextlib import suppress
from functools import partial

from ....kinds.abilities import Copyable, Queueable, Sentinel
from ....kube.errors import ConflictError, Failure, RefusedError
from ....kube.objects import Json, annotations_of, labels_of, name_of, uid_of
from ....kube.resources import Resource
from ...api import marks
from ...api.names import workload_name
from ...model.workloads import Workload
from ..session import Session

NO_KUEUE = "Check that the Kueue manager is running; if it is stopped on purpose, set hold_queues to false."

_NO_QUEUE = "batchops-no-such-queue"
_NAME_CHARACTERS, _SHORTEST_NAME = string.ascii_lowercase + string.digits, 5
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


def workload_sentinel(session: Session, namespace: str) -> Json:
    spec = {"queueName": _NO_QUEUE, "podSets": [{"name": "main", "count": 1, "template": {"spec": _POD_SPEC}}]}
    return _sentinel(session, session.workloads, namespace, {}, spec)


def await_workloads_seen(session: Session, namespace: str, *, uninterruptible: bool = False) -> None:
    """Wait until Kueue has seen all earlier writes to Workloads. Our mirror of the namespace has then caught up too."""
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
        session.wait(unanswered, NO_KUEUE, uninterruptible=uninterruptible)
    finally:
        if made:
            session.client.delete(session.workloads, namespace, name_of(made[-1]), uid=uid_of(made[-1]))


def has_seen_owners(session: Session, kind: Queueable, namespace: str, name: str) -> bool | None:
    """Whether Kueue proves, by answering a sentinel, that it has seen all earlier writes to this kind.

    None if it cannot be asked: it is not watching, or we may not create such an object.
    `name` is that of a job to copy, for a kind whose sentinel is a copy.
    """
    try:
        session.check_stop()
        if (sentinel := owner_sentinel(session, kind, namespace, name)) is None:
            return None
        workload_for(session, kind, sentinel)
    except RefusedError:
        return None
    except Failure:
        return False
    return True


def owner_sentinel(session: Session, kind: Queueable, namespace: str, name: str) -> Json | None:
    """The manifest of a sentinel of this kind, or None if there is none that Kueue would answer."""
    if isinstance(kind, Sentinel):
        sentinel = _sentinel(session, kind.resource, namespace, {marks.QUEUE: _NO_QUEUE}, kind.idle_spec(_POD_SPEC))
        try_out = partial(session.client.create, kind.resource, dry_run=True)
        return sentinel if kind.would_be_queued(sentinel, try_out) else None
    if isinstance(kind, Copyable) and (original := session.client.get(kind.resource, namespace, name)):
        return copy_of(session, kind, namespace, original)
    return None


def copy_of(session: Session, kind: Copyable, namespace: str, original: Json) -> Json | None:
    """A sentinel that is like the job. None unless a dry run shows that Kueue would take it, and its operator not."""
    copy = _sentinel(session, kind.resource, namespace, {marks.QUEUE: _NO_QUEUE}, kind.idle_copy(original))
    annotations = annotations_of(original).items()
    copy["metadata"]["annotations"] = {key: value for key, value in annotations if key in kind.sizing_annotations}
    # An operator refuses a job if the names that it derives from the job's are too long.
    length = max(len(name_of(original)), _SHORTEST_NAME)
    if length < len(name_of(copy)):
        copy["metadata"]["name"] = "s" + "".join(secrets.choice(_NAME_CHARACTERS) for _place in range(length - 1))
    unsuspended = copy | {"spec": kind.idle_copy(original, suspended=False)}
    reply = session.client.create(kind.resource, unsuspended, dry_run=True)
    return copy if kind.is_suspended(reply) and kind.is_ignored(reply) else None


def workload_for(session: Session, kind: Queueable, sentinel: Json) -> tuple[Json, Workload]:
    """Create a sentinel, and return it as stored with the Workload that Kueue made for it. Both are deleted again."""
    namespace = sentinel["metadata"]["namespace"]
    session.kueue.workloads.follow({namespace})
    made = _create(session, kind.resource, sentinel)
    key = namespace, workload_name(kind, name_of(made), uid_of(made))
    answers: list[Workload] = []

    def unanswered() -> str:
        answers.extend(filter(None, [session.kueue.workloads.items.get(key)]))
        return "" if answers else f"Kueue to see the changes to {kind.resource.plural}"

    try:
        session.wait(unanswered, NO_KUEUE)
    finally:
        session.client.delete(kind.resource, namespace, name_of(made), uid=uid_of(made))
    with suppress(Failure):  # the garbage collector would get to it
        session.client.delete(session.workloads, *key, uid=answers[0].uid)
    return made, answers[0]


def _sentinel(session: Session, resource: Resource, namespace: str, labels: dict[str, str], spec: Json) -> Json:
    name = f"batchops-sentinel-{secrets.token_hex(6)}"
    metadata = {"namespace": namespace, "name": name, "labels": {**labels, marks.SENTINEL: session.id}}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata, "spec": spec}


def _create(session: Session, resource: Resource, sentinel: Json) -> Json:
    try:
        return session.client.create(resource, sentinel)
    except ConflictError:
        # A conflict may be the echo of an attempt whose reply was lost. A short name may also be someone else's.
        found = session.client.get(resource, sentinel["metadata"]["namespace"], name_of(sentinel))
        if not (found and labels_of(found).get(marks.SENTINEL) == session.id):
            raise
        return found
