"""The direction of future work: queueing what a source creates, or taking that back, with no pod replaced."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ....kinds.controllers.base import Rolling
from ....kube.errors import Failure, RefusedError, may_have_landed
from ....kube.mirror import Key
from ....kube.objects import Json, labels_of, name_of
from ....kube.reasons import Reason
from ....task.report import unnamed
from ....task.text import some_of
from ...api import marks
from ...model.members import Member, State
from ...model.sources import Source, read_source
from ...model.work import Work
from ...plan.future_work.freezing import alignment_patch, parent_patch, start_patch, surprise, thaw_patch
from ...plan.steps import Enqueue
from ...plan.writes.alteration import AlteredError
from ...plan.writes.webhook import refusal_explained
from ...reasons.writing import WriteProblem, WriteRefusal
from ..protocol.direction import Direction
from ..protocol.exemption import other_complaints, refusing_hook
from ..protocol.labeller import Labeller
from ..protocol.turn import Pace, Turn
from ..session import Session
from .controllers import fresh_object, fresh_pods, owned_objects
from .history import clean_history

_NO_CONTROLLER = (
    "It stays frozen, so that its pods do not restart. Check Kubernetes' controller manager, and run again."
)


def try_future_work(labeller: Labeller, steps: Sequence[Enqueue]) -> list[tuple[Enqueue, Reason]]:
    """Try the steps as dry runs, and return those that are refused, each with the reason.

    A refusal that the exemption would lift is added to the exemption's needs instead.
    """

    session = labeller.session

    def refusal(step: Enqueue) -> Reason | None:
        session.check_stop()
        kind, lead = step.source.kind, step.work.lead
        try:
            if not step.source.is_frozen:
                _try_dependents(session, step.source)
                _start(labeller, step, step.source.obj, dry_run=True)
        except RefusedError as error:
            if refusing_hook(error, kind) != kind.hook or other_complaints(error):
                return WriteRefusal.DRY_RUN_REFUSED(cause=unnamed(error.reason, lead.name))
            if not session.options.webhook_exemption:
                return refusal_explained(kind)
            labeller.exemption.needs.setdefault(kind.hook, set()).add(lead.namespace)
        except Failure as failure:
            if may_have_landed(failure):
                raise
            return failure.reason
        return None

    return [(step, reason) for step, reason in zip(steps, session.client.each(refusal, steps), strict=True) if reason]


class FutureWork(Direction[Enqueue]):
    """Changes the queue label of sources. It makes no Workload and holds no queue; Kubernetes gives the proof."""

    doing = "changing the queue of"
    writes_per_step = 1

    @property
    def watched(self) -> list[Work]:
        return []

    def queues_of(self, step: Enqueue) -> Sequence[Key]:
        return []

    def write(self, turn: Turn[Enqueue]) -> None:
        def change_queue(step: Enqueue) -> None:
            self.session.progress.tick(f"changing the queue of {step.source.kind.name} {step.work.title}")
            _change_queue(self.labeller, step)
            self.complete(step)

        turn.write(change_queue, Pace.ONE_BY_ONE)


def thaw(session: Session, source: Source) -> None:
    """Bring a frozen source's ReplicaSets or pods into line with its template, and then unfreeze it.

    This is the same whether an import or an undo froze it.
    """
    if not isinstance(kind := source.kind, Rolling):
        return

    def read(obj: Json) -> Source:
        return read_source(kind, obj, session.options)

    def still_frozen() -> str:
        if (obj := fresh_object(session, source)) is None or not read(obj).is_frozen:
            return ""
        dependents = owned_objects(session, read(obj), kind.dependents)
        # First, since it refuses a template that someone has edited.
        if thaw_patch(read(obj), kind, dependents):
            obj = session.client.update(kind.resource, obj, lambda now: thaw_patch(read(now), kind, dependents))
        elif kind.has_seen(obj):
            for dependent in dependents:
                session.client.update(kind.dependents, dependent, partial(alignment_patch, read(obj), kind))
        return f"{kind.name} {source.work.title} to find its pods up to date" if obj and read(obj).is_frozen else ""

    session.wait(still_frozen, _NO_CONTROLLER, uninterruptible=True)


def _change_queue(labeller: Labeller, step: Enqueue) -> None:
    """Freeze the source, change its label, thaw it, and check at once that its pods were spared."""
    session, source, kind = labeller.session, step.source, step.source.kind
    before = _await_seen(session, source)
    pods = fresh_pods(session, source)
    for pod in pods if step.labels else ():
        if _is_outside(pod):
            raise Failure(WriteProblem.NEW_POD())
        labeller.write(pod, partial(parent_patch, framework=kind.framework))
    for dry_run in (True, False):
        labeller.exempted(step.work.lead, partial(_start, labeller, step, before, dry_run=dry_run))
    if not isinstance(kind, Rolling):
        return
    thaw(session, source)
    after = _await_seen(session, source)
    if not step.labels:
        clean_history(session, source, kind)
    _verify(step, kind, (before, after), (pods, fresh_pods(session, source)))


def _await_seen(session: Session, source: Source) -> Json:
    """Wait until the source's status is about its present spec, and return the object."""
    found: list[Json] = []

    def unseen() -> str:
        if (obj := fresh_object(session, source)) is None:
            raise Failure(WriteProblem.DELETED())
        found[:] = [obj]
        if isinstance(source.kind, Rolling) and not source.kind.has_seen(obj):
            return f"Kubernetes to see the last change of {source.kind.name} {source.work.title}"
        return ""

    session.wait(unseen, "Check Kubernetes' controller manager, and run again.")
    return found[0]


