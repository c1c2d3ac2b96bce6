"""Which nodes a pod asks for, by its node selector and its required affinity."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...kube.objects import Json, dig
from ...kube.selectors import Requirement, Selector

_REQUIRED = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")


@dataclass(frozen=True, slots=True)
class Selection:
    # A node must match one of them.
    terms: tuple[Selector, ...]

    @property
    def requirements(self) -> set[Requirement]:
        return {each for term in self.terms for each in term.requirements}

    def matches(self, labels: Mapping[str, str]) -> bool:
        return any(term.matches(labels) for term in self.terms)

    def takes_flavor(self, labels: Mapping[str, str], keys: Collection[str]) -> bool:
        """Kueue compares only these keys."""
        return any(all(each.matches(labels) for each in term.requirements if each.key in keys) for term in self.terms)


def read_selection(spec: Json) -> Selection:
    terms = dig(spec, *_REQUIRED) or [{}]
    return Selection(tuple(Selector.from_api(term | {"matchLabels": spec.get("nodeSelector")}) for term in terms))
