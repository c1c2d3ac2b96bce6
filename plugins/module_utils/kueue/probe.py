"""Trying a run's writes as server-side dry runs, so that RBAC and webhooks refuse before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ..kube.errors import ApiError, Failure
from ..kube.objects import Json, format_time
from ..kube.resources import JOBS
from ..task.report import without_name
from . import manifests, marks
from .alteration import AlteredError, lost_marks
from .exemption import other_complaints, refusal_explained, refused_by_kueue
from .hold import hold_patch
from .manifests import Task
from .marking import Change, Marker, S
from .members import Member
from .sentinels import workload_sentinel
from .session import Session
from .work import Work
from .workloads import read_workload

T = TypeVar("T")


class GeneralRefusalError(Failure):
    """It holds for all work of that kind in that namespace."""


class OwnRefusalError(Failure):
    """It concerns one object, and is already explained."""


def refusals(
    session: Session, steps: Sequence[S], attempt: Callable[[S], None], try_each: Callable[[S], bool] = lambda _: False
) -> list[tuple[S, str]]:
    """The first step of each namespace and kind stands for the others, unless its refusal may be its own."""

    def refusal(step: S) -> Failure | None:
        session.run.check_stop()
        try:
            attempt(step)
        except (GeneralRefusalError, AlteredError, OwnRefusalError) as error:
            return error
        except ApiError as error:
            if not error.refused:
                raise
            text = f"A dry run was refused. {without_name(str(error), *(each.name for each in step.work.members))}"
            if error.forbidden and " cannot " in error.detail:
                return GeneralRefusalError(text)
            return Failure(f"{text} Allow this write, or leave this work out with a rule.")
        return None

    places: dict[object, list[S]] = {}
    for step in steps:
        places.setdefault((step.work.namespace, step.work.kind), []).append(step)
    found: list[tuple[S, Failure | None]] = []
    further: list[S] = []
    firsts = session.client.each(refusal, [first for first, *_ in places.values()])
    for (first, *others), failure in zip(places.values(), firsts, strict=True):
        found.append((first, failure))
        if isinstance(failure, GeneralRefusalError):
            found += [(step, failure) for step in others]
        elif failure or try_each(first):
            further += others
    found += zip(further, session.client.each(refusal, further), strict=True)
    return [(step, str(failure)) for step, failure in found if failure]


def try_marks(marker: Marker, work: Work, change: Change, *, may_exempt: bool, exempted: bool) -> None:
    """A refusal that the exemption would lift is noted among its needs."""
    for member in work.members:
        try:
            (marker.send_exempted if exempted else marker.send)(member, partial(_or_nothing, change), dry_run=True)
        except ApiError as error:
            if not refused_by_kueue(error, member.kind):
                raise
            if not member.managed and (fields := other_complaints(error)):
                blame = f" A mutating webhook or policy ({', '.join(marker.suspects(member))}) may be the cause."
                raise OwnRefusalError(
                    f"Kueue's webhook also objects to its {', '.join(fields)}, and no exemption makes that safe."
                    f"{blame * bool(marker.suspects(member))} Correct that, or skip it with a rule."
                ) from None
            if not may_exempt:
                raise GeneralRefusalError(refusal_explained(member.kind)) from None
            marker.exemption.needs.setdefault(member.kind.hook, set()).add(member.namespace)
            if marker.could_be_altered(member):
                # A refusal has no reply to compare. The rest of the patch shows what any update does to the object.
                marker.send(member, partial(_without_immutable_labels, change), dry_run=True)


def _or_nothing(change: Change, member: Member) -> Json | None:
    try:
        return change(member)
    except Failure:  # it has changed since the plan, which the real write will find and report
        return None


def _without_immutable_labels(change: Change, member: Member) -> Json | None:
    if not (patch := _or_nothing(change, member)):
        return None
    labels = {key: value for key, value in patch["metadata"]["labels"].items() if key not in marks.IMMUTABLE}
    return {"metadata": patch["metadata"] | {"labels": labels}}


def try_handover(session: Session, task: Task) -> None:
    client, now = session.client, format_time(session.client.now())
    if task.needs_admission:
        workload = manifests.workload(task, session.workloads)
        if reply := _allowed(partial(client.create, session.workloads, workload, dry_run=True)):
            stored = read_workload(reply)
            same = stored.matches(task.work) and stored.queue == task.queue
            if what := lost_marks(workload, reply) or ("" if same else "changes the spec"):
                raise AlteredError(f"{what} of its Workload")
        status = manifests.admission(task, session.workloads, now, {})
        manager = manifests.ADMISSION_MANAGER
        _allowed(partial(client.apply_status, session.workloads, status, field_manager=manager, dry_run=True))
    try_removal(session, task.workload_key, task.queue_key, stop=True)


def try_sentinel(session: Session, task: Task) -> None:
    try:
        session.client.create(session.workloads, workload_sentinel(session, task.work.namespace), dry_run=True)
    except ApiError as error:
        if not error.refused:
            raise
        raise GeneralRefusalError(
            f"A dry run was refused. {error} The run needs such a Workload to learn what Kueue has seen; allow it."
        ) from None


def try_removal(session: Session, workload: tuple[str, str], queue_key: tuple[str, str], *, stop: bool) -> None:
    _allowed(partial(session.client.delete, session.workloads, *workload, uid="none", dry_run=True))
    queue = session.kueue.queues.items.get(queue_key)
    if queue and session.options.hold_queues:
        patch = hold_patch(queue, session.id, format_time(session.client.now()), stop=stop)
        # Without the tests, which another run's heartbeat would fail.
        unconditional = [step for step in patch if step["op"] != "test"]
        reply = _allowed(partial(session.client.patch, session.queues, *queue_key, unconditional, dry_run=True))
        if reply and (lost := {marks.HOLD, marks.HEARTBEAT} - set(reply["metadata"].get("annotations") or ())):
            raise AlteredError(f"strips the annotation {min(lost)} from {queue}")


def new_job(session: Session, namespace: str) -> Json | None:
    """What the running Kueue makes of a new Job, which its ConfigMap may no longer say. None if we may not ask."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "probe"}]}
    metadata = {"namespace": namespace, "generateName": "batchops-probe-"}
    job = {"apiVersion": JOBS.api_version, "kind": JOBS.kind, "metadata": metadata, "spec": {"template": {"spec": pod}}}
    try:
        return session.client.create(JOBS, job, dry_run=True)
    except ApiError as error:
        if not error.refused:
            raise
        return None


def _allowed(write: Callable[[], T]) -> T | None:
    """The server authorises before it looks, so "not found" and "exists" both mean that the write is allowed."""
    try:
        return write()
    except ApiError as error:
        if not (error.not_found or error.conflict):
            raise
        return None
