"""The trees that cohorts form: what is above a ClusterQueue, and which other ClusterQueues share its quota."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ...kube.objects import Json, dig
from ..api.cluster_queues import cohort_of

# The kind and name of a ClusterQueue or a Cohort.
Holder = tuple[str, str]
QUEUE, COHORT = "ClusterQueue", "Cohort"


def parent_of(obj: Json | None) -> str:
    """The cohort that a ClusterQueue or a Cohort is in."""
    return cohort_of(obj or {}) or dig(obj, "spec", "parentName") or dig(obj, "spec", "parent") or ""


def path_to_root(holder: Holder, find: Callable[[Holder], Json | None]) -> list[Holder]:
    """A ClusterQueue or Cohort, and the cohorts above it. `find` gives the object of each, if it has one."""
    path = {holder: None}
    while parent := parent_of(find(holder)):
        holder = COHORT, parent
        if holder in path:
            break  # The cohorts form a cycle.
        path[holder] = None
    return list(path)


class CohortTrees:
    """All the ClusterQueues and Cohorts of a cluster, and how they are nested."""

    def __init__(self, cluster_queues: Mapping[str, Json], cohorts: Mapping[str, Json]) -> None:
        self._cluster_queues = cluster_queues
        self._objects = {(QUEUE, name): obj for name, obj in cluster_queues.items()}
        self._objects |= {(COHORT, name): obj for name, obj in cohorts.items()}
        self._paths: dict[Holder, list[Holder]] = {}
        self._heights: dict[Holder, int] = {}

    def path(self, holder: Holder) -> list[Holder]:
        """A ClusterQueue or Cohort, and the cohorts above it up to the root."""
        if holder not in self._paths:
            self._paths[holder] = path_to_root(holder, self._objects.get)
        return self._paths[holder]

    def root(self, queue: str) -> Holder:
        """The top of a ClusterQueue's tree, which is the ClusterQueue itself if it is in no cohort."""
        return self.path((QUEUE, queue))[-1]

    def siblings(self, queue: str) -> list[str]:
        """The other ClusterQueues in the tree of a ClusterQueue."""
        root = self.root(queue)
        return [other for other in self._cluster_queues if other != queue and root in self.path((QUEUE, other))]

    def height(self, holder: Holder) -> int:
        """How many levels lie below a cohort. A ClusterQueue has none."""
        if holder not in self._heights:
            paths = map(self.path, self._objects)
            self._heights[holder] = max(path.index(holder) for path in paths if holder in path)
        return self._heights[holder]
