"""What each pod set is charged, and to which flavors."""

from __future__ import annotations

import json
from dataclasses import replace
from fractions import Fraction

from ...kube.errors import Failure
from ...kube.objects import Json, name_of
from ...kube.quantity import Amounts, format_amounts, times
from ..api.cluster_queues import covered_resources
from ..api.pod_sets import PodSet
from ..api.usage import charged, requests_of
from ..input.options import Options
from ..model.snapshot import Snapshot
from ..model.work import Work
from .flavors import Places, choose_flavors
from .steps import Assignment


class Placer:
    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self._catalog, self._settings, self._options = snapshot.catalog, snapshot.settings, options
        # Thousands of pods have a handful of sizes.
        self._assignments: dict[tuple[object, ...], Assignment] = {}

    def assignment(self, work: Work, pod_set: PodSet, cluster_queue: Json) -> Assignment:
        # A pod has had its defaults; only a template still lacks them.
        defaults_from = "" if work.kind.is_pod else work.namespace
        nodes = frozenset(work.nodes(pod_set))
        placed = frozenset(tuple(self._catalog.node_labels.get(node, {}).items()) for node in nodes)
        # It holds no quota, so any flavor will do: a Ray group at zero, or an initializer that has finished.
        idle = bool(work.lead.operated) and not nodes and work.reclaimable(pod_set) == pod_set.count
        key = (name_of(cluster_queue), defaults_from, pod_set.name, pod_set.count, pod_set.demand, placed, idle)
        if key not in self._assignments:
            spec = json.loads(pod_set.demand)
            one_pod = self._usage(spec, defaults_from, cluster_queue)
            places = {} if idle else self._places(nodes, spec)
            flavors = choose_flavors(cluster_queue, self._catalog.flavors, one_pod, places, self._options.flavors)
            usage = format_amounts(times(one_pod, pod_set.count))
            self._assignments[key] = Assignment(pod_set.name, pod_set.count, flavors, usage)
        reclaimable = work.reclaimable(pod_set)
        return replace(self._assignments[key], reclaimable=reclaimable) if reclaimable else self._assignments[key]

    def _usage(self, spec: Json, namespace: str, cluster_queue: Json) -> Amounts:
        settings, own_prefixes = self._settings, self._options.excluded_prefixes
        requests = requests_of(spec, self._catalog.limit_ranges.get(namespace, ()), self._catalog.overheads)
        usage = charged(
            requests, settings.excluded_prefixes if own_prefixes is None else own_prefixes, settings.transformations
        )
        covered = covered_resources(cluster_queue)
        uncovered = sorted(name for name, amount in usage.items() if amount and name not in covered)
        if uncovered and not settings.ignores_uncovered:
            raise Failure(
                f"ClusterQueue {name_of(cluster_queue)} does not cover {', '.join(uncovered)}. "
                "Add quota for it, or list it in exclude_resource_prefixes and in Kueue's configuration."
            )
        return {name: amount for name, amount in (usage | {"pods": Fraction(1)}).items() if name in covered}

    def _places(self, nodes: frozenset[str], spec: Json) -> Places:
        known = self._catalog.node_labels
        if nodes:
            return {f"node {node}{'' if node in known else ', which is gone'}": known.get(node, {}) for node in nodes}
        return {"its node selector (it is on no node yet)": spec.get("nodeSelector") or {}}
