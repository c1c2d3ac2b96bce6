"""In check mode, the cluster as it will be once the podgroup module has removed its groups and links."""

from __future__ import annotations

from collections.abc import Sequence

from ....kinds.registry import GANGS, kind_for
from ....kube.objects import Json, annotations_of, controller_of, namespace_of
from ....sync.plan import Existing
from ..owners import is_named_after
from ..schedulers import VOLCANO


class PlannedRemovals:
    def __init__(self, ungrouped: Sequence[Json], existing: Existing) -> None:
        self._linked_types = {owner["uid"]: owner["linked_replica_types"] or () for owner in ungrouped}
        # The jobs whose groups go, by the group's namespace and name.
        self.groups: dict[tuple[str, str], Json] = {}
        for key, obj in existing.items():
            owner = controller_of(obj)
            if owner and owner["uid"] in self._linked_types and is_named_after(owner, key[1]):
                self.groups[key] = owner

    def applied_to(self, pod: Json) -> Json:
        """The pod without its link to a group, if the podgroup module would take that off; else the pod as it is."""
        owner, link = controller_of(pod), VOLCANO.group_named_in(pod)
        # A job may run a pod through a controller in between.
        job = self.groups.get((namespace_of(pod), link))
        if job and _role(pod, job):
            owner = job
        if owner is None or owner["uid"] not in self._linked_types:
            return pod
        if not is_named_after(owner, link) or _role(pod, owner) in self._linked_types[owner["uid"]]:
            return pod
        annotations = {key: value for key, value in annotations_of(pod).items() if key != VOLCANO.link_key}
        return pod | {"metadata": pod["metadata"] | {"annotations": annotations}}


def _role(pod: Json, job: Json) -> str:
    kind = kind_for(job["apiVersion"], job["kind"], GANGS)
    return kind.pod_set_of(pod) if kind else ""
