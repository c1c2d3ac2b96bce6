"""The routes of one namespace: all that a policy needs to know, as plain data.

A policy has this data twice: as CEL variables for the API server, and in an annotation for `decision.route_of`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, TypedDict

from ..kube.objects import PREFIX, Json, annotations_of, labels_of, name_of
from ..kueue.api import marks
from ..kueue.api.records import Record
from ..sync.desired import CREATED_BY

MAKER = "kueue_routing"
# An annotation on a binding: the rollout that it belongs to.
ROLLOUT = f"{PREFIX}rollout"
_BINDING_PREFIX = "batchops-routing-"
ROUTE, WARN, DENY = MODES = ("route", "warn", "deny")


class RouteRule(TypedDict):
    """A rule of the mapping. An empty condition always holds, and a rule with no queue skips."""

    labels: dict[str, str]
    namespaceLabels: dict[str, str]
    ownerLabels: dict[str, str]
    ownerKinds: list[str]
    resources: list[str]
    priorityClassName: str
    namePrefix: str
    toLocalQueue: str
    toPriorityClass: str


class Flavor(TypedDict):
    nodeLabels: dict[str, str]
    # The keys of a pod's node selector and affinity that Kueue compares with those labels.
    comparedKeys: list[str]
    # Those that a pod must tolerate by itself.
    taints: list[Json]


class ResourceGroup(TypedDict):
    resources: list[str]
    flavors: list[Flavor]


class Queue(TypedDict):
    """What a LocalQueue could ever admit."""

    # The names that a pod may request, and the beginnings of further names that cost nothing.
    resources: list[str]
    freePrefixes: list[str]
    groups: list[ResourceGroup]


@dataclass(frozen=True, slots=True)
class Routes(Record):
    """On a policy: which new work goes to which queue, in the namespaces that it is bound to."""

    mode: str
    # The version of Kueue's API in which the policy watches the LocalQueues.
    kueue_api: str
    # The names of the kinds that are routed, and the requirements of the import's label selector.
    kinds: list[str]
    selector: list[Json]
    rules: list[RouteRule]
    # The mapping's queue_label, and the LocalQueue for each of its values.
    label: str
    queue_by_value: dict[str, str]
    # That label on the controllers whose templates lack it, by "Kind/name". A policy cannot read them.
    owners: dict[str, dict[str, str]]
    # Whether the namespace's label may speak for a controller that is not among those.
    namespace_decides: bool
    # The LocalQueues that could admit work, by name.
    queues: dict[str, Queue]
    priority_classes: list[str]
    # The pod templates of TrainJobs, by the "Kind/name" of their runtime.
    runtimes: dict[str, list[Json]]
    # The import's accept_risks, and its single_pod_owners as "kind.group".
    accepted: list[str]
    single_pod_owners: list[str]
    most_pod_sets: int
    # The lists of containers in which this Kueue cannot bear a repeated env name.
    unique_env: list[str]

    key = marks.ROUTES
    shape: ClassVar = {
        "mode": str,
        "kueueApi": str,
        "kinds": list,
        "selector": list,
        "rules": list,
        "label": str,
        "queueByValue": dict,
        "owners": dict,
        "namespaceDecides": bool,
        "queues": dict,
        "priorityClasses": list,
        "runtimes": dict,
        "accepted": list,
        "singlePodOwners": list,
        "mostPodSets": int,
        "uniqueEnv": list,
    }


def binding_name(namespace: str) -> str:
    return _BINDING_PREFIX + namespace


def bound_namespace(binding: str) -> str:
    return binding.removeprefix(_BINDING_PREFIX)


def routes_in(policies_and_bindings: Iterable[Json]) -> dict[str, Routes]:
    """The routes that our bindings give their namespaces. Fails if those on a policy cannot be understood."""
    ours = [each for each in policies_and_bindings if labels_of(each).get(CREATED_BY) == MAKER]
    stored = {name_of(each): Routes.read(annotations_of(each)) for each in ours}
    found = {}
    for binding in ours:
        if routes := stored.get(binding["spec"].get("policyName")):
            found[bound_namespace(name_of(binding))] = routes
    return found
