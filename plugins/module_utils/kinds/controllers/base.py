"""Controllers that go on creating work from a template, and get no Workload of their own."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

from ...kube.objects import Json, dig
from ...kube.resources import Resource
from ..abilities import Queueable
from ..base import NOTHING, Referred, ReplicaType
from ..pod import POD


class Controller(Queueable):
    # The kind of the work that it creates.
    creates: Queueable
    # Where the labels go that queue what it creates.
    labels_path: tuple[str, ...] = ("metadata", "labels")
    # What is different for its users once its work is queued.
    consequence: str
    # Kueue runs all its pods under one Workload, whose size is fixed.
    is_one_group = False

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return [ReplicaType("", "spec.template", obj["spec"].get("replicas", 1), obj["spec"]["template"])]

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return True

    def is_finished(self, obj: Json) -> bool:
        return False

    def is_suspended(self, obj: Json) -> bool:
        return False


class Rolling(Controller):
    """Kueue's webhook marks its pod template, so it would replace every pod unless it is frozen meanwhile."""

    creates = POD
    # The field of its spec that freezes it, and the value that does.
    freeze: tuple[str, object]
    # The objects from which it tells whether its pods are up to date.
    dependents: Resource

    @abstractmethod
    def is_frozen(self, obj: Json) -> bool: ...

    @abstractmethod
    def alignment(self, obj: Json, dependent: Json, template_patch: Callable[[Json], Json]) -> Json:
        """The patch, perhaps empty, after which a dependent counts as made from the present template.

        `template_patch` gives the marks that another template lacks.
        """

    def obstacle(self, obj: Json) -> str:
        """Why it cannot be frozen and thawed without a restart, if so."""
        whole = (dig(obj, "status", "replicas") or 0) == obj["spec"].get("replicas", 1)
        return "" if whole and self.is_up_to_date(obj) else "It is in a rollout, or being scaled"

    def has_seen(self, obj: Json) -> bool:
        """Whether Kubernetes' controller has seen its present spec."""
        return bool(dig(obj, "status", "observedGeneration") == obj["metadata"]["generation"])

    def is_up_to_date(self, obj: Json) -> bool:
        status = obj.get("status") or {}
        return self.has_seen(obj) and status.get("updatedReplicas", 0) == status.get("replicas", 0)
