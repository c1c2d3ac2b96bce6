"""The fields that cannot change once an object exists. Which these are depends on the cluster's Kueue."""

from __future__ import annotations

from ...kube.objects import Json, dig
from ...kueue.api.flavors import topology_of
from ..kinds import CHECK, FLAVOR, LOCAL_QUEUE, TOPOLOGY
from .claims import changed_fields

_HOSTNAME = "kubernetes.io/hostname"
_UNCHANGED = "self == oldSelf"


def forbidden_change(kind: str, old: Json, new: Json, schema: Json) -> str:
    """Why the object cannot be changed in this way; empty if it can."""
    changed = changed_fields(old, new)
    spec_schema = dig(schema, "properties", "spec")
    fixed: set[str] = set()
    if kind == LOCAL_QUEUE:
        fixed = {"spec.clusterQueue"}
    elif kind == CHECK:
        fixed = {"spec.controllerName"}
    elif kind == FLAVOR and topology_of(old):
        fixed = _fixed_with_topology(changed, _rules_on_updates(spec_schema))
    elif kind == TOPOLOGY and "spec.levels" in changed:
        if _HOSTNAME not in _rules_on_updates(dig(spec_schema, "properties", "levels")):
            fixed = {"spec.levels"}
        elif not levels_of(old)[-1:] == levels_of(new)[-1:] == [_HOSTNAME]:
            return (
                f"spec.levels of a Topology can change only while {_HOSTNAME} is the last, before and after. "
                "Declare the new one under another name."
            )
    if forbidden := sorted(fixed & changed):
        return f"{' and '.join(forbidden)} of a {kind} is immutable. Declare the new one under another name."
    return ""


def levels_of(topology: Json | None) -> list[str]:
    return [level["nodeLabel"] for level in dig(topology, "spec", "levels") or []]


def _fixed_with_topology(changed: set[str], rules: str) -> set[str]:
    """The immutable fields of a flavor that has a topology, by the validation rules of its schema."""
    if _UNCHANGED in rules:
        return changed
    fixed = {"spec.topologyName", "spec.nodeLabels"}
    if "tolerations" in rules or not rules:
        fixed.add("spec.tolerations")
    return fixed


def _rules_on_updates(schema: Json | None) -> str:
    """The text of the schema's validation rules that compare a value with its old one.

    Every account may read these, while it may not be allowed to read Kueue's version or to try a dry run.
    """
    rules = [each["rule"] for each in dig(schema, "x-kubernetes-validations") or []]
    return "\n".join(rule for rule in rules if "oldSelf" in rule)
