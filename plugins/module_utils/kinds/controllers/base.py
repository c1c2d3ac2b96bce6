"""Controllers that go on creating work from a template, and get no Workload of their own."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence

from ...kube.objects import Json, dig
from ...kube.reasons import Reason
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
    final_conditions = ()

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return [ReplicaType("", "spec.template", obj["spec"].get("replicas", 1), obj["spec"]["template"])]

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return True

    def is_suspended(self, obj: Json) -> bool:
        return False


class Rolling(Controller):
    """A controller that replaces its pods when its template changes.

    Kueue's webhook marks that template, so the controller must be frozen while its queue label changes.
    """

    creates = POD
    # The field of its spec that freezes it, and the value that does.
    freeze: tuple[str, object]
    # The objects from which it tells whether its pods are up to date.
    dependents: Resource
    # The objects that keep its earlier pod templates for a rollback, and where in one the template is.
    history: Resource
    history_template: tuple[str, ...]

    @abstractmethod
    def is_frozen(self, obj: Json) -> bool: ...

    @abstractmethod
    def alignment_patch(
        self, obj: Json, freeze_notes: Json, dependent: Json, marks_patch: Callable[[Json], Json]
    ) -> Json:
        """The patch, perhaps empty, after which a dependent that was up to date at the freeze is so again.

        `freeze_notes` are from `notes_at_freeze`. `marks_patch` gives the patch for a dependent's own pod template.
        """

    @abstractmethod
    def pods_up_to_date(self, obj: Json, dependents: Sequence[Json]) -> int:
        """How many pods its status must count as updated once Kubernetes has seen these dependents."""

    def notes_at_freeze(self, obj: Json) -> Json:
        """What the alignment and the thaw must know of the object as it was."""
        return {} if self.is_up_to_date(obj) else {"rolling": True}

    def obstacle_to_freezing(self, obj: Json) -> Reason | None:
        """Why a freeze could not spare its pods when its template's marks change; None if it could."""
        return None

    def is_settled(self, obj: Json) -> bool:
        """Whether it is neither in a rollout nor being scaled."""
        is_whole = (dig(obj, "status", "replicas") or 0) == obj["spec"].get("replicas", 1)
        return is_whole and self.is_up_to_date(obj)

    def has_seen(self, obj: Json) -> bool:
        """Whether Kubernetes' controller has seen the present spec of the object, or of one of its ReplicaSets."""
        return bool(dig(obj, "status", "observedGeneration") == obj["metadata"]["generation"])

    def is_up_to_date(self, obj: Json) -> bool:
        status = obj.get("status") or {}
        return self.has_seen(obj) and status.get("updatedReplicas", 0) == status.get("replicas", 0)
