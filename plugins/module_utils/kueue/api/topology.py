"""Topology-aware scheduling: what a pod set asks for, and where a Workload says that its pods are."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kube.objects import Json, dig
from ..reasons.charging import ChargeProblem
from .marks import KUEUE

HOSTNAME = "kubernetes.io/hostname"
UNCONSTRAINED = f"{KUEUE}podset-unconstrained-topology"
_REQUIRED = f"{KUEUE}podset-required-topology"
_PREFERRED = f"{KUEUE}podset-preferred-topology"
_SLICE = f"{KUEUE}podset-slice-required-topology"
_SLICE_SIZE = f"{KUEUE}podset-slice-size"
_LAYERS = f"{KUEUE}podset-slice-required-topology-constraints"
_GROUP = f"{KUEUE}podset-group-name"
_ANNOTATIONS = (_REQUIRED, _PREFERRED, UNCONSTRAINED, _SLICE, _LAYERS)
_RANK_FIELDS = {"podIndexLabel", "subGroupIndexLabel", "subGroupCount"}
_BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "False", "FALSE"), False
)


def is_annotated(annotations: Mapping[str, str]) -> bool:
    """Whether a pod has a topology annotation. If so, Kueue counts it on its node only through an assignment."""
    return any(key in annotations for key in _ANNOTATIONS)


def annotations_in(annotations: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """The annotations that make up a topologyRequest, as pairs. Empty if they ask for no topology."""
    keys = (*_ANNOTATIONS, _SLICE_SIZE, _GROUP) if is_annotated(annotations) else ()
    return tuple((key, annotations[key]) for key in keys if key in annotations)


def request_of(annotations: Mapping[str, str]) -> Json:
    """The topologyRequest of a template with these annotations. Without it, evicted work would never start again."""
    request: Json = {}
    try:
        if _REQUIRED in annotations:
            request["required"] = annotations[_REQUIRED]
        elif _PREFERRED in annotations:
            request["preferred"] = annotations[_PREFERRED]
        elif UNCONSTRAINED in annotations:
            request["unconstrained"] = _BOOLEANS[annotations[UNCONSTRAINED]]
        if _GROUP in annotations and request.keys() & {"required", "preferred"}:
            request["podSetGroupName"] = annotations[_GROUP]
        if _LAYERS in annotations:
            request["podsetSliceRequiredTopologyConstraints"] = [
                {"topology": str(layer["topology"]), "size": int(layer["size"])}
                for layer in json.loads(annotations[_LAYERS])
            ]
        elif _SLICE in annotations:
            request["podSetSliceRequiredTopology"] = annotations[_SLICE]
            request["podSetSliceSize"] = int(annotations[_SLICE_SIZE])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        named = ", ".join(sorted(annotations))
        raise Failure(ChargeProblem.BAD_TOPOLOGY_ANNOTATION(named=named)) from None
    return request


def is_constraint(request: Json) -> bool:
    """Whether a topologyRequest asks for anything, besides naming the labels that order pods by rank."""
    return not request.keys() <= _RANK_FIELDS


def names_a_placement(request: Json) -> bool:
    """Whether a topologyRequest says how close its pods must be. Kueue takes any other for unconstrained."""
    return not request.keys().isdisjoint(("required", "preferred", "unconstrained"))


def running_request(stored: Json, *, assigned: bool) -> Json:
    """The topologyRequest that Kueue expects of a running pod set, given that of its Workload."""
    if assigned and not names_a_placement(stored):
        return stored | {"unconstrained": True}
    return stored


def levels_asked(request: Json) -> set[str]:
    """The node labels that a topologyRequest names as levels."""
    named = (request.get(key) for key in ("required", "preferred", "podSetSliceRequiredTopology"))
    layers = (layer["topology"] for layer in request.get("podsetSliceRequiredTopologyConstraints", ()))
    return {*filter(None, named), *layers}


def levels_of(topology: Json) -> tuple[str, ...]:
    return tuple(level["nodeLabel"] for level in dig(topology, "spec", "levels") or ())


@dataclass(frozen=True, slots=True)
class Domains:
    """A topologyAssignment: how many pods are in each domain, which is one value for each level."""

    levels: tuple[str, ...]
    counts: tuple[tuple[tuple[str, ...], int], ...]

    @classmethod
    def of_nodes(cls, levels: tuple[str, ...], nodes: Iterable[Mapping[str, str]]) -> Domains:
        """The assignment for pods that are on these nodes. `nodes` has the labels of each pod's node."""
        # With the levels above a hostname, Kueue accepts the assignment and counts nothing.
        levels = (HOSTNAME,) if levels[-1] == HOSTNAME else levels
        counts = Counter(tuple(labels.get(level, "") for level in levels) for labels in nodes)
        return cls(levels, tuple(sorted(counts.items())))

    @classmethod
    def decode(cls, assignment: Json) -> Domains:
        """Read a topologyAssignment of either API version."""
        counts: Counter[tuple[str, ...]] = Counter()
        for domain in assignment.get("domains") or ():
            counts[tuple(domain["values"])] += domain["count"]
        for each in assignment.get("slices") or ():
            size, pods = each["domainCount"], each["podCounts"]
            domains = zip(*(_values(level, size) for level in each["valuesPerLevel"]), strict=False)
            pod_counts = pods.get("individual") or [pods.get("universal")] * size
            for domain, count in zip(domains, pod_counts, strict=False):
                counts[domain] += count
        return cls(tuple(assignment["levels"]), tuple(sorted(counts.items())))

    def encode(self, api_version: str) -> Json:
        if api_version == "v1beta1":
            domains = [{"values": list(domain), "count": count} for domain, count in self.counts]
            return {"levels": list(self.levels), "domains": domains}
        by_level = zip(*(domain for domain, _count in self.counts), strict=True)
        one_slice = {
            "domainCount": len(self.counts),
            "valuesPerLevel": [{"individual": {"roots": list(values)}} for values in by_level],
            "podCounts": {"individual": [count for _domain, count in self.counts]},
        }
        return {"levels": list(self.levels), "slices": [one_slice]}


def _values(level: Json, size: int) -> list[str]:
    """Expand one entry of valuesPerLevel to a value for each of the slice's `size` domains."""
    if "individual" not in level:
        return [level["universal"]] * size
    each = level["individual"]
    return [f"{each.get('prefix', '')}{root}{each.get('suffix', '')}" for root in each["roots"]]
