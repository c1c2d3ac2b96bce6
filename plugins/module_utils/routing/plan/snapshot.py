"""All that routes are made from."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...kinds.abilities import Queueable
from ...kube.objects import Json
from ...kueue.api.local_queues import LocalQueue
from ...kueue.api.settings import Settings
from ...kueue.model.snapshot import Catalog


@dataclass(frozen=True, slots=True)
class Snapshot:
    # The labels of each namespace in scope, where they may be read.
    namespaces: dict[str, dict[str, str] | None]
    # The import's kinds, as far as the cluster serves them.
    kinds: tuple[Queueable, ...]
    queues: dict[tuple[str, str], LocalQueue]
    catalog: Catalog
    settings: Settings
    # Deployments, StatefulSets and CronJobs, if the mapping has a queue_label.
    controllers: list[Json] = field(default_factory=list)
    # TrainingRuntimes and ClusterTrainingRuntimes, if TrainJobs are routed.
    runtimes: list[Json] = field(default_factory=list)
