"""Nodes, and whether Kubernetes' scheduler could put a pod on one if it were empty."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from .objects import Json, condition, dig, labels_of, name_of
from .quantity import Amounts, format_quantity, parse_amounts
from .reasons import Code, Reason
from .selectors import Requirement, Selector

# The key under which a node's name is matched, for the matchFields of an affinity.
NAME_FIELD = "metadata.name"
_REQUIRED = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
_UNREACHABLE = "node.kubernetes.io/unreachable"
# These come and go, and say nothing of what a node is for.
_TRANSIENT_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeleted",
    "DeletionCandidate",
)


class NoNode(Code):
    """Why no node can run a pod, in the order in which nodes are ruled out."""

    FLAVOR_CONTRADICTS = "Its node selector has another {key} than its flavor."
    NONE_SELECTED = "No node has the labels that it and its flavors select."
    NODE_TAINTED = "It does not tolerate the taint {taint} of node {node}."
    NODE_TOO_SMALL = "It needs {needed} {resource}, and node {node} has {allocatable}."
    NODE_UNAVAILABLE = "Node {node} is cordoned or not ready."


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    @classmethod
    def of(cls, taint: Json) -> Taint:
        return cls(taint["key"], taint.get("value", ""), taint["effect"])

    def is_tolerated(self, tolerations: Iterable[Json]) -> bool:
        """Whether a pod with these tolerations may go where this taint is."""
        return self.effect == "PreferNoSchedule" or any(map(self._is_matched_by, tolerations))

    def _is_matched_by(self, toleration: Json) -> bool:
        if (toleration.get("key") or self.key) != self.key or (toleration.get("effect") or self.effect) != self.effect:
            return False
        operator, value = toleration.get("operator") or "Equal", toleration.get("value", "")
        if operator in ("Lt", "Gt"):
            if not all(text.removeprefix("-").isdecimal() for text in (value, self.value)):
                return False
            return int(self.value) < int(value) if operator == "Lt" else int(self.value) > int(value)
        return operator == "Exists" or bool(value == self.value)


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: dict[str, str]
    # Those that keep pods out, and that last.
    taints: frozenset[Taint]
    allocatable: Amounts
    # False while it is cordoned, unreachable or not ready.
    available: bool = True

    def has(self, labels: Mapping[str, str]) -> bool:
        return labels.items() <= self.labels.items()


@dataclass(frozen=True, slots=True)
class NodeSelection:
    """The nodes that a pod asks for, by its node selector and its required affinity."""

    # A node must match one of them.
    terms: tuple[Selector, ...]

    @classmethod
    def of(cls, pod_spec: Json) -> NodeSelection:
        terms = []
        for term in dig(pod_spec, *_REQUIRED) or [{}]:
            expressions = [*(term.get("matchExpressions") or ()), *(term.get("matchFields") or ())]
            selector = {"matchLabels": pod_spec.get("nodeSelector"), "matchExpressions": expressions}
            terms.append(Selector.from_api(selector))
        return cls(tuple(terms))

    @property
    def requirements(self) -> set[Requirement]:
        return {each for term in self.terms for each in term.requirements}

    def selects(self, node: Node) -> bool:
        labels = node.labels | {NAME_FIELD: node.name}
        return any(term.matches(labels) for term in self.terms)

    def takes_flavor(self, labels: Mapping[str, str], keys: Collection[str]) -> bool:
        """Whether a flavor's node labels match, when Kueue compares only these keys."""
        return any(all(each.matches(labels) for each in term.requirements if each.key in keys) for term in self.terms)


def read_node(obj: Json) -> Node:
    taints = [Taint.of(taint) for taint in dig(obj, "spec", "taints") or []]
    lasting = [
        each for each in taints if each.effect != "PreferNoSchedule" and not each.key.startswith(_TRANSIENT_TAINTS)
    ]
    allocatable = {name: amount for name, amount in parse_amounts(dig(obj, "status", "allocatable")).items() if amount}
    is_down = dig(condition(obj, "Ready"), "status") in ("False", "Unknown")
    is_unreachable = any(taint.key == _UNREACHABLE for taint in taints)
    available = not (is_down or is_unreachable or dig(obj, "spec", "unschedulable"))
    return Node(name_of(obj), labels_of(obj), frozenset(lasting), allocatable, available)


def why_no_node(
    nodes: Iterable[Node], pod_spec: Json, requests: Amounts, flavors: Sequence[Json] = ()
) -> Reason | None:
    """Why none of the nodes could run such a pod even if it were empty. None if one could.

    `requests` are one pod's. Kueue adds the nodeLabels and the tolerations of `flavors` to the pod, and the API server
    adds a toleration for each extended resource, as the admission plugin ExtendedResourceToleration does.
    The reason is about a node that came nearest to fitting.
    """
    selector = dict(pod_spec.get("nodeSelector") or {})
    tolerations = list(pod_spec.get("tolerations") or ())
    for flavor in flavors:
        tolerations += dig(flavor, "spec", "tolerations") or ()
        for key, value in (dig(flavor, "spec", "nodeLabels") or {}).items():
            if selector.setdefault(key, value) != value:
                return NoNode.FLAVOR_CONTRADICTS(key=key)
    for resource in requests:
        if "/" in resource:
            tolerations.append({"key": resource, "operator": "Exists", "effect": "NoSchedule"})
    selection = NodeSelection.of(pod_spec | {"nodeSelector": selector})
    reasons = [NoNode.NONE_SELECTED()]
    for node in nodes:
        if node.has(selector) and selection.selects(node):
            reason = _why_not_on(node, tolerations, requests)
            if reason is None:
                return None
            reasons.append(reason)
    order: list[Code] = list(NoNode)
    return max(reasons, key=lambda reason: order.index(reason.code))


def _why_not_on(node: Node, tolerations: Sequence[Json], requests: Amounts) -> Reason | None:
    for taint in sorted(node.taints):
        if not taint.is_tolerated(tolerations):
            return NoNode.NODE_TAINTED(taint=taint.key, node=node.name)
    for resource, amount in requests.items():
        if amount > node.allocatable.get(resource, 0):
            allocatable = format_quantity(node.allocatable.get(resource, Fraction(0)), resource)
            needed = format_quantity(amount, resource)
            return NoNode.NODE_TOO_SMALL(needed=needed, resource=resource, node=node.name, allocatable=allocatable)
    return None if node.available else NoNode.NODE_UNAVAILABLE(node=node.name)
