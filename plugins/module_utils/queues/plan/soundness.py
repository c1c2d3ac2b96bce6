"""What is wrong with the queues as they would be, whatever runs in them."""

from __future__ import annotations

from ...kube.objects import Json, dig, is_terminating
from ...kube.reasons import Reason
from ...kueue.admission.cohorts import parent_of
from ...kueue.api.flavors import topology_of
from ...kueue.api.topology import levels_of
from .. import kinds
from ..input.manifests import Manifest
from ..kinds import Key, Objects, ancestry, flavor_quotas, references
from ..reasons import QueueReason
from .claims import changed_fields
from .snapshot import Snapshot

_HOSTNAME = "kubernetes.io/hostname"


def why_unsound(manifest: Manifest, snapshot: Snapshot, after: Objects) -> Reason | None:
    """Why a declared object must not be written; None if it may be."""
    key, place = manifest.key, manifest.place()
    obj, old = after[key], snapshot.objects.get(key)
    if key.namespace and key.namespace not in snapshot.namespaces:
        return QueueReason.MISSING_NAMESPACE(place=place, namespace=key.namespace)
    if old and (reason := _forbidden_change(manifest, old, obj, snapshot.schemas[key.kind])):
        return reason
    if missing := _missing(obj, after, kinds.FLAVOR, kinds.TOPOLOGY):
        return QueueReason.MISSING_REFERENCE(place=place, missing=missing)
    if key.kind not in (kinds.COHORT, kinds.CLUSTER_QUEUE):
        return None
    if cycle := _cycle_above(key, after):
        return QueueReason.COHORT_CYCLE(place=place, cycle=" -> ".join(cycle))
    quotas = (quota for flavor in flavor_quotas(obj) for quota in flavor["resources"])
    limits = {name for quota in quotas for name in ("borrowingLimit", "lendingLimit") if name in quota}
    if limits and not parent_of(obj):
        return QueueReason.LIMIT_WITHOUT_COHORT(place=place, limit=min(limits))
    return None


def missing_reference_warning(key: Key, before: Objects, after: Objects) -> str:
    """A sentence about an object that is of no use yet, since another is missing. Empty if none is."""
    if key.kind == kinds.CLUSTER_QUEUE and (key not in before or changed_fields(before[key], after[key])):
        return ""  # Stranding reports what a new or edited ClusterQueue could not admit.
    if missing := _missing(after[key], after, kinds.CLUSTER_QUEUE, kinds.CHECK, kinds.PROVISIONING_CONFIG):
        return f"it names {missing}, which the cluster does not have. Declare that before work is sent there."
    return ""


def _missing(obj: Json, objects: Objects, *of_kinds: str) -> str:
    named = (key for key in references(obj) if key.kind in of_kinds)
    return ", ".join(str(key) for key in named if key not in objects or is_terminating(objects[key]))


def _cycle_above(key: Key, objects: Objects) -> list[str]:
    """The cohorts above an object that form a cycle, with the first again at the end. Empty if there is no cycle."""
    path = ancestry(objects, key)
    again = parent_of(objects.get(path[-1]))
    if not again:
        return []
    return [*(each.name for each in path[path.index(Key(kinds.COHORT, again)) :]), again]


def _forbidden_change(manifest: Manifest, old: Json, new: Json, schema: Json) -> Reason | None:
    """Why the object cannot be changed in this way. Which fields are immutable depends on the cluster's Kueue."""
    kind, changed = manifest.key.kind, changed_fields(old, new)
    spec_schema = dig(schema, "properties", "spec")
    fixed: set[str] = set()
    if kind == kinds.LOCAL_QUEUE:
        fixed = {"spec.clusterQueue"}
    elif kind == kinds.CHECK:
        fixed = {"spec.controllerName"}
    elif kind == kinds.FLAVOR and topology_of(old):
        rules = _rules_on_updates(spec_schema)
        fixed = {"spec.topologyName", "spec.nodeLabels"}
        if "self == oldSelf" in rules:
            fixed = changed
        elif "tolerations" in rules or not rules:
            fixed.add("spec.tolerations")
    elif kind == kinds.TOPOLOGY and "spec.levels" in changed:
        if _HOSTNAME not in _rules_on_updates(dig(spec_schema, "properties", "levels")):
            fixed = {"spec.levels"}
        elif not levels_of(old)[-1:] == levels_of(new)[-1:] == (_HOSTNAME,):
            return QueueReason.IMMUTABLE_LEVELS(place=manifest.place())
    if forbidden := sorted(fixed & changed):
        return QueueReason.IMMUTABLE_FIELD(place=manifest.place(), fields=" and ".join(forbidden), kind=kind)
    return None


def _rules_on_updates(schema: Json | None) -> str:
    """The text of the schema's validation rules that compare a value with its old one.

    Every account may read these, while it may not be allowed to read Kueue's version or to try a dry run.
    """
    rules = [each["rule"] for each in dig(schema, "x-kubernetes-validations") or []]
    return "\n".join(rule for rule in rules if "oldSelf" in rule)
