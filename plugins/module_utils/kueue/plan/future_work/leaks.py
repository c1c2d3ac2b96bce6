"""What leaves the queues as controllers that are not queued replace the imported work."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from ....kinds.controllers.statefulset import STATEFUL_SET
from ....kinds.registry import CONTROLLERS, kind_for
from ....kube.quantity import add, parse_quantity
from ....task.quota import listed
from ....task.report import SKIPPED, UNCHANGED
from ....task.text import some_of
from ...api import marks
from ...model.members import State
from ...model.snapshot import Snapshot
from ...model.work import Work
from ..plan import Plan
from ..steps import Import

_BY_FUTURE_WORK = "future_work prevents that. Do not give Deployments the queue label by hand"
_BY_IMPORTS = (
    "Only a later import brings it in, and none with an earlier created_before. Do not give these the queue label"
)


def about_leaks(plan: Plan[Import], snapshot: Snapshot) -> Iterator[str]:
    """Yield warnings about imported work whose controller will replace it with work that is not queued."""
    queued = {uid for uid, source in snapshot.sources.items() if marks.QUEUE in source.labels}
    queued |= {step.work.lead.uid for step in plan.future}
    # By remedy: the controllers, and how often each resource and amount is charged for their work.
    names: dict[str, set[str]] = defaultdict(set)
    charges: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for work, usage in _charges(plan, snapshot):
        if leak := _leaking_controller(work, queued, snapshot):
            name, remedy = leak
            names[remedy].add(name)
            charges[remedy].update(usage)
    for remedy in sorted(names):
        total = add(*({name: parse_quantity(amount) * count} for (name, amount), count in charges[remedy].items()))
        yield (
            f"Later work of {some_of(sorted(names[remedy]))} is not queued, so {listed(total) or 'it'} will leak out "
            f"of the queues. {remedy}: their pods would restart."
        )
    skipped = (work for work, verdict in plan.verdicts if verdict.outcome == SKIPPED and work.lead.set_owner)
    if outside := [work.title for work in skipped if work.lead.state is State.RUNNING and not work.lead.managed]:
        yield f"{len(outside)} skipped pod(s) of LeaderWorkerSets run outside the queues: {some_of(outside)}."


def _charges(plan: Plan[Import], snapshot: Snapshot) -> Iterator[tuple[Work, list[tuple[str, str]]]]:
    """The work that is or will be imported, each with the resources and amounts that it is charged."""
    for step in plan.steps:
        if step.needs_admission:
            yield step.work, [usage for each in step.assignments for usage in each.usage.items()]
    for work, verdict in plan.verdicts:
        if verdict.outcome == UNCHANGED and work.lead.controller:
            yield work, [usage[1:] for each in snapshot.workloads_of(work) for usage in each.usage]


def _leaking_controller(work: Work, queued: set[str], snapshot: Snapshot) -> tuple[str, str] | None:
    """The name of the controller whose next pod or Job would be outside the queues, and the remedy."""
    if owner := work.lead.set_owner:
        return f"{owner.kind} {work.namespace}/{owner.name}", _BY_IMPORTS
    top = snapshot.owners.topmost(work.lead.controller)
    if top is None or top.uid in queued:
        return None
    kind = kind_for(top.api_version, top.kind, CONTROLLERS)
    if not kind or snapshot.queue_label_of(top) is not None:
        return None
    return f"{top.kind} {work.namespace}/{top.name}", _BY_IMPORTS if kind is STATEFUL_SET else _BY_FUTURE_WORK
