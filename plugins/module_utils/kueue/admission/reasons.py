"""Why Kueue does not admit a Workload, or why the model cannot tell. Each is a clause for the middle of a message."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from ...kube.quantity import format_quantity
from ...kube.reasons import Code, Reason


class NotAdmitted(Code):
    HELD = "ClusterQueue {queue} is on hold"
    NAMESPACE_NOT_SELECTED = "its namespaceSelector does not match {namespace}"
    RESOURCE_NOT_COVERED = "ClusterQueue {queue} does not cover {resource}"
    FAIR_SHARING_DECIDES = "fair sharing decides whom ClusterQueue {queue} preempts"
    PARTIAL_ADMISSION_DECIDES = "ClusterQueue {queue} may admit it with fewer pods"
    CHECK_DECIDES = "the admission check {check} of ClusterQueue {queue} decides"
    FLAVOR_MISSING = "the flavor {flavor} does not exist"
    TAINT_NOT_TOLERATED = "it does not tolerate the taint {taint} of the flavor {flavor}"
    OTHER_NODES_SELECTED = "it selects another {label} than the flavor {flavor} has"
    NO_TOPOLOGY = "it asks for a topology, and the flavor {flavor} has none"
    NO_TOPOLOGY_LEVEL = "the topology of the flavor {flavor} has no level {level}"
    TOPOLOGY_NOT_REQUESTED = "it asks for no topology, and not all flavors are topology-aware like {flavor}"
    NO_QUOTA = "the flavor {flavor} has no quota for {resource}"
    QUOTA_TOO_SMALL = "it needs {needed} {resource}, and can have at most {available} of the flavor {flavor}"
    QUOTA_IN_USE = "it needs {needed} {resource}, and {available} of the flavor {flavor} is free"
    TOPOLOGY_DECIDES = "the room on the nodes of the topology-aware flavor {flavor} decides"


@dataclass(frozen=True, slots=True)
class Amount:
    """A figure for code, which a message shows as a Kubernetes quantity."""

    value: Fraction
    resource: str

    def __str__(self) -> str:
        return format_quantity(self.value, self.resource)


def shortage(code: NotAdmitted, pool: tuple[str, str], needed: Fraction, available: Fraction) -> Reason:
    """A reason about the quota of one flavor's resource."""
    flavor, resource = pool
    return code(
        flavor=flavor, resource=resource, needed=Amount(needed, resource), available=Amount(available, resource)
    )
