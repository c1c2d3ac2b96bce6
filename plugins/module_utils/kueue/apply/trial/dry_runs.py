"""Each of a run's writes as a server-side dry run."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ....kube.client import Client
from ....kube.errors import ApiError, ConflictError, Failure, NotFoundError, RefusedError
from ....kube.objects import Json, dig, format_time, labels_of
from ...api import marks
from ...model.members import Member
from ...model.snapshot import Snapshot
from ...model.workloads import read_workload
from ...plan.steps import Import, Undo
from ...plan.writes import manifests
from ...plan.writes.alteration import lost_marks
from ...plan.writes.patches import metadata_patch
from ...plan.writes.webhook import refusal_explained
from ...read.settings import new_job
from ...reasons.selection import MoveObstacle, UndoObstacle
from ...reasons.writing import WriteRefusal
from ..directions.assigned_pods import try_naming
from ..protocol.exemption import other_complaints, refusing_hook
from ..protocol.labeller import Change, Labeller
from ..protocol.lease import hold_patch
from ..protocol.sentinels import owner_sentinel, workload_sentinel
from ..session import Session

T = TypeVar("T")


class GeneralRefusalError(Failure):
    """A refusal that holds for all work of one kind in one namespace."""


class OwnRefusalError(Failure):
    """A refusal that concerns one object, and whose message already explains it."""


class UnmanageableError(Failure):
    """The job is one that Kueue cannot manage, which is no mistake of the run's."""


def try_marks(labeller: Labeller, step: Import | Undo, *, may_exempt: bool, exempted: bool) -> None:
    """Try the step's patches to its pods or jobs. A refusal that the exemption would lift is added to its needs."""
    if isinstance(step, Import) and not step.work.kind.is_pod:
        try_naming(labeller, step)
    changes = [(member, step.patch) for member in step.work.members]
    for member, change in (*changes, *((child, step.child_patch) for child in step.children)):
        if exempted:
            labeller.send_exempted(member, partial(_patch_or_none, change), dry_run=True)
            continue
        if isinstance(step, Undo) or not member.operated:
            _try_labels(labeller, member, partial(_patch_or_none, change), may_exempt=may_exempt)
            continue
        # Apart, since the server tells of one refusal only.
        _try_labels(labeller, member, partial(_patch_part, "metadata", change), may_exempt=may_exempt)
        if _patch_part("spec", change, member):
            _try_preparation(labeller, member, partial(_patch_part, "spec", change), may_exempt=may_exempt)


def _try_labels(labeller: Labeller, member: Member, change: Change, *, may_exempt: bool) -> None:
    try:
        labeller.send(member, change, dry_run=True)
    except ApiError as error:
        if refusing_hook(error, member.kind) != member.kind.hook:
            raise
        fields = [] if member.managed else other_complaints(error)
        if member.operated and not member.managed and (fields or marks.QUEUE not in error.detail):
            raise UnmanageableError(WriteRefusal.KUEUE_FORBIDS(detail=_reason(error))) from None
        if fields:
            suspects = ", ".join(labeller.suspects(member))
            blame = f" A mutating webhook or policy ({suspects}) may be the cause." if suspects else ""
            raise OwnRefusalError(WriteRefusal.OTHER_FIELDS_REFUSED(fields=", ".join(fields), blame=blame)) from None
        if not may_exempt:
            raise GeneralRefusalError(refusal_explained(member.kind)) from None
        labeller.exemption.needs.setdefault(member.kind.hook, set()).add(member.namespace)
        if labeller.could_be_altered(member):
            # A refusal has no reply to compare. The rest of the patch shows what any update does to the object.
            labeller.send(member, partial(_without_immutable_labels, change), dry_run=True)


def _try_preparation(labeller: Labeller, member: Member, change: Change, *, may_exempt: bool) -> None:
    fields = [f"spec.{key}" for key in dig(change(member), "spec")]
    entries = ", ".join(fields)
    try:
        after = labeller.send(member, change, dry_run=True)
    except ApiError as error:
        if (hook := refusing_hook(error, member.kind)) in ("", member.kind.hook):
            raise
        complaints = other_complaints(error)
        if not complaints or not all(each.startswith(tuple(fields)) for each in complaints):
            raise UnmanageableError(WriteRefusal.OPERATOR_REFUSES(entries=entries, detail=_reason(error))) from None
        if not may_exempt:
            raise UnmanageableError(WriteRefusal.OPERATOR_WEBHOOK_REFUSES(entries=entries, hook=hook)) from None
        labeller.exemption.needs.setdefault(hook, set()).add(member.namespace)
    else:
        if after and change(after):
            raise UnmanageableError(WriteRefusal.ENTRY_DROPPED(entries=entries))


