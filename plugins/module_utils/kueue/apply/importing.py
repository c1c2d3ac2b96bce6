"""Applying the plan of an import: the hand-over, the final check, then moves and future work."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from ...kube.errors import Failure, may_have_landed
from ...task.module import Interrupted
from ...task.report import SKIPPED
from ..model.snapshot import Snapshot
from ..plan.outcomes import Outcomes
from ..plan.pairing import AFTER_ITS_PODS
from ..plan.plan import IMPORTED, Plan, Verdict
from ..plan.steps import Import
from .future import apply_future_work
from .handover import Handover
from .labeller import Labeller
from .moving import apply_moves
from .session import Session, TimedOutError
from .verification import Verifier

_IN_THE_WAY = "An earlier run has left it a Workload that could not be deleted yet. Run again."


def apply_import(
    session: Session, labeller: Labeller, snapshot: Snapshot, plan: Plan[Import], encumbered: set[str]
) -> None:
    """`encumbered` has the UIDs of the owners whose old Workloads the recovery could not delete."""
    if imports := [step for step in plan.steps if not step.leaves]:
        _hand_over(session, labeller, snapshot, imports, encumbered)
    if moves := [step for step in plan.steps if step.leaves]:
        apply_moves(session, labeller, snapshot, moves)
    verdicts = session.outcomes.verdicts
    left_out = {step.work.subject for step in plan.steps if verdicts.get(step.work.subject) != Verdict(IMPORTED)}
    ready = [step for step in plan.future if not any(work.subject in left_out for work in step.running)]
    verdicts |= {step.work.subject: Verdict(SKIPPED, AFTER_ITS_PODS) for step in plan.future if step not in ready}
    apply_future_work(session, labeller, ready, IMPORTED)


def _hand_over(
    session: Session, labeller: Labeller, snapshot: Snapshot, planned: Sequence[Import], encumbered: set[str]
) -> None:
    steps = []
    for step in planned:
        if any(member.uid in encumbered for member in step.work.members):
            session.outcomes.fail(step.work, _IN_THE_WAY)
        else:
            steps.append(step)
    session.kueue.workloads.follow({step.work.namespace for step in steps})
    handover, patient = Handover(session, labeller, steps, snapshot), True
    with closing(Verifier(session, [step.work for step in steps])) as verifier:
        try:
            handover.run()
        except Interrupted:
            raise
        except Failure as failure:
            session.outcomes.errors.append(str(failure))
            # A run does not keep its user waiting once more for what has just failed it.
            patient = not (isinstance(failure, TimedOutError) or may_have_landed(failure))
        _verify(session.outcomes, verifier, handover, patient=patient)


def _verify(outcomes: Outcomes, verifier: Verifier, handover: Handover, *, patient: bool) -> None:
    try:
        handover.refresh_usage()
        verifier.await_kueue({step.queue_key for step in handover.touched if patient})
        faults = verifier.faults([step.work for step in handover.done], managed=True)
        troubles = [verifier.trouble(s.work, s.workload_key, handover.uids[s.workload_key]) for s in handover.done]
    except Interrupted:
        raise
    except Failure as failure:
        outcomes.errors.append(f"Whether the imported work still runs could not be checked. {failure}")
        return
    for step, fault, trouble in zip(handover.done, faults, troubles, strict=True):
        if fault or trouble:
            remedy = "Look at its events, and at its Workload's conditions."
            outcomes.fail(step.work, f"It was imported, but now {fault or trouble}. {remedy}")
            outcomes.other_changes += 1
    verifier.tell_of_bystanders(set(handover.uids.values()), {step.cluster_queue for step in handover.touched})
