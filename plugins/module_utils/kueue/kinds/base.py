"""What the import must know about one kind of object."""

from __future__ import annotations

from abc import ABC, abstractmethod

from ...kube.objects import Json, dig, is_terminating, labels_of
from ...kube.resources import Resource
from ..marks import QUEUE


class Kind(ABC):
    resource: Resource
    # Its name under integrations.frameworks in Kueue's configuration.
    framework: str
    # Whether a controller that we do not know may be running it as one part of a larger gang.
    may_be_a_rank = False

    @property
    def name(self) -> str:
        return self.resource.kind

    @property
    def hook(self) -> str:
        """The name of Kueue's validating webhook for this kind."""
        return f"v{self.name.lower()}.kb.io"

    @abstractmethod
    def pod_sets(self, obj: Json) -> list[Json]:
        """`name`, `count`, `template` and perhaps `minCount`, exactly as Kueue would derive them, in its order."""

    @abstractmethod
    def is_ready(self, obj: Json) -> bool: ...

    @abstractmethod
    def is_finished(self, obj: Json) -> bool: ...

    def is_suspended(self, obj: Json) -> bool:
        return bool(dig(obj, "spec", "suspend"))

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj)

    def labels(self, obj: Json) -> dict[str, str]:
        """What rules and selectors see: the object's labels over those of its templates, the first on top."""
        seen: dict[str, str] = {}
        for pod_set in reversed(self.pod_sets(obj)):
            seen |= labels_of(pod_set["template"])
        return seen | labels_of(obj)

    def priority_class(self, obj: Json) -> str:
        named = (dig(pod_set, "template", "spec", "priorityClassName") for pod_set in self.pod_sets(obj))
        return next(filter(None, named), "")

    def reclaimable(self, obj: Json) -> int:
        """How many pods of its one pod set will never run again, so that Kueue gives their quota back."""
        return 0

    def pod_set_of(self, pod: Json) -> str:
        """The pod set that one of the object's pods belongs to; empty for any."""
        return ""

    def queue_labels(self, queue: str) -> dict[str, str]:
        """The labels that hand the object to Kueue."""
        return {QUEUE: queue}

    def is_managed(self, labels: dict[str, str]) -> bool:
        """Whether Kueue would stop the object if it had no admitted Workload."""
        return bool(labels.get(QUEUE))
