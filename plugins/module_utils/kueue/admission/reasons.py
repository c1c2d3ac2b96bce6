"""Why Kueue does not admit a Workload, or why the model cannot tell. Only this file turns a reason into words."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction

from ...kube.quantity import format_quantity


class Code(Enum):
    # The subject is a ClusterQueue.
    HELD = auto()
    NAMESPACE_NOT_SELECTED = auto()
    RESOURCE_NOT_COVERED = auto()
    FAIR_SHARING_DECIDES = auto()
    PARTIAL_ADMISSION_DECIDES = auto()
    CHECK_DECIDES = auto()
    # The subject is a flavor.
    FLAVOR_MISSING = auto()
    TAINT_NOT_TOLERATED = auto()
    OTHER_NODES_SELECTED = auto()
    NO_TOPOLOGY = auto()
    NO_TOPOLOGY_LEVEL = auto()
    TOPOLOGY_NOT_REQUESTED = auto()
    NO_QUOTA = auto()
    QUOTA_TOO_SMALL = auto()
    QUOTA_IN_USE = auto()
    TOPOLOGY_DECIDES = auto()


_CLAUSES = {
    Code.HELD: "ClusterQueue {subject} is on hold",
    Code.NAMESPACE_NOT_SELECTED: "its namespaceSelector does not match {detail}",
    Code.RESOURCE_NOT_COVERED: "ClusterQueue {subject} does not cover {detail}",
    Code.FAIR_SHARING_DECIDES: "fair sharing decides whom ClusterQueue {subject} preempts",
    Code.PARTIAL_ADMISSION_DECIDES: "ClusterQueue {subject} may admit it with fewer pods",
    Code.CHECK_DECIDES: "the admission check {detail} of ClusterQueue {subject} decides",
    Code.FLAVOR_MISSING: "the flavor {subject} does not exist",
    Code.TAINT_NOT_TOLERATED: "it does not tolerate the taint {detail} of the flavor {subject}",
    Code.OTHER_NODES_SELECTED: "it selects another {detail} than the flavor {subject} has",
    Code.NO_TOPOLOGY: "it asks for a topology, and the flavor {subject} has none",
    Code.NO_TOPOLOGY_LEVEL: "the topology of the flavor {subject} has no level {detail}",
    Code.TOPOLOGY_NOT_REQUESTED: "it asks for no topology, and not all flavors are topology-aware like {subject}",
    Code.NO_QUOTA: "the flavor {subject} has no quota for {detail}",
    Code.QUOTA_TOO_SMALL: "it needs {needed} {detail}, and can have at most {available} of the flavor {subject}",
    Code.QUOTA_IN_USE: "it needs {needed} {detail}, and {available} of the flavor {subject} is free",
    Code.TOPOLOGY_DECIDES: "the room on the nodes of the topology-aware flavor {subject} decides",
}


@dataclass(frozen=True, slots=True)
class Reason:
    code: Code
    # The name of a ClusterQueue or of a flavor.
    subject: str
    # The resource, taint, label, level, namespace or check that the code is about.
    detail: str = ""
    # For a reason about quota, amounts of that resource.
    needed: Fraction = Fraction(0)
    available: Fraction = Fraction(0)

    def __str__(self) -> str:
        """A clause for the middle of a message."""
        return _CLAUSES[self.code].format(
            subject=self.subject,
            detail=self.detail,
            needed=format_quantity(self.needed, self.detail),
            available=format_quantity(self.available, self.detail),
        )
