"""What keeps pods out of a ClusterQueue or off a flavor, however little else runs there."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction

from ...kube.nodes import NodeSelection, Taint
from ...kube.objects import Json, dig, name_of
from ...kube.reasons import Reason
from ...kube.selectors import Selector
from ..api.cluster_queues import flavor_names
from ..api.flavors import node_labels_of, topology_of
from ..api.topology import levels_asked
from ..model.snapshot import Catalog
from .quota import Pool, QuotaTrees
from .reasons import NotAdmitted, shortage


def selects_namespace(cluster_queue: Json | None, labels: Mapping[str, str] | None) -> bool:
    """Whether it admits from a namespace with these labels. Labels that could not be read are None, and match."""
    selector = dig(cluster_queue, "spec", "namespaceSelector")
    if selector is None:
        return False
    return labels is None or Selector.from_api(selector).matches(labels)


def untolerated_taint(flavor: Json, pod_spec: Json) -> Reason | None:
    """The first taint that keeps the pods off the flavor. The flavor's own tolerations count as theirs."""
    tolerations = [*(pod_spec.get("tolerations") or ()), *(dig(flavor, "spec", "tolerations") or ())]
    for taint in dig(flavor, "spec", "nodeTaints") or ():
        if not Taint.of(taint).is_tolerated(tolerations):
            return NotAdmitted.TAINT_NOT_TOLERATED(flavor=name_of(flavor), taint=taint["key"])
    return None


def selector_clash(flavor: Json, pod_spec: Json) -> Reason | None:
    """The node label of the flavor that the pods' node selector or affinity rules out."""
    labels, selection = node_labels_of(flavor), NodeSelection.of(pod_spec)
    compared = []
    for key in labels:
        compared.append(key)
        if not selection.takes_flavor(labels, compared):
            return NotAdmitted.OTHER_NODES_SELECTED(flavor=name_of(flavor), label=key)
    return None


def missing_topology(flavor: Json, request: Json, catalog: Catalog) -> Reason | None:
    """What the flavor lacks for a pod set's topologyRequest. A Topology that could not be read lacks nothing."""
    if request and not topology_of(flavor):
        return NotAdmitted.NO_TOPOLOGY(flavor=name_of(flavor))
    levels = (catalog.topologies or {}).get(topology_of(flavor))
    if levels and (lacking := levels_asked(request) - set(levels)):
        return NotAdmitted.NO_TOPOLOGY_LEVEL(flavor=name_of(flavor), level=min(lacking))
    return None


def unrequested_topology(flavor: Json, request: Json, cluster_queue: Json, catalog: Catalog) -> Reason | None:
    """A pod set with no topologyRequest gets a topology-aware flavor only where the ClusterQueue has no other sort."""
    if request or not topology_of(flavor):
        return None
    if all(topology_of(catalog.flavors[name]) for name in flavor_names(cluster_queue)):
        return None
    return NotAdmitted.TOPOLOGY_NOT_REQUESTED(flavor=name_of(flavor))


def beyond_quota(trees: QuotaTrees, queue: str, pool: Pool, amount: Fraction) -> Reason | None:
    """Why the ClusterQueue could not have this much of a flavor's resource, even by borrowing from an idle cohort."""
    most = trees.most(queue, pool)
    if amount <= most:
        return None
    return shortage(NotAdmitted.QUOTA_TOO_SMALL if most else NotAdmitted.NO_QUOTA, pool, amount, most)
