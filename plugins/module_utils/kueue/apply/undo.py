"""Applying the plan of an undo, which is the hand-over backwards: remove the labels, and then end the Workloads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ...kinds.controllers.statefulset import STATEFUL_SET
from ...kube.errors import Failure
from ...kube.mirror import Key
from ...kube.objects import Json, labels_of
from ...task.report import FAILED
from ..api import marks
from ..model.members import Member, State
from ..model.snapshot import Snapshot
from ..model.sources import Source
from ..model.work import Work
from ..model.workloads import Workload, read_workload
from ..plan.alteration import stop_if_grave
from ..plan.pairing import without_sources
from ..plan.patches import release_patch
from ..plan.plan import REMOVED, Plan, Verdict
from ..plan.steps import Undo
from ..plan.undo import STOPPED
from .assigned_pods import unname_workload
from .batch import Batch, Labels
from .batches import work_through
from .children import unlabel_children
from .controllers import fresh_pods
from .discard import discard
from .future import apply_future_work
from .labeller import Labeller
from .session import Session
from .verification import Verifier


def apply_undo(session: Session, labeller: Labeller, _: Snapshot, plan: Plan[Undo], __: set[str]) -> None:
    rest = without_sources(plan, apply_future_work(session, labeller, plan.future, REMOVED))
    session.outcomes.verdicts |= {work.subject: verdict for work, verdict in rest.verdicts[len(plan.verdicts) :]}
    gone = [step.source for step in rest.future]
    steps = _with_late_pods(session, rest.steps, gone)
    if steps:
        _take_back(session, labeller, replace(rest, steps=tuple(steps)))
    # The report lists only what was planned.
    for late in steps[len(rest.steps) :]:
        if (verdict := session.outcomes.verdicts.get(late.work.subject)) and verdict.outcome == FAILED:
            session.outcomes.errors.append(f"Pod {late.work.title}: {verdict.reason}")
    keys = {undo.workload.key for undo in steps if undo.workload}
    for source in gone:
        # Kueue keeps the Workload of a StatefulSet that has no pods.
        key = source.work.namespace, source.work.workload_name
        if source.kind is STATEFUL_SET and key not in keys and (workload := _adopt(session, key)):
            discard(session, workload, locked=True)


def _with_late_pods(session: Session, planned: Sequence[Undo], sources: Sequence[Source]) -> list[Undo]:
    """The steps with the pods that these sources made after the plan, while their templates still had the marks."""
    steps = {undo.work.subject: undo for undo in planned}
    known = {member.uid for undo in planned for member in undo.work.members}
    for source in sources:
        for pod in fresh_pods(session, source):
            if pod.uid in known or not pod.born_under_a_controller or pod.state is State.FINISHED:
                continue
            work = Work((pod,))
            if group := steps.get(work.subject):
                steps[work.subject] = replace(group, work=Work((*group.work.members, pod)))
            else:
                workload = session.fresh_workload((work.namespace, work.workload_name))
                steps[work.subject] = Undo(work, workload, source.work.lead.uid, is_rolling=True)
    return list(steps.values())


def _adopt(session: Session, key: Key) -> Workload | None:
    """Make ours the Workload, if any, that Kueue has made because of an import, so that any run can end it."""

    def as_ours(obj: Json) -> Json | None:
        finalizers = obj["metadata"].get("finalizers") or []
        others = [name for name in finalizers if not name.startswith(marks.KUEUE)]
        if others == finalizers and marks.IMPORTED in labels_of(obj):
            return None
        return {"metadata": {"labels": {marks.IMPORTED: "true"}, "finalizers": others}}

    obj = session.client.get(session.workloads, *key)
    obj = obj and session.client.update(session.workloads, obj, as_ours)
    return read_workload(obj) if obj else None


def _take_back(session: Session, labeller: Labeller, plan: Plan[Undo]) -> None:
    outcomes, advance = (
        session.outcomes,
        session.progress.meter(f"taking back {len(plan.steps)} objects", len(plan.steps)),
    )
    removed: list[Undo] = []

    def take_back(batch: Batch, undo: Undo) -> None:
        session.check_stop()
        if batch.lease.has(undo.queue_key) and not batch.lease.is_ours(undo.queue_key):
            raise Failure(batch.lease.why_lost(undo.queue_key))
        try:
            _unmark(session, labeller, batch, undo)
        except Failure as failure:
            outcomes.fail(undo.work, str(failure))
            stop_if_grave(failure)
        else:
            removed.append(undo)
            outcomes.verdicts[undo.work.subject] = Verdict(REMOVED)
        advance()

    def work(batch: Batch) -> None:
        session.look_for_mutators()
        undos = [undo for undo in plan.steps if undo.queue_key in batch.queues]
        labeller.each(partial(take_back, batch), unlabel_children(session, labeller, undos))

    with closing(Verifier(session, [undo.work for undo in plan.steps])) as verifier:
        work_through(session, labeller, Counter(undo.queue_key for undo in plan.steps), work, stop=False)
        rolling = {member.uid for undo in removed if undo.is_rolling for member in undo.work.members}
        faults = verifier.faults([undo.work for undo in removed], managed=False, replaceable=rolling)
    ended = outcomes.deleted | outcomes.finished
    for undo, fault in zip(removed, faults, strict=True):
        key = undo.workload.key if undo.workload and undo.deletes else None
        if fault:
            outcomes.fail(undo.work, f"Its labels were taken off, but {fault}. Look at its events.")
        elif key and key not in ended and session.fresh_workload(key):
            outcomes.fail(undo.work, "Its labels are off, but its Workload had to stay. Run again.")


def _unmark(session: Session, labeller: Labeller, batch: Batch, undo: Undo) -> None:
    def unmarks(member: Member) -> Json | None:
        if member.managed and member.state is State.SUSPENDED:
            raise Failure(STOPPED)
        return undo.patch(member)

    if (workload := undo.workload) and not undo.deletes:
        # A Workload of Kueue's importer stays, without the add_labels that we gave it.
        added = undo.work.lead.added()["labels"].items()
        if labels := {
            key: None for key, value in added if marks.KUEUE not in key and workload.labels.get(key) == value
        }:
            session.client.patch(session.workloads, *workload.key, {"metadata": {"labels": labels}})
    key = workload.key if workload else (undo.work.namespace, undo.work.workload_name)
    if undo.adopts:
        # Before the marks go, since nothing else would tell a later run whose it is.
        workload = _adopt(session, key)
    released = [labeller.write(each, release_patch) if release_patch(each) else each for each in undo.work.members]
    for member in filter(None, released):
        labeller.write(member, unmarks)
    unname_workload(labeller, undo.assigned_pods)
    if undo.adopts and workload is None:
        workload = _adopt(session, key)  # Kueue may have made it meanwhile
    if workload and (undo.deletes or undo.adopts):
        # Work that a killed import has not labelled yet may still be.
        written = all(member.managed or member.born_under_a_controller for member in undo.work.live)
        batch.loose[workload.key] = undo.queue_key, Labels.REMOVED if written else Labels.UNKNOWN
