"""Finds the selectors that match a pod, without trying each of a thousand."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from ..kube.objects import Json, labels_of, namespace_of
from ..kube.selectors import Selector

T = TypeVar("T")


class SelectorIndex(Generic[T]):
    def __init__(self, entries: Iterable[tuple[Iterable[str], Selector, T]]) -> None:
        """Each item, with its namespaces and selector, is filed under the rarest label that it requires."""
        self._index: dict[tuple[str, str] | None, list[tuple[frozenset[str], Selector, T]]] = {}
        for namespaces, selector, item in entries:
            exact = [(r.key, r.values[0]) for r in selector.requirements if r.operator == "In" and len(r.values) == 1]
            rarest = min(exact, key=lambda label: len(self._index.get(label, ())), default=None)
            self._index.setdefault(rarest, []).append((frozenset(namespaces), selector, item))

    def selecting(self, pod: Json) -> Iterator[T]:
        """Yield the items whose namespaces and selector match the pod."""
        namespace, labels = namespace_of(pod), labels_of(pod)
        for label in (None, *labels.items()):
            for namespaces, selector, item in self._index.get(label, ()):
                if namespace in namespaces and selector.matches(labels):
                    yield item
