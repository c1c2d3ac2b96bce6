"""Kueue's webhook, which calls the queue label of running work immutable."""

from __future__ import annotations

from ....kinds.abilities import Queueable
from ....kinds.controllers.base import Rolling
from ....kube.reasons import Reason
from ....kube.selectors import Selector
from ...api import marks
from ...api.settings import hooks_of
from ...input.options import Options
from ...model.members import State
from ...model.snapshot import Snapshot
from ...reasons.writing import WriteRefusal
from ..plan import Plan
from ..steps import Enqueue, S


def refusal_explained(kind: Queueable) -> Reason:
    return WriteRefusal.WEBHOOK_REFUSES(hook=kind.hook, framework=kind.framework)


def without_foreseen_refusals(plan: Plan[S], snapshot: Snapshot, options: Options) -> Plan[S]:
    """Fail the steps that Kueue's configuration says its webhook will refuse, if the plan may not try its writes."""
    if options.probe_writes or options.webhook_exemption:
        return plan
    hooks = {
        hook["name"]: Selector.from_api(hook.get("namespaceSelector") or {}) for hook in hooks_of(snapshot.webhooks)
    }
    # Where the webhooks may not be listed, a manager that has run is taken to have them.
    assumed = not hooks and any(queue.was_reconciled for queue in snapshot.queues.values())

    def is_refused(step: S | Enqueue) -> bool:
        kind, labels = step.work.kind, snapshot.namespaces[step.work.namespace]
        called = assumed or (kind.hook in hooks and (labels is None or hooks[kind.hook].matches(labels)))
        if not (called and kind.framework in snapshot.settings.frameworks):
            return False
        if isinstance(step, Enqueue):
            return isinstance(kind, Rolling)
        patches = filter(None, (step.patch(each) for each in step.work.members if each.state is State.RUNNING))
        return any(marks.QUEUE in patch["metadata"]["labels"] for patch in patches)

    return plan.without((step, refusal_explained(step.work.kind)) for step in plan.all_steps if is_refused(step))
