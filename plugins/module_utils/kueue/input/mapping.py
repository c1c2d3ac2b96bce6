"""Which LocalQueue an object goes to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ...kube.errors import Failure
from ...kube.objects import Json, labels_of
from ...kube.reasons import Reason
from ...kube.where import Where
from ..api.marks import QUEUE
from ..reasons.selection import MappingProblem


@dataclass(frozen=True, slots=True)
class Route:
    """A queue, or the reason why there is none."""

    queue: str = ""
    skip: Reason | None = None
    error: Reason | None = None
    priority_class: str = ""


@dataclass(frozen=True, slots=True)
class Subject:
    """An object as rules see it."""

    obj: Json
    labels: dict[str, str]
    priority_class: str
    requested: Callable[[], set[str]]


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What rules see around an object. Labels are None where they may not be read."""

    namespace: str
    namespace_labels: dict[str, str] | None
    # The labels of its topmost controller.
    owner_labels: dict[str, str] | None
    # The kinds of all the controllers above its pods.
    owner_kinds: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Rule:
    route: Route
    labels: dict[str, str] = field(default_factory=dict)
    priority_class: str = ""
    resources: frozenset[str] = frozenset()
    where: Where | None = None
    namespaces: frozenset[str] = frozenset()
    namespace_labels: dict[str, str] = field(default_factory=dict)
    owner_labels: dict[str, str] = field(default_factory=dict)
    owner_kinds: frozenset[str] = frozenset()

    def matches(self, subject: Subject) -> bool:
        """Whether the conditions on the object itself hold."""
        return (
            _has(subject.labels, self.labels)
            and self.priority_class in ("", subject.priority_class)
            and (not self.resources or self.resources <= subject.requested())
            and (self.where is None or self.where.matches(subject.obj))
        )

    def holds_in(self, around: Surroundings) -> bool:
        """Whether the conditions on the object's namespace and owners hold."""
        if self.namespaces and around.namespace not in self.namespaces:
            return False
        if self.owner_kinds and self.owner_kinds.isdisjoint(around.owner_kinds):
            return False
        if self.namespace_labels and not _has(_readable(around.namespace_labels, "namespace"), self.namespace_labels):
            return False
        return not self.owner_labels or _has(_readable(around.owner_labels, "topmost owner"), self.owner_labels)


@dataclass(frozen=True, slots=True)
class Match:
    """The rules and labels that match an object by itself, noted as it is read. Its owners are read later."""

    rules: tuple[Rule, ...] = ()
    label_value: str | None = None
    own_queue: str = ""


@dataclass(frozen=True, slots=True)
class Mapping:
    rules: tuple[Rule, ...] = ()
    label: str = ""
    queues: dict[str, str] = field(default_factory=dict)
    # The labels of owners that it looks at.
    owner_keys: frozenset[str] = frozenset()
    # For a move, the queue that work is in counts only where nothing else has an answer.
    own_queue_last: bool = False

    def match(self, subject: Subject) -> Match:
        """Collect the rules that match the object, up to the first that does not depend on its surroundings."""
        rules = []
        for rule in self.rules:
            try:
                if not rule.matches(subject):
                    continue
            except Failure as failure:
                rule = replace(rule, route=Route(error=failure.reason))
            rules.append(rule)
            if not (rule.namespaces or rule.namespace_labels or rule.owner_labels or rule.owner_kinds):
                break
        return Match(tuple(rules), subject.labels.get(self.label), labels_of(subject.obj).get(QUEUE, ""))

    def route(self, match: Match, around: Surroundings) -> Route:
        """Choose the queue for a matched object, now that its namespace and topmost owner are known."""
        try:
            for rule in match.rules:
                if rule.holds_in(around):
                    return rule.route
        except Failure as failure:
            return Route(error=failure.reason)
        if queue := self.queues.get(match.label_value or ""):
            return Route(queue)
        if match.own_queue and not self.own_queue_last:
            return Route(match.own_queue)
        # The nearest label speaks for the work, even if it has no queue: the namespace may be another team's.
        value, unread = match.label_value, ""
        for labels, whose in ((around.owner_labels, "topmost owner"), (around.namespace_labels, "namespace")):
            if value is not None or not self.label:
                break
            if labels is None:
                unread = whose
                break
            value = labels.get(self.label)
        if value in self.queues:
            return Route(self.queues[value])
        if match.own_queue:
            return Route(match.own_queue)
        if value is not None:
            return Route(error=MappingProblem.UNMAPPED_VALUE(label=self.label, value=value))
        lacks = f"has no label {self.label} and " if self.label else ""
        hint = f" Its {unread} may not be read for that label." if unread else ""
        return Route(error=MappingProblem.UNMAPPED(lacks=lacks, hint=hint))


def _has(labels: dict[str, str], wanted: dict[str, str]) -> bool:
    # As in Kueue's importer, an empty value also matches a missing label.
    return all(labels.get(key, "") == value for key, value in wanted.items())


def _readable(labels: dict[str, str] | None, whose: str) -> dict[str, str]:
    if labels is None:
        raise Failure(MappingProblem.LABELS_UNREADABLE(whose=whose))
    return labels
