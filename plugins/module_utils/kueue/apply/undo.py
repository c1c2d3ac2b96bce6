"""Applying the plan of an undo, which is the hand-over backwards: remove the labels, and then end the Workloads."""

from __future__ import annotations

from collections import Counter
from contextlib import closing
from functools import partial

from ...kube.errors import Failure
from ...kube.objects import Json
from ..api import marks
from ..model.members import Member, State
from ..model.snapshot import Snapshot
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
from .future import apply_future_work
from .labeller import Labeller
from .session import Session
from .verification import Verifier


def apply_undo(session: Session, labeller: Labeller, _: Snapshot, plan: Plan[Undo], __: set[str]) -> None:
    rest = without_sources(plan, apply_future_work(session, labeller, plan.future, REMOVED))
    session.outcomes.verdicts |= {work.subject: verdict for work, verdict in rest.verdicts[len(plan.verdicts) :]}
    if rest.steps:
        _take_back(session, labeller, rest)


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
        faults = verifier.faults([undo.work for undo in removed], managed=False)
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
    released = [labeller.write(each, release_patch) if release_patch(each) else each for each in undo.work.members]
    for member in filter(None, released):
        labeller.write(member, unmarks)
    unname_workload(labeller, undo.assigned_pods)
    if workload and undo.deletes:
        # Work that a killed import has not labelled yet may still be.
        written = all(member.managed for member in undo.work.live)
        batch.loose[workload.key] = undo.queue_key, Labels.REMOVED if written else Labels.UNKNOWN
