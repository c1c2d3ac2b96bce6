"""Moving running work to another queue, with both on hold.

The owner is detached from Kueue, its Workload is admitted anew in the other queue, and the owner is attached again. A
record on the Workload has its admission in either queue, so a later run can attach the owner wherever the move stopped.
Its pod sets are mended while it is not admitted. For that alone, it is moved into the queue that it is in.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial

from ...kube.client import CONFLICT_RETRIES
from ...kube.errors import ApiError, Failure
from ...kube.mirror import Key
from ...kube.objects import Json, annotations_of, dig, format_time, uid_of
from ..api import marks
from ..api.settings import hooks_of
from ..model.members import Member, State, kind_of
from ..model.requests import request_differences
from ..model.snapshot import Snapshot
from ..model.work import Work
from ..model.workloads import Maker, Workload, read_workload
from ..plan import manifests
from ..plan.alteration import stop_if_grave
from ..plan.manifests import ADMISSION_MANAGER, readmission
from ..plan.patches import attach_patch, detach_patch, fence_patch
from ..plan.plan import IMPORTED, Verdict
from ..plan.steps import Import
from .batch import Batch
from .batches import BATCH_OBJECTS, await_holds, require_holds, work_on
from .exemption import Exemption
from .guard import Guard
from .labeller import Labeller
from .sentinels import await_workloads_seen, has_seen_owners
from .session import Session
from .verification import Verifier

_NOT_PROVED = "Kueue did not prove that it had let go of it, so it stays in its queue. Check that Kueue is running."
# To take the admission away, change the spec, admit it, and read it.
_WRITES = 4


class _GoneError(Failure):
    """The Workload has gone with its owner."""


def apply_moves(session: Session, labeller: Labeller, snapshot: Snapshot, steps: Sequence[Import]) -> None:
    between: dict[tuple[Key, Key], list[Import]] = defaultdict(list)
    for step in steps:
        between[(step.work.namespace, step.leaves.queue if step.leaves else ""), step.queue_key].append(step)
    session.kueue.workloads.follow({step.work.namespace for step in steps})
    with closing(Verifier(session, [step.work for step in steps])) as verifier:
        for queues, moves in sorted(between.items(), key=lambda entry: entry[0]):
            for start in range(0, len(moves), BATCH_OBJECTS):
                work = partial(_move, session, labeller, snapshot, moves[start : start + BATCH_OBJECTS])
                work_on(session, labeller, _existing(session, queues), work, stop=True)
        moved = [step for step in steps if session.outcomes.verdicts.get(step.work.subject) == Verdict(IMPORTED)]
        verifier.await_kueue({step.queue_key for step in moved})
        for step, fault in zip(moved, verifier.faults([step.work for step in moved], managed=True), strict=True):
            if fault := fault or verifier.trouble(step.work, step.workload_key, step.leaves.uid if step.leaves else ""):
                session.outcomes.fail(
                    step.work, f"Its Workload was admitted anew, but now {fault}. Look at its events."
                )
        verifier.tell_of_bystanders(
            {step.leaves.uid for step in steps if step.leaves}, {s.cluster_queue for s in steps}
        )


def finish_moves(session: Session, snapshot: Snapshot, workloads: Sequence[Workload]) -> None:
    """Those of a killed run. Each ends in the queue that its Workload names now."""
    labeller = Labeller(session, Exemption(session))
    registered = {hook["name"] for hook in hooks_of(snapshot.webhooks) if session.options.webhook_exemption}

    def finish(workloads: list[Workload], batch: Batch) -> None:
        await_holds(session, batch)
        session.look_for_mutators()
        for workload in workloads:
            _fence(session, labeller, workload)
        failures = {each.key: reason for each in workloads if (reason := _finish_mend(session, batch, each))}
        uids = {each.key: each.uid for each in workloads if each.key not in failures}
        failures |= _attach(session, labeller, batch, uids, lambda _: "")
        session.outcomes.errors += (f"Workload {'/'.join(key)}: {reason}" for key, reason in failures.items())
        session.outcomes.other_changes += len(workloads) - len(failures)

    by_queue = defaultdict(list)
    for workload in workloads:
        by_queue[workload.namespace, workload.queue].append(workload)
        for hook in registered & {kind.hook for kind in map(kind_of, workload.owners) if kind}:
            labeller.exemption.needs.setdefault(hook, set()).add(workload.namespace)
    try:
        for queue, found in sorted(by_queue.items()):
            work_on(session, labeller, _existing(session, [queue]), partial(finish, found), stop=True)
    finally:
        labeller.exemption.remove(())


def _finish_mend(session: Session, batch: Batch, workload: Workload) -> str:
    """Returns why its owner must stay detached: Kueue may have been upgraded since the run that was killed."""
    uids = {workload.key: workload.uid}
    try:
        obj, owners = _fresh(session, workload.key, uids), _owners(session, workload)
        if not _mended_pod_sets(obj) or not owners or any(owner.managed for owner in owners):
            return ""
        # It was detached for certain if its admission has gone since.
        owner, is_admitted = owners[0], read_workload(obj).admitted
        if is_admitted and not has_seen_owners(session, owner.kind, owner.namespace, owner.name):
            return f"{_NOT_PROVED} It runs on outside Kueue until a run has mended its Workload."
        _admit(session, batch, workload.key, uids, obj["spec"]["queueName"], mend=True)
    except _GoneError:
        return ""
    except Failure as failure:
        with suppress(Failure):  # the release sees to a Workload that stays pending
            _admit(session, batch, workload.key, uids, workload.queue)
        return str(failure)
    return ""


def _move(session: Session, labeller: Labeller, snapshot: Snapshot, steps: Sequence[Import], batch: Batch) -> None:
    by_key, outcomes = {step.workload_key: step for step in steps}, session.outcomes
    begun: dict[Key, str] = {}
    failures: dict[Key, str] = {}

    def attempt(write: Callable[[Import], None], step: Import) -> None:
        session.check_stop()
        try:
            require_holds(batch)
            if step.workload_key not in failures:
                if objection := guard.objection(step):
                    raise Failure(objection)
                write(step)
        except Failure as failure:
            failures[step.workload_key] = str(failure)
            stop_if_grave(failure)

    def detach(step: Import) -> None:
        begun[step.workload_key] = step.leaves.uid if step.leaves else ""
        session.client.update(
            session.workloads, _fresh(session, step.workload_key, begun), partial(_record_patch, session, step)
        )
        for member in step.work.members:
            labeller.write(member, detach_patch)

    def readmit(step: Import) -> None:
        if not proved[step.work.kind]:
            raise Failure(_NOT_PROVED)
        _admit(session, batch, step.workload_key, begun, step.queue, mend=True)

    def objection(key: Key) -> str:
        return failures.get(key) or guard.objection(by_key[key])

    await_holds(session, batch)
    with closing(Guard(session, snapshot, steps)) as guard:
        guard.refresh()
        session.look_for_mutators()
        try:
            labeller.each(partial(attempt, detach), steps)
            leads = {step.work.kind: step.work.lead for step in steps}
            proved = {kind: has_seen_owners(session, kind, each.namespace, each.name) for kind, each in leads.items()}
            # One at a time, since each could preempt while it is pending if someone lifted the hold.
            for step in steps:
                attempt(readmit, step)
            guard.refresh()
        finally:
            failures |= _attach(session, labeller, batch, begun, objection)
            for key, reason in failures.items():
                outcomes.fail(by_key[key].work, reason)
        moved = [step for key, step in by_key.items() if key not in failures]
        outcomes.verdicts |= {step.work.subject: Verdict(IMPORTED) for step in moved}
        batch.unsafe = _late_objection(guard, moved)


def _late_objection(guard: Guard, moved: Sequence[Import]) -> str:
    """To work that has its labels again. It would strike at the release."""
    try:
        guard.reread()
        return next(filter(None, map(guard.objection, moved)), "")
    except Failure as failure:
        return str(failure)


def _attach(
    session: Session, labeller: Labeller, batch: Batch, uids: dict[Key, str], objection: Callable[[Key], str]
) -> dict[Key, str]:
    """Ends the moves, in the old queue where there is an objection to the new. Returns why some failed."""
    failures: dict[Key, str] = {}

    def admit(key: Key) -> None:
        obj = _fresh(session, key, uids)
        if record := _record(obj):
            reason = objection(key)
            if reason:
                failures[key] = reason
                _fence(session, labeller, read_workload(obj))
            if not any(owner.managed for owner in _owners(session, read_workload(obj))):
                _admit(
                    session,
                    batch,
                    key,
                    uids,
                    record["from"] if reason else _fresh(session, key, uids)["spec"]["queueName"],
                )
            ready.append(key)

    def attempt(step: Callable[[Key], None], key: Key) -> None:
        try:
            step(key)
        except _GoneError:
            return
        except Failure as failure:
            failures[key] = str(failure)

    ready: list[Key] = []
    for key in uids:
        attempt(admit, key)
    if ready:
        await_workloads_seen(session, ready[0][0], to_the_end=True)
    session.client.each(partial(attempt, partial(_label, session, labeller, uids)), ready)
    return failures


def _fence(session: Session, labeller: Labeller, workload: Workload) -> None:
    """Each write of a move names the version of its object, so after this none that is still under way can land."""
    session.client.patch(session.workloads, *workload.key, {"metadata": {"annotations": {marks.FENCE: session.id}}})
    for owner in _owners(session, workload):
        if fenced := labeller.write(owner, partial(fence_patch, run_id=session.id)):
            labeller.write(fenced, partial(fence_patch, run_id=None))


def _label(session: Session, labeller: Labeller, uids: dict[Key, str], key: Key) -> None:
    def patch(member: Member) -> Json | None:
        workload = read_workload(_fresh(session, key, uids))
        if (wanted := attach_patch(member, workload.queue)) and member.state is State.RUNNING:
            # The pod sets of other kinds can be told only with what the plan had read.
            comparable = member.kind.imported_by_default and not member.group
            if fault := workload.trouble or "different from it" * (
                comparable and not workload.matches(Work((member,)))
            ):
                raise Failure(f"Its Workload is {fault}, so it runs on outside Kueue. See why, and run again.")
        return wanted

    for owner in _owners(session, read_workload(_fresh(session, key, uids))):
        labeller.write(owner, patch)
    cleared = {marks.MOVING: None}
    session.client.patch(session.workloads, *key, {"metadata": {"labels": cleared, "annotations": cleared}})


def _admit(session: Session, batch: Batch, key: Key, uids: dict[Key, str], queue: str, *, mend: bool = False) -> None:
    """Admit a Workload whose owner is detached. Each write names the version that it was decided on.

    With `mend`, which takes proof that Kueue has seen the owner detached, its pod sets are corrected on the way.
    """
    for _ in range(CONFLICT_RETRIES + _WRITES):
        obj = _fresh(session, key, uids)
        workload, admission = read_workload(obj), dig(_record(obj), "admissions", queue)
        changes: Json = {} if workload.queue == queue else {"queueName": queue}
        if mend and (pod_sets := _mended_pod_sets(obj)):
            changes["podSets"] = pod_sets
        if workload.finished or not admission or (workload.admitted and not workload.evicted and not changes):
            return
        # A pending Workload must be admitted whatever else is wrong, but an admitted one need not become pending.
        if workload.cluster_queue:
            require_holds(batch)
        batch.unproved = True
        try:
            if changes and not workload.cluster_queue:
                patch = {"metadata": {"resourceVersion": workload.version}, "spec": changes}
                session.client.patch(session.workloads, *key, patch, urgent=True)
            else:
                status = readmission(
                    obj, None if workload.cluster_queue else admission, format_time(session.client.now())
                )
                session.client.apply_status(session.workloads, status, field_manager=ADMISSION_MANAGER, urgent=True)
        except ApiError as error:
            if not error.conflict:
                raise
    raise Failure("Its Workload keeps changing. Run again.")


def _record_patch(session: Session, step: Import, obj: Json) -> Json | None:
    workload = read_workload(obj)
    if workload.moving:
        return None
    if workload.trouble or not step.leaves or workload.queue != step.leaves.queue:
        raise Failure("Its Workload was changed during the run. Run again.")
    admissions = {workload.queue: obj["status"]["admission"]}
    if step.vacates:
        admissions[step.queue] = manifests.admission(step, session.workloads, "", {})["status"]["admission"]
    content: Json = {"from": workload.queue, "admissions": admissions}
    # Kueue's own Workloads are its to keep right.
    if workload.maker is not Maker.KUEUE and (differences := request_differences(step.work, workload)):
        content["requests"] = {each.pod_set: each.correction for each in differences}
    record = marks.encode(content)
    return {"metadata": {"labels": {marks.MOVING: "true"}, "annotations": {marks.MOVING: record}}}


def _record(obj: Json) -> Json | None:
    shape = {"from": str, "admissions": dict, "requests": dict}
    return marks.decode(annotations_of(obj), marks.MOVING, shape, {"requests": {}})


def _mended_pod_sets(obj: Json) -> list[Json] | None:
    return manifests.mended_pod_sets(obj, dig(_record(obj), "requests") or {})


def _fresh(session: Session, key: Key, uids: dict[Key, str]) -> Json:
    obj = session.client.get(session.workloads, *key)
    if obj is None or uid_of(obj) != uids[key]:
        raise _GoneError("Its Workload was deleted during the run.")
    return obj


def _owners(session: Session, workload: Workload) -> list[Member]:
    """Finished ones too, since only Kueue takes its finalizer off them."""
    kinds = ((kind, ref) for ref in workload.owners if (kind := kind_of(ref)))
    return list(
        filter(None, (session.fresh_member(kind, workload.namespace, ref.name, ref.uid) for kind, ref in kinds))
    )


def _existing(session: Session, queues: Iterable[Key]) -> list[Key]:
    return [key for key in dict.fromkeys(queues) if session.kueue.queues.items.get(key)]