def _verify(step: Enqueue, kind: Rolling, objects: tuple[Json, Json], pods: tuple[list[Member], list[Member]]) -> None:
    """Fail unless the freeze has spared its pods. Each pair has what was before the freeze, and what is after it."""
    if kind.is_up_to_date(objects[0]):
        running = {pod.uid for pod in pods[1] if pod.state is State.RUNNING}
        if lost := [pod.name for pod in pods[0] if pod.state is State.RUNNING and pod.uid not in running]:
            raise Failure(WriteProblem.PODS_REPLACED(pods=some_of(lost)))
        if not kind.is_up_to_date(objects[1]):
            raise Failure(WriteProblem.ROLLOUT_BEGAN())
    if labels_of(objects[1]).get(marks.QUEUE) != step.labels.get(marks.QUEUE):
        raise Failure(WriteProblem.LABEL_CHANGED())
    if step.labels and (outside := [pod.name for pod in pods[1] if _is_outside(pod)]):
        raise Failure(WriteProblem.POD_OUTSIDE(pods=some_of(outside)))


def _is_outside(pod: Member) -> bool:
    return pod.state is State.RUNNING and not pod.managed


def _start(labeller: Labeller, step: Enqueue, obj: Json, *, dry_run: bool) -> None:
    """Send the patch that begins a source's change of queue, and raise if the reply is not as expected."""
    session, kind, sent = labeller.session, step.source.kind, []

    def change(current: Json) -> Json | None:
        source = read_source(kind, current, session.options)
        if patch := start_patch(source, step.labels):
            sent.append((source, patch))
        return patch

    manager = labeller.exemption.field_manager
    reply = session.client.update(kind.resource, obj, change, field_manager=manager, dry_run=dry_run)
    if reply and sent and (what := surprise(*sent[-1], read_source(kind, reply, session.options))):
        raise AlteredError(what, labeller.suspects(step.work.lead), written=not dry_run)


def _try_dependents(session: Session, source: Source) -> None:
    """Check that the source's ReplicaSets or pods may be listed and patched. After the freeze it is too late."""
    if isinstance(kind := source.kind, Rolling) and fresh_object(session, source):
        for dependent in owned_objects(session, source, kind.dependents)[:1]:
            session.client.patch(kind.dependents, source.work.namespace, name_of(dependent), {}, dry_run=True)
