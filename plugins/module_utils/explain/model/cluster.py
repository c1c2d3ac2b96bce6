"""All that an explanation is made from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...kinds.base import Referred
from ...kinds.owners import Ref
from ...kube.nodes import Node
from ...kueue.api.local_queues import LocalQueue
from ...kueue.api.settings import Settings
from ...kueue.model.snapshot import Catalog
from ...routing.model import Routes
from .applicant import Applicant, Ask


class PendingPod(NamedTuple):
    """A pod that has no node."""

    namespace: str
    # The pod, and then the controllers above it.
    lineage: tuple[Ref, ...]
    ask: Ask
    # What the scheduler says, if it has found no node for it.
    unschedulable: str


@dataclass(frozen=True, slots=True)
class Cluster:
    # In seconds since the epoch.
    now: float
    # The labels of each namespace that exists; None where they may not be read.
    namespaces: Mapping[str, dict[str, str] | None]
    local_queues: Mapping[tuple[str, str], LocalQueue]
    applicants: Sequence[Applicant]
    catalog: Catalog = field(default_factory=Catalog)
    settings: Settings = field(default_factory=Settings)
    # Whether the ClusterQueues and all that they refer to may be read.
    sees_queues: bool = True
    # Whether the Workloads and LocalQueues of all namespaces may be read.
    sees_all: bool = True
    # The other kinds that bear on a manifest, and may not be read.
    unread: frozenset[str] = frozenset()
    # None if they were not read.
    nodes: Sequence[Node] | None = None
    pending_pods: Sequence[PendingPod] = ()
    # By the UID of each Job that has a controller, the name of that.
    parents: Mapping[str, str] = field(default_factory=dict)
    # For manifests: the routes by namespace, the objects that they refer to, and the kinds that the cluster lacks.
    routes: Mapping[str, Routes] = field(default_factory=dict)
    referred: Referred = field(default_factory=dict)
    unserved: frozenset[str] = frozenset()
    has_kueue: bool = True
    sees_routes: bool = True
