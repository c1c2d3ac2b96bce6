"""What a LocalQueue could ever admit, so that no work is routed to where it would wait for ever."""

from __future__ import annotations

from fractions import Fraction

from ...kinds.abilities import MULTIKUEUE
from ...kube.errors import Failure
from ...kube.nodes import Taint
from ...kube.objects import Json, dig, is_terminating, name_of
from ...kueue.admission.eligibility import selects_namespace, unrequested_topology
from ...kueue.api.cluster_queues import checks_of, covered_resources, flavor_names, resource_groups
from ...kueue.api.flavors import node_labels_of
from ...kueue.api.usage import charged, requests_of
from ...kueue.api.versions import COMPARES_OWN_KEYS
from ..model import Flavor, Queue, ResourceGroup
from ..reasons import RouteProblem
from .snapshot import Snapshot


def describe_queue(namespace: str, name: str, snapshot: Snapshot) -> Queue:
    """The resources and flavors of a LocalQueue. Fails if it could admit nothing."""
    cluster_queue, settings = _working_cluster_queue(namespace, name, snapshot), snapshot.settings
    covered = covered_resources(cluster_queue)

    def charged_for(resource: str) -> set[str]:
        one = {resource: Fraction(1)}
        return set(charged(one, settings.excluded_prefixes, settings.transformations, settings.version))

    named = covered | {rule["input"] for rule in settings.transformations}
    resources = sorted(each for each in named if charged_for(each) <= covered)
    free_prefixes = [""] if settings.ignores_uncovered else sorted(settings.excluded_prefixes)
    limit_ranges = snapshot.catalog.limit_ranges.get(namespace, [])
    for resource in sorted(requests_of({"containers": [{}]}, limit_ranges, {}, settings.version)):
        if resource not in resources and not resource.startswith(tuple(free_prefixes)):
            raise Failure(RouteProblem.DEFAULT_NOT_COVERED(resource=resource, name=name_of(cluster_queue)))
    groups: list[ResourceGroup] = []
    for group in resource_groups(cluster_queue):
        in_group = [each for each in resources if charged_for(each).intersection(group["coveredResources"])]
        groups.append({"resources": in_group, "flavors": _flavors(group, cluster_queue, snapshot)})
    return {"resources": resources, "freePrefixes": free_prefixes, "groups": groups}


def _working_cluster_queue(namespace: str, name: str, snapshot: Snapshot) -> Json:
    """The ClusterQueue of a LocalQueue. Fails unless it admits from the namespace, or will once a hold is lifted."""
    catalog, local_queue = snapshot.catalog, snapshot.queues.get((namespace, name))
    if local_queue is None or is_terminating(local_queue.obj):
        raise Failure(RouteProblem.NO_LOCAL_QUEUE())
    name = local_queue.cluster_queue
    cluster_queue = catalog.cluster_queues.get(name)
    if cluster_queue is None or is_terminating(cluster_queue):
        raise Failure(RouteProblem.NO_CLUSTER_QUEUE(name=name))
    if not selects_namespace(cluster_queue, snapshot.namespaces[namespace]):
        raise Failure(RouteProblem.NAMESPACE_EXCLUDED(name=name))
    for flavor in flavor_names(cluster_queue):
        if flavor not in catalog.flavors:
            raise Failure(RouteProblem.QUEUE_INACTIVE(name=name, missing=f"ResourceFlavor {flavor}"))
    for check in checks_of(cluster_queue):
        if check not in catalog.admission_checks:
            raise Failure(RouteProblem.QUEUE_INACTIVE(name=name, missing=f"AdmissionCheck {check}"))
        if dig(catalog.admission_checks[check], "spec", "controllerName") == MULTIKUEUE:
            raise Failure(RouteProblem.RUNS_ELSEWHERE(name=name))
    return cluster_queue


def _flavors(group: Json, cluster_queue: Json, snapshot: Snapshot) -> list[Flavor]:
    """The flavors of a resource group that work without a topology annotation can get."""
    catalog, version = snapshot.catalog, snapshot.settings.version
    offered = [catalog.flavors[each["name"]] for each in group["flavors"]]
    compares_own_keys = version and version.has(*COMPARES_OWN_KEYS)
    all_keys = {key for flavor in offered for key in node_labels_of(flavor)}
    flavors: list[Flavor] = []
    for flavor in offered:
        if unrequested_topology(flavor, {}, cluster_queue, catalog):
            continue
        labels, tolerations = node_labels_of(flavor), dig(flavor, "spec", "tolerations") or ()
        taints = [
            each for each in dig(flavor, "spec", "nodeTaints") or () if not Taint.of(each).is_tolerated(tolerations)
        ]
        keys = sorted(labels if compares_own_keys else all_keys)
        flavors.append({"nodeLabels": labels, "comparedKeys": keys, "taints": taints})
    return flavors
