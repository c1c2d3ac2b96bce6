"""In check mode, the cluster as it will be once the podgroup module has removed its groups and links."""

from __future__ import annotations

from collections.abc import Sequence

from ..kube.objects import Json, annotations_of, controller_of, labels_of, name_of, namespace_of
from .jobs import role_label_of
from .schedulers import VOLCANO


class PlannedRemovals:
    def __init__(self, ungrouped: Sequence[Json], existing: Sequence[Json]) -> None:
        self._linked_types = {owner["uid"]: owner["linked_replica_types"] or () for owner in ungrouped}
        self._jobs = {(namespace_of(obj), name_of(obj)): controller_of(obj) for obj in existing if self.removes(obj)}

    def removes(self, group: Json) -> bool:
        owner = controller_of(group)
        return owner is not None and owner["uid"] in self._linked_types and owner["name"] == name_of(group)

    def applied_to(self, pod: Json) -> Json:
        owner, link = controller_of(pod), VOLCANO.group_named_in(pod["metadata"])
        # A job may run a pod through a controller in between.
        if (job := self._jobs.get((namespace_of(pod), link))) and role_label_of(job) in labels_of(pod):
            owner = job
        if owner is None or owner["uid"] not in self._linked_types:
            return pod
        if link != owner["name"] or labels_of(pod).get(role_label_of(owner), "") in self._linked_types[owner["uid"]]:
            return pod
        annotations = {key: value for key, value in annotations_of(pod).items() if key != VOLCANO.link_key}
        return pod | {"metadata": pod["metadata"] | {"annotations": annotations}}
