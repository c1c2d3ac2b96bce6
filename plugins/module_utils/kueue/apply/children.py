"""The child that carries its job's queue label too, as a RayService's cluster does.

Kueue suspends such a child if it sees the label there and not on the job. So the child is the last to get it and the
first to lose it, with proof in between.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...kube.client import Selection
from ...kube.errors import Failure
from ...kube.objects import uid_of
from ...kube.scope import scan_namespaces
from ..api import marks
from ..plan.alteration import stop_if_grave
from ..plan.steps import Import, Undo
from .labeller import Labeller
from .retirement import await_seen
from .session import Session


def label_children(session: Session, labeller: Labeller, steps: Sequence[Import]) -> None:
    """For work that has been handed over, while its queue is still ours."""
    steps = [step for step in steps if any(map(step.child_patch, step.children))]
    await_seen(session, [(step.work.lead, step.queue_key) for step in steps])
    # The wait was long enough for someone to take a label off.
    labelled: set[str] = set()
    for kind in {step.work.kind for step in steps}:
        selection = Selection(kind.resource, None, marks.QUEUE, metadata_only=True)
        labelled.update(scan_namespaces(session.client, selection, {step.work.namespace for step in steps}, uid_of))
    for step in steps:
        try:
            for child in step.children if step.work.lead.uid in labelled else ():
                labeller.write(child, step.child_patch)
        except Failure as failure:
            session.outcomes.fail(step.work, f"It was imported, but its cluster did not get the label. {failure}")
            session.outcomes.other_changes += 1
            stop_if_grave(failure)


def unlabel_children(session: Session, labeller: Labeller, undos: Sequence[Undo]) -> list[Undo]:
    """Returns those that may go on."""
    failed = set()
    for undo in undos:
        try:
            for child in undo.children:
                session.check_stop()
                labeller.write(child, undo.child_patch)
        except Failure as failure:
            failed.add(undo.work.subject)
            session.outcomes.fail(undo.work, str(failure))
            stop_if_grave(failure)
    undos = [undo for undo in undos if undo.work.subject not in failed]
    # Also where there was nothing to write: a killed run may have done that a moment ago.
    await_seen(session, [(child, undo.queue_key) for undo in undos for child in undo.children])
    return undos
