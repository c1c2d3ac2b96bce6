"""What the work that is to be imported refers to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...kube.client import Client, Selection
from ...kube.objects import Json, dig, name_of, namespace_of
from ...kube.resources import LIMIT_RANGES, PRIORITY_CLASSES, RUNTIME_CLASSES, Resource
from ...kube.scope import list_namespaces
from ..api.cluster_queues import checks_of, cohort_of
from ..api.flavors import node_labels_of
from ..model.snapshot import Catalog
from ..model.work import Work
from ..model.workloads import Placement
from .discovery import Kueue, if_allowed
from .placement import read_node_labels, read_topologies


def with_queues(catalog: Catalog, client: Client, kueue: Kueue, *, related: bool = True) -> Catalog:
    """Return the catalog with the ClusterQueues and their cohorts read afresh and, if `related`, their checks."""
    queues = kueue.by_name(client, "ClusterQueue")
    cohorts: dict[str, Json] = {}
    if any(map(cohort_of, queues.values())):
        cohorts = if_allowed(lambda: kueue.by_name(client, "Cohort")) or {}
    checks = kueue.by_name(client, "AdmissionCheck", related and any(map(checks_of, queues.values())))
    return replace(catalog, cluster_queues=queues, cohorts=cohorts, admission_checks=checks)


def _by_name(client: Client, resource: Resource, needed: object) -> dict[str, Json]:
    return {name_of(obj): obj for obj in client.list_all(Selection(resource))} if needed else {}


def read_catalog(client: Client, kueue: Kueue, works: list[Work], placed: Sequence[Placement] = ()) -> Catalog:
    """Read what `works`, and the imported work that is `placed`, refer to. A list is made only if they need it."""
    flavors = kueue.by_name(client, "ResourceFlavor", works or placed)
    jobs = [work for work in works if not work.kind.is_pod]
    topologies = read_topologies(client, kueue, flavors.values() if works else ())
    keys = {key for flavor in flavors.values() for key in node_labels_of(flavor)}
    keys.update(*(topologies or {}).values(), *(each.domains.levels for each in placed if each.domains))
    limit_ranges = defaultdict(list)
    for limit_range in list_namespaces(client, Selection(LIMIT_RANGES), {job.namespace for job in jobs}):
        limit_ranges[namespace_of(limit_range)].append(limit_range)
    runtimes = _by_name(
        client, RUNTIME_CLASSES, any("runtimeClassName" in each.demand for job in jobs for each in job.pod_sets)
    )
    catalog = Catalog(
        flavors=flavors,
        priority_classes=_by_name(client, PRIORITY_CLASSES, works),
        workload_priority_classes=kueue.by_name(client, "WorkloadPriorityClass", works),
        overheads={name: dig(runtime, "overhead", "podFixed") or {} for name, runtime in runtimes.items()},
        topologies=topologies,
        node_labels=read_node_labels(client, keys),
        limit_ranges=limit_ranges,
    )
    return with_queues(catalog, client, kueue, related=bool(works))
