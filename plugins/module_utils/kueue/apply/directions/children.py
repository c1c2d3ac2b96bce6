"""The child that carries its job's queue label too, as a RayService's cluster does.

Kueue suspends such a child if it sees the label there and not on the job. So the child is the last to get it and the
first to lose it, with proof in between.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ....kube.client import Selection
from ....kube.objects import uid_of
from ....kube.scope import scan_namespaces
from ...api import marks
from ...plan.steps import Import, Undo
from ...plan.writes.patches import child_resume_patch
from ...reasons.writing import WriteProblem
from ..protocol.labeller import Labeller
from ..protocol.retirement import await_seen
from ..protocol.turn import Pace, Turn
from ..session import Session


def label_children(labeller: Labeller, turn: Turn[Import]) -> None:
    """Label the children of the work that has been handed over, while its queue is still ours."""
    session = labeller.session
    steps = [step for step in turn.remaining if any(map(step.child_patch, step.children))]
    waiting = {step.work.subject: step for step in steps}

    def label(labelled: set[str], step: Import) -> None:
        for child in step.children if step.work.lead.uid in labelled else ():
            labeller.write(child, step.child_patch)
        del waiting[step.work.subject]

    try:
        await_seen(session, [(step.work.lead, step.queue_key) for step in steps])
        # The wait was long enough for someone to take a label off.
        turn.write(partial(label, _labelled_jobs(session, steps)), Pace.ONE_BY_ONE, steps)
    finally:
        for step in waiting.values():
            cause = turn.why_dropped(step) or "Run again."
            turn.drop(step, WriteProblem.CHILD_NOT_LABELLED(cause=cause))
            session.outcomes.other_changes += 1


def unlabel_children(labeller: Labeller, turn: Turn[Undo]) -> None:
    """Take the label off the children of the work that is about to be taken back."""

    def unlabel(undo: Undo) -> None:
        for child in undo.children:
            labeller.write(child, undo.child_patch)

    turn.write(unlabel, Pace.ONE_BY_ONE, [undo for undo in turn.remaining if undo.children])
    # Also where there was nothing to write: a killed run may have done that a moment ago.
    await_seen(labeller.session, [(child, undo.queue_key) for undo in turn.remaining for child in undo.children])


def resume_children(labeller: Labeller, undo: Undo) -> None:
    """Resume the children that their operator would leave suspended. Kueue must have seen the job's label go."""
    for planned in undo.children_to_resume:
        if child := labeller.session.fresh_member(planned.kind, planned.namespace, planned.name, planned.uid):
            labeller.write(child, child_resume_patch)


def _labelled_jobs(session: Session, steps: Sequence[Import]) -> set[str]:
    """The UIDs of the jobs that have a queue label now, of the kinds and in the namespaces of these steps."""
    uids: set[str] = set()
    for kind in {step.work.kind for step in steps}:
        selection = Selection(kind.resource, None, marks.QUEUE, metadata_only=True)
        uids.update(scan_namespaces(session.client, selection, {step.work.namespace for step in steps}, uid_of))
    return uids
