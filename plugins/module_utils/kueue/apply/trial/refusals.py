"""Trying a plan with dry runs, so that RBAC and webhooks refuse before anything is written.

Where a mutating webhook or policy could apply, or they may not be listed, each object is tried and not a sample. Under
a known one, objects are labelled singly. The first real reply that differs ends the run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ....kube.errors import Failure, RefusedError, Trouble
from ....kube.reasons import Reason
from ....task.report import SKIPPED, unnamed
from ...api import marks
from ...model.members import State
from ...model.snapshot import Snapshot
from ...plan.plan import Plan
from ...plan.steps import Import, Mend, Readmission, S, Undo
from ...plan.writes.alteration import AlteredError
from ...reasons.selection import MoveObstacle, WorkloadDrift
from ...reasons.writing import WriteRefusal
from ..protocol.labeller import Labeller
from ..session import Session
from .dry_runs import (
    GeneralRefusalError,
    OwnRefusalError,
    UnmanageableError,
    try_handover,
    try_jobs_left_alone,
    try_marks,
    try_move,
    try_removal,
    try_sentinel,
)


def try_import(session: Session, snapshot: Snapshot, steps: Sequence[Import]) -> list[tuple[Import, Reason]]:
    """Try an import's writes other than the labels. Returns the refused steps, each with the reason."""
    imports = sorted(
        (step for step in steps if not isinstance(step, Readmission)), key=lambda step: bool(step.existing)
    )
    moves = [step for step in steps if isinstance(step, Readmission)]
    refused = _refusals(session, imports, partial(try_handover, session))
    for step, reason in _refusals(session, moves, partial(try_move, session, snapshot)):
        if isinstance(step, Mend):
            reason = WorkloadDrift.NOT_MENDED(flaw=step.flaw, obstacle=MoveObstacle.WRITE_NOT_ALLOWED(cause=reason))
        refused.append((step, reason))
    if refused or not (steps and session.options.hold_queues):
        return refused
    namespace = min(step.work.namespace for step in steps)
    return _refusals(session, [s for s in steps if s.work.namespace == namespace], partial(try_sentinel, session))


def try_undo(session: Session, snapshot: Snapshot, steps: Sequence[Undo]) -> list[tuple[Undo, Reason]]:
    def attempt(undo: Undo) -> None:
        if undo.workload:
            try_removal(session, undo.workload.key, undo.queue_key, stop=False)
        if not undo.work.kind.is_pod:
            try_jobs_left_alone(session.client, snapshot, undo.work.namespace)

    return _refusals(session, sorted(steps, key=lambda undo: not undo.workload), attempt)


def try_labels(labeller: Labeller, plan: Plan[S], *, each: bool, exempted: bool) -> Plan[S]:
    """Try the label writes, and return the plan without the steps that are refused.

    With `each`, no sample stands for work that a webhook or a policy could alter.
    """
    session = labeller.session
    unmanageable: list[tuple[S, Reason]] = []

    def attempt(step: S) -> None:
        try:
            try_marks(labeller, step, may_exempt=session.options.webhook_exemption, exempted=exempted)
        except UnmanageableError as error:
            unmanageable.append((step, error.reason))

    def in_doubt(step: S) -> bool:
        # Kueue has rules of its own for an operator's jobs, which the exemption would let any of them break.
        return (bool(step.work.lead.operated) and not exempted) or (each and labeller.could_be_altered(step.work.lead))

    def is_no_sample(step: S) -> bool:
        """Whether the step is a poor sample: Kueue's webhook minds only some labels, and only on work that runs."""
        patches = filter(None, (step.patch(each) for each in step.work.members if each.state is State.RUNNING))
        return not any(key in patch["metadata"]["labels"] for patch in patches for key in marks.IMMUTABLE)

    untried = [step for step in plan.steps if not exempted or labeller.exemption.needs or in_doubt(step)]
    refused = _refusals(session, sorted(untried, key=is_no_sample), attempt, in_doubt)
    return plan.without(refused).without(unmanageable, SKIPPED)


def _refusals(
    session: Session, steps: Sequence[S], attempt: Callable[[S], None], try_each: Callable[[S], bool] = lambda _: False
) -> list[tuple[S, Reason]]:
    """Call `attempt` on the steps, and return those that are refused, each with the reason.

    The first step of each namespace and kind stands for the others, unless its refusal may be its own or
    `try_each` is true of it.
    """

    def refusal(step: S) -> Failure | None:
        session.check_stop()
        try:
            attempt(step)
        except (GeneralRefusalError, AlteredError, OwnRefusalError) as error:
            return error
        except RefusedError as error:
            cause = unnamed(error.reason, *(each.name for each in step.work.members))
            if cause.code is Trouble.FORBIDDEN:
                return GeneralRefusalError(WriteRefusal.DRY_RUN_REFUSED(cause=cause))
            return Failure(WriteRefusal.WRITE_REFUSED(cause=cause))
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
    return [(step, failure.reason) for step, failure in found if failure]
