"""All that a survey is made from."""

from __future__ import annotations

from dataclasses import dataclass

from ...kube.quantity import Amounts
from ...kueue.model.snapshot import Snapshot
from .nodes import Node
from .running import RunningPod


@dataclass(frozen=True, slots=True)
class Cluster:
    # The import's snapshot, with every kind selected.
    snapshot: Snapshot
    nodes: list[Node]
    pods: list[RunningPod]
    # By node, what the pods of other namespaces hold.
    others: dict[str, Amounts]
