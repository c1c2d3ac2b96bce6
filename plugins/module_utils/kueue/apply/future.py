"""Queueing a source's future work, and taking that back, with no pod replaced."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...kinds.controllers.base import Rolling
from ...kinds.pod import POD
from ...kube.client import Selection
from ...kube.errors import ApiError, Failure, may_have_landed
from ...kube.objects import Json, controller_of, dig, name_of, uid_of
from ...kube.resources import PODS, Resource
from ...task.module import Interrupted
from ...task.report import without_name
from ..model.members import Member, State, read_member
from ..model.sources import Source, read_source
from ..plan.alteration import AlteredError, stop_if_grave
from ..plan.freezing import alignment, parent_patch, start_patch, surprise, thaw_patch
from ..plan.plan import Verdict
from ..plan.steps import Enqueue
from ..plan.webhook import refusal_explained
from .exemption import other_complaints, refusing_hook
from .labeller import Labeller
from .session import Session

_NO_CONTROLLER = (
    "It stays frozen, so that its pods do not restart. Check Kubernetes' controller manager, and run again."
)


def try_future_work(session: Session, labeller: Labeller, steps: Sequence[Enqueue]) -> list[tuple[Enqueue, str]]:
    """Returns the refusals. One that the exemption would lift is noted among its needs."""

    def refusal(step: Enqueue) -> str:
        session.check_stop()
        kind, lead = step.source.kind, step.work.lead
        try:
            if not step.source.is_frozen:
                _try_dependents(session, step.source)
                _start(session, labeller, step, step.source.obj, dry_run=True)
        except ApiError as error:
            if not error.refused:
                raise
            if refusing_hook(error, kind) != kind.hook or other_complaints(error):
                return f"A dry run was refused. {without_name(str(error), lead.name)}"
            if not session.options.webhook_exemption:
                return refusal_explained(kind)
            labeller.exemption.needs.setdefault(kind.hook, set()).add(lead.namespace)
        except Failure as failure:
            if may_have_landed(failure):
                raise
            return str(failure)
        return ""

    return [(step, reason) for step, reason in zip(steps, session.client.each(refusal, steps), strict=True) if reason]


def apply_future_work(
    session: Session, labeller: Labeller, steps: Sequence[Enqueue], outcome: str
) -> list[tuple[Enqueue, str]]:
    """One at a time, so that a webhook which ignores dry runs has one victim. Returns the failures."""
    failures = []
    for step in steps:
        session.check_stop()
        session.progress.tick(f"changing the queue of {step.source.kind.name} {step.work.title}")
        try:
            _take(session, labeller, step)
        except Interrupted:
            raise
        except Failure as failure:
            failures.append((step, str(failure)))
            session.outcomes.fail(step.work, str(failure))
            stop_if_grave(failure)
        else:
            session.outcomes.verdicts[step.work.subject] = Verdict(outcome)
    return failures


def thaw(session: Session, source: Source) -> None:
    """Whichever way the run that froze it was going, this is what is left to do."""
    if not isinstance(kind := source.kind, Rolling):
        return

    def read(obj: Json) -> Source:
        return read_source(kind, obj, session.options)

    def still_frozen() -> str:
        if (obj := _fresh(session, source)) is None or not read(obj).is_frozen:
            return ""
        # First, since it refuses a template that someone has edited.
        if thaw_patch(read(obj), kind):
            obj = session.client.update(kind.resource, obj, lambda current: thaw_patch(read(current), kind))
        elif kind.has_seen(obj):
            for dependent in _dependents(session, read(obj), kind.dependents):
                session.client.update(kind.dependents, dependent, partial(alignment, read(obj), kind))
        return f"{kind.name} {source.work.title} to find its pods up to date" if obj and read(obj).is_frozen else ""

    session.wait(still_frozen, _NO_CONTROLLER, to_the_end=True)


def _take(session: Session, labeller: Labeller, step: Enqueue) -> None:
    source, kind = step.source, step.source.kind
    if isinstance(kind, Rolling):
        for pod in _pods(session, source) if step.labels else ():
            if pod.state is State.RUNNING and not pod.managed:
                raise Failure("One of its pods is new, and not imported yet. Run again soon.")
            labeller.write(pod, partial(parent_patch, framework=kind.framework))
        unseen = f"Kubernetes to see the last change of {kind.name} {step.work.title}"
        session.wait(
            lambda: unseen if (obj := _fresh(session, source)) and not kind.has_seen(obj) else "", "Run again."
        )
    for dry_run in (True, False):
        if (obj := _fresh(session, source)) is None:
            raise Failure("It was deleted during the run.")
        labeller.exempted(step.work.lead, partial(_start, session, labeller, step, obj, dry_run=dry_run))
    thaw(session, source)


def _start(session: Session, labeller: Labeller, step: Enqueue, obj: Json, *, dry_run: bool) -> None:
    kind, sent = step.source.kind, []

    def change(current: Json) -> Json | None:
        source = read_source(kind, current, session.options)
        if step.labels and kind.is_one_group and source.work.pod_sets[0].count != step.work.pod_sets[0].count:
            raise Failure("It was scaled during the run. Undo the import of its pods, and run again.")
        if patch := start_patch(source, step.labels):
            sent.append((source, patch))
        return patch

    manager = labeller.exemption.field_manager
    reply = session.client.update(kind.resource, obj, change, field_manager=manager, dry_run=dry_run)
    if reply and sent and (what := surprise(*sent[-1], read_source(kind, reply, session.options))):
        raise AlteredError(what, labeller.suspects(step.work.lead), written=not dry_run)


def _try_dependents(session: Session, source: Source) -> None:
    """Once it is frozen, it is too late to find that these may not be read or written."""
    if isinstance(kind := source.kind, Rolling) and _fresh(session, source):
        for dependent in _dependents(session, source, kind.dependents)[:1]:
            session.client.patch(kind.dependents, source.work.namespace, name_of(dependent), {}, dry_run=True)


def _fresh(session: Session, source: Source) -> Json | None:
    lead = source.work.lead
    obj = session.client.get(source.kind.resource, lead.namespace, lead.name)
    return obj if obj and uid_of(obj) == lead.uid else None


def _selected(session: Session, source: Source, resource: Resource) -> list[Json]:
    selector = ",".join(
        f"{key}={value}" for key, value in (source.obj["spec"]["selector"].get("matchLabels") or {}).items()
    )
    return session.client.list_all(Selection(resource, source.work.namespace, selector or None))


def _dependents(session: Session, source: Source, resource: Resource) -> list[Json]:
    return [
        each for each in _selected(session, source, resource) if dig(controller_of(each), "uid") == uid_of(source.obj)
    ]


def _pods(session: Session, source: Source) -> list[Member]:
    kind = source.kind
    between = _dependents(session, source, kind.dependents) if isinstance(kind, Rolling) else []
    parents = {uid_of(each) for each in (source.obj, *between)}
    pods = (pod for pod in _selected(session, source, PODS) if dig(controller_of(pod), "uid") in parents)
    return [read_member(POD, pod, session.options, whole=True) for pod in pods]