def _reason(error: ApiError) -> str:
    return error.detail.partition("denied the request: ")[2] or error.detail


def _patch_part(part: str, change: Change, member: Member) -> Json | None:
    """The `metadata` or `spec` part of the member's patch as a patch of its own; None if it has no such part."""
    patch = _patch_or_none(change, member) or {}
    return metadata_patch() | {part: patch[part]} if part in patch else None


def _patch_or_none(change: Change, member: Member) -> Json | None:
    """The member's patch, or None if making it fails."""
    try:
        return change(member)
    except Failure:  # it has changed since the plan, which the real write will find and report
        return None


def _without_immutable_labels(change: Change, member: Member) -> Json | None:
    if not (patch := _patch_or_none(change, member)):
        return None
    # Kueue refuses a pod that has a group's total without its name, or its name without the total.
    left_out = {"labels": marks.IMMUTABLE, "annotations": (marks.GROUP_TOTAL,)}
    kept = {
        part: {key: value for key, value in patch["metadata"][part].items() if key not in keys}
        for part, keys in left_out.items()
    }
    return {"metadata": kept}


def try_handover(session: Session, step: Import) -> None:
    client, now = session.client, format_time(session.client.now())
    if step.needs_admission:
        workload = manifests.workload(step, session.workloads)
        if reply := _allowed(partial(client.create, session.workloads, workload, dry_run=True)):
            stored = read_workload(reply)
            same = stored.matches(step.work) and stored.queue == step.queue
            if what := lost_marks(workload, reply) or ("" if same else "changes the spec"):
                raise session.altered(f"{what} of its Workload", session.workloads, step.work.namespace, "CREATE")
        status = manifests.admission(step, session.workloads, now, {})
        manager = manifests.ADMISSION_MANAGER
        _allowed(partial(client.apply_status, session.workloads, status, field_manager=manager, dry_run=True))
    try_removal(session, step.workload_key, step.queue_key, stop=True)


def try_move(session: Session, snapshot: Snapshot, step: Import) -> None:
    work = step.work
    try_removal(session, step.workload_key, step.queue_key, stop=True)
    if not work.kind.is_pod:
        try_jobs_left_alone(session.client, snapshot, work.namespace)
    if owner_sentinel(session, work.kind, work.namespace, work.lead.name) is None:
        raise GeneralRefusalError(MoveObstacle.NOT_WATCHED())


def try_jobs_left_alone(client: Client, snapshot: Snapshot, namespace: str) -> None:
    """Raise if Kueue would suspend a Job that has no queue label in this namespace, or if that cannot be told."""
    job, unknown = new_job(client, namespace), snapshot.settings.unknown
    # A LocalQueue named "default" gets it a queue label, and so a suspension of its own.
    if job and marks.QUEUE not in labels_of(job):
        if dig(job, "spec", "suspend"):
            raise GeneralRefusalError(UndoObstacle.WOULD_BE_SUSPENDED())
    elif unknown and any(queue.was_reconciled for queue in snapshot.queues.values()):
        raise GeneralRefusalError(UndoObstacle.MAY_BE_SUSPENDED(unknown=unknown))


def try_sentinel(session: Session, step: Import) -> None:
    try:
        session.client.create(session.workloads, workload_sentinel(session, step.work.namespace), dry_run=True)
    except RefusedError as error:
        raise GeneralRefusalError(WriteRefusal.SENTINEL_REFUSED(cause=error.reason)) from None


def try_removal(session: Session, workload: tuple[str, str], queue_key: tuple[str, str], *, stop: bool) -> None:
    """Try deleting a Workload, and taking the hold on its queue."""
    _allowed(partial(session.client.delete, session.workloads, *workload, uid="none", dry_run=True))
    queue = session.kueue.queues.items.get(queue_key)
    if queue and session.options.hold_queues:
        patch = hold_patch(queue, session.id, format_time(session.client.now()), stop=stop)
        # Without the tests, which another run's heartbeat would fail.
        unconditional = [step for step in patch if step["op"] != "test"]
        reply = _allowed(partial(session.client.patch, session.queues, *queue_key, unconditional, dry_run=True))
        if reply and (lost := {marks.HOLD, marks.HEARTBEAT} - set(reply["metadata"].get("annotations") or ())):
            raise session.altered(f"strips the annotation {min(lost)} from {queue}", session.queues, queue_key[0])


def _allowed(write: Callable[[], T]) -> T | None:
    """Return the write's reply, or None after "not found" or "exists".

    The server authorises before it looks, so both mean that the write is allowed.
    """
    try:
        return write()
    except (NotFoundError, ConflictError):
        return None
