"""In check mode, the cluster as it will be once the podgroup module has removed its groups and links."""

from __future__ import annotations

from collections.abc import Sequence

from ..kube.objects import Json, annotations_of, controller_of, labels_of, name_of
from .jobs import REPLICA_TYPE_LABEL
from .schedulers import VOLCANO


class PlannedRemovals:
    def __init__(self, ungrouped: Sequence[Json]) -> None:
        self._linked_types = {owner["uid"]: owner["linked_replica_types"] or () for owner in ungrouped}

    def removes(self, group: Json) -> bool:
        owner = controller_of(group)
        return owner is not None and owner["uid"] in self._linked_types and owner["name"] == name_of(group)

    def applied_to(self, pod: Json) -> Json:
        owner = controller_of(pod)
        if owner is None or owner["uid"] not in self._linked_types:
            return pod
        from_template = labels_of(pod).get(REPLICA_TYPE_LABEL, "") in self._linked_types[owner["uid"]]
        if from_template or VOLCANO.group_named_in(pod["metadata"]) != owner["name"]:
            return pod
        annotations = {key: value for key, value in annotations_of(pod).items() if key != VOLCANO.link_key}
        return pod | {"metadata": pod["metadata"] | {"annotations": annotations}}
