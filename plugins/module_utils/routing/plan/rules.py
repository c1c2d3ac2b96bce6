"""The mapping's rules as a policy can evaluate them in one namespace."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ...kinds.owners import BUILT_IN
from ...kinds.registry import IMPORTABLE
from ...kube.errors import Failure
from ...kube.reasons import Reason
from ...kueue.api import marks
from ...kueue.input.mapping import Rule
from ...kueue.input.options import Options
from ..known import INDEPENDENT_CONTROLLERS
from ..model import ROUTE, RouteRule
from ..reasons import RouteProblem

# A policy sees these above the work that it routes, or they are above no such work.
_SEEN_OWNER_KINDS = {*(kind for _group, kind in BUILT_IN), *(kind.name for kind in IMPORTABLE), "DaemonSet"}


def rules_in(namespace: str, options: Options, mode: str, kinds: Collection[str]) -> list[RouteRule]:
    """The rules that work in this namespace can reach. Fails on one that a policy cannot evaluate.

    To leave such a rule out would send its work on to a later one. That is done only where both give the same answer.
    """
    numbered = []
    for number, rule in enumerate(options.mapping.rules, start=1):
        if _applies_in(namespace, rule):
            # Only work that names no queue is routed, so a rule need not ask for that.
            rule = replace(rule, labels={key: value for key, value in rule.labels.items() if key != marks.QUEUE})
            numbered.append((number, rule))
            if _matches_everything(rule):
                break
    if numbered and _matches_everything(last := numbered[-1][1]):
        while len(numbered) > 1 and _answer(numbered[-2][1]) == _answer(last):
            del numbered[-2]
    has_other_owners = options.single_pod_owners or "foreign_owner" in options.accepted
    meets_owners = mode == ROUTE and bool(has_other_owners or INDEPENDENT_CONTROLLERS.keys() & set(kinds))
    for number, rule in numbered:
        if rule.where and not (rule.where.reads_only_namespace or rule.where.name_prefix):
            raise Failure(RouteProblem.WHERE_RULE(number=number))
        if meets_owners and (problem := _unseen_owner(number, rule, options)):
            raise Failure(problem)
    return [_as_data(rule) for _number, rule in numbered]


def _applies_in(namespace: str, rule: Rule) -> bool:
    if rule.labels.get(marks.QUEUE) or (rule.namespaces and namespace not in rule.namespaces):
        return False
    if rule.where and rule.where.reads_only_namespace:
        return rule.where.matches({"metadata": {"namespace": namespace}})
    return True


def _matches_everything(rule: Rule) -> bool:
    """Whether a rule matches all work in the namespaces that it applies in."""
    if rule.where and not rule.where.reads_only_namespace:
        return False
    on_the_work = rule.labels or rule.priority_class or rule.resources
    return not (on_the_work or rule.namespace_labels or rule.owner_labels or rule.owner_kinds)


def _answer(rule: Rule) -> tuple[str, str]:
    return rule.route.queue, rule.route.priority_class


def _unseen_owner(number: int, rule: Rule, options: Options) -> Reason | None:
    """What the rule asks about the owners of a pod or Job that the object does not show. None if nothing."""
    # The routes have the queue_label of each controller whose work lacks it.
    label = options.mapping.label
    is_resolved = rule.owner_labels.keys() == {label} and rule.labels.get(label) == ""
    if rule.owner_labels and not is_resolved:
        return RouteProblem.OWNER_LABELS_RULE(number=number)
    nearest = {kind for kind, _group in options.single_pod_owners}
    unseen = [kind for kind in sorted(set(rule.owner_kinds) - _SEEN_OWNER_KINDS) if kind.lower() not in nearest]
    return RouteProblem.OWNER_KINDS_RULE(number=number, kind=unseen[0]) if unseen else None


def _as_data(rule: Rule) -> RouteRule:
    return {
        "labels": rule.labels,
        "namespaceLabels": rule.namespace_labels,
        "ownerLabels": rule.owner_labels,
        "ownerKinds": sorted(rule.owner_kinds),
        "resources": sorted(rule.resources),
        "priorityClassName": rule.priority_class,
        "namePrefix": rule.where.name_prefix if rule.where else "",
        "toLocalQueue": rule.route.queue,
        "toPriorityClass": rule.route.priority_class,
    }
