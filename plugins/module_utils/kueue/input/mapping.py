"""Which LocalQueue an object goes to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ...kube.errors import Failure
from ...kube.objects import Json, labels_of
from ...kube.where import Where
from ..api.marks import QUEUE


@dataclass(frozen=True, slots=True)
class Route:
    """A queue, or the reason why there is none."""

    queue: str = ""
    skip: str = ""
    error: str = ""


@dataclass(frozen=True, slots=True)
class Subject:
    """An object as rules see it."""

    obj: Json
    labels: dict[str, str]
    priority_class: str
    requested: Callable[[], set[str]]


@dataclass(frozen=True, slots=True)
class Rule:
    route: Route
    labels: dict[str, str] = field(default_factory=dict)
    priority_class: str = ""
    resources: frozenset[str] = frozenset()
    where: Where | None = None

    def matches(self, subject: Subject) -> bool:
        return (
            # As in Kueue's importer, an empty value also matches a missing label.
            all(subject.labels.get(key, "") == value for key, value in self.labels.items())
            and self.priority_class in ("", subject.priority_class)
            and (not self.resources or self.resources <= subject.requested())
            and (self.where is None or self.where.matches(subject.obj))
        )


@dataclass(frozen=True, slots=True)
class Mapping:
    rules: tuple[Rule, ...] = ()
    label: str = ""
    queues: dict[str, str] = field(default_factory=dict)

    def route(self, subject: Subject) -> Route:
        try:
            if rule := next((rule for rule in self.rules if rule.matches(subject)), None):
                return rule.route
        except Failure as failure:
            return Route(error=str(failure))
        value = subject.labels.get(self.label)
        if queue := self.queues.get(value or "") or labels_of(subject.obj).get(QUEUE):
            return Route(queue)
        if value is not None:
            return Route(error=f"No mapping for {self.label}={value}. Add it to queue_mapping, or add a rule.")
        lacks = f"has no label {self.label} and " if self.label else ""
        return Route(error=f"No mapping: it {lacks}matches no rule. Add a rule with toLocalQueue, or with skip: true.")
