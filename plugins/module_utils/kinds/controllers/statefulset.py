"""StatefulSets."""

from __future__ import annotations

from collections.abc import Callable

from ...kube.objects import Json, dig, labels_of
from ...kube.resources import PODS, STATEFUL_SETS
from .base import Rolling

_REVISION = "controller-revision-hash"


class StatefulSet(Rolling):
    resource = STATEFUL_SETS
    framework = "statefulset"
    freeze = ("updateStrategy", {"type": "OnDelete", "rollingUpdate": None})
    dependents = PODS
    is_one_group = True
    consequence = "Kueue refuses a change of its replicas or requests, and kubectl scale can stop all its pods"

    def is_frozen(self, obj: Json) -> bool:
        return bool(dig(obj, "spec", "updateStrategy", "type") == "OnDelete")

    def obstacle(self, obj: Json) -> str:
        partitioned = dig(obj, "spec", "updateStrategy", "rollingUpdate", "partition")
        return "Its updates are partitioned" if partitioned else super().obstacle(obj)

    def alignment(self, obj: Json, dependent: Json, template_patch: Callable[[Json], Json]) -> Json:
        revision = obj["status"]["updateRevision"]
        return (
            {} if labels_of(dependent).get(_REVISION) == revision else {"metadata": {"labels": {_REVISION: revision}}}
        )


STATEFUL_SET = StatefulSet()
