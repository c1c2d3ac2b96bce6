"""What one pod of a pod set costs in a ClusterQueue."""

from __future__ import annotations

import json
from fractions import Fraction

from ....kube.errors import Failure
from ....kube.objects import Json, name_of
from ....kube.quantity import Amounts, add
from ...api.cluster_queues import covered_resources
from ...api.devices import claimed, renamed
from ...api.pod_sets import PodSet
from ...api.usage import charged, requests_of
from ...input.options import Options
from ...model.snapshot import Snapshot
from ...model.work import Work
from ...reasons.charging import ChargeProblem


class Charges:
    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self._catalog, self._settings = snapshot.catalog, snapshot.settings
        own = options.excluded_prefixes
        self._excluded = snapshot.settings.excluded_prefixes if own is None else own
        # Thousands of pods have a handful of sizes.
        self._known: dict[tuple[object, ...], Amounts] = {}

    def of_one_pod(self, work: Work, pod_set: PodSet, cluster_queue: Json) -> Amounts:
        key = name_of(cluster_queue), work.namespace, work.kind.is_pod, pod_set.demand
        if key not in self._known:
            self._known[key] = self._covered(self._usage(work, json.loads(pod_set.demand)), cluster_queue)
        return self._known[key]

    def _usage(self, work: Work, spec: Json) -> Amounts:
        catalog, settings = self._catalog, self._settings
        # A pod has had its defaults; only a template still lacks them.
        limit_ranges = () if work.kind.is_pod else catalog.limit_ranges.get(work.namespace, ())
        requests = requests_of(spec, limit_ranges, catalog.overheads, settings.version)
        usage = charged(requests, self._excluded, settings.transformations, settings.version)
        # Neither exclusions nor transformations touch what is charged for devices.
        as_devices = renamed(requests, catalog.devices, settings)
        return add(
            {name: amount for name, amount in usage.items() if name not in as_devices},
            *({new: requests[old]} for old, new in as_devices.items()),
            claimed(spec, work.namespace, catalog.devices, settings),
        )

    def _covered(self, usage: Amounts, cluster_queue: Json) -> Amounts:
        """The part of one pod's usage that the ClusterQueue covers. Fail on the rest, unless Kueue ignores it."""
        covered = covered_resources(cluster_queue)
        uncovered = sorted(name for name, amount in usage.items() if amount and name not in covered)
        if uncovered and not self._settings.ignores_uncovered:
            raise Failure(
                ChargeProblem.RESOURCE_NOT_COVERED(queue=name_of(cluster_queue), resources=", ".join(uncovered))
            )
        return {name: amount for name, amount in (usage | {"pods": Fraction(1)}).items() if name in covered}
