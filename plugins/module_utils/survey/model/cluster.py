"""All that a survey is made from."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...kube.nodes import Node
from ...kube.quantity import Amounts
from ...kueue.model.snapshot import Snapshot
from .devices import Claims
from .running import RunningPod
from .shapes import Shape
from .teams import Share


@dataclass(frozen=True, slots=True)
class Cluster:
    # The import's snapshot, with every kind selected.
    snapshot: Snapshot
    # With the devices of their ResourceSlices among what is allocatable.
    nodes: list[Node]
    pods: list[RunningPod]
    shapes: list[Shape]
    claims: Claims
    # By node, what the pods of other namespaces hold.
    others: dict[str, Amounts] = field(default_factory=dict)
    # By team.
    shares: dict[str, Share] = field(default_factory=dict)

    @property
    def claimed_classes(self) -> set[str]:
        """The DeviceClasses that some work claims."""
        specs = ((shape.place.namespace, pods.spec) for shape in self.shapes for pods in shape.pod_sets)
        return {name for namespace, spec in specs for name in self.claims.by_class(namespace, spec)}
