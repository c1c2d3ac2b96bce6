"""StatefulSets. None is given the queue label, but release 1.1.0 did that, and those must be taken back."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...kube.objects import Json, dig, is_terminating, labels_of
from ...kube.reasons import Reason
from ...kube.resources import PODS, STATEFUL_SETS, Resource
from ..reasons import KindRefusal
from .base import Rolling

_REVISION = "controller-revision-hash"


class StatefulSet(Rolling):
    resource = STATEFUL_SETS
    framework = "statefulset"
    freeze = ("updateStrategy", {"type": "OnDelete", "rollingUpdate": None})
    dependents = PODS
    history = Resource("apps", "v1", "controllerrevisions", "ControllerRevision")
    history_template = ("data", "spec", "template")
    consequence = "Kueue runs its pods as one group of a fixed size, and stops them all when it is scaled"

    def is_frozen(self, obj: Json) -> bool:
        return bool(dig(obj, "spec", "updateStrategy", "type") == "OnDelete")

    def obstacle_to_freezing(self, obj: Json) -> Reason | None:
        partitioned = dig(obj, "spec", "updateStrategy", "rollingUpdate", "partition")
        return KindRefusal.PARTITIONED() if partitioned else None

    def notes_at_freeze(self, obj: Json) -> Json:
        notes = super().notes_at_freeze(obj)
        if not notes:
            return {}
        return notes | {"revision": dig(obj, "status", "updateRevision")}

    def alignment_patch(
        self, obj: Json, freeze_notes: Json, dependent: Json, marks_patch: Callable[[Json], Json]
    ) -> Json:
        own, wanted = labels_of(dependent).get(_REVISION), obj["status"]["updateRevision"]
        # In a rollout, the pods of an older revision must stay out of date.
        if own == wanted or freeze_notes.get("revision", own) != own:
            return {}
        return {"metadata": {"labels": {_REVISION: wanted}}}

    def pods_up_to_date(self, obj: Json, dependents: Sequence[Json]) -> int:
        revision = obj["status"]["updateRevision"]
        return sum(labels_of(pod).get(_REVISION) == revision and not is_terminating(pod) for pod in dependents)


STATEFUL_SET = StatefulSet()
