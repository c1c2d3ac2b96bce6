"""All that a survey is made from."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...kube.nodes import Node
from ...kube.quantity import Amounts
from ...kueue.model.snapshot import Snapshot
from .devices import Claims
from .hardware import accelerators_of
from .running import RunningPod
from .shapes import Shape, all_pods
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
    def has_pinned_cpu_work(self) -> bool:
        """Whether its selector or its size keeps some CPU batch work off an untainted node with accelerators."""
        open_hosts = [node for node in self.nodes if accelerators_of(node.allocatable) and not node.taints]
        shapes = [shape for shape in self.shapes if not (shape.place.is_service or accelerators_of(shape.resources))]
        for resource in ("cpu", "memory"):
            largest = max((pods.requests.get(resource, 0) for pods in all_pods(shapes)), default=0)
            if any(largest > node.allocatable.get(resource, 0) for node in open_hosts):
                return True
        selections = {pods.selection for pods in all_pods(shapes)}
        return not all(selection.selects(node) for selection in selections for node in open_hosts)

    @property
    def claimed_classes(self) -> set[str]:
        """The DeviceClasses that some work claims."""
        specs = ((shape.place.namespace, pods.spec) for shape in self.shapes for pods in shape.pod_sets)
        return {name for namespace, spec in specs for name in self.claims.by_class(namespace, spec)}
