"""What is wrong with the queues as they would be, whatever runs in them."""

from __future__ import annotations

from collections.abc import Iterator

from ...kube.objects import Json, dig, is_terminating
from ...kueue.api.cohorts import parent_of
from .. import kinds
from ..kinds import Key, Objects, ancestry, flavor_quotas, references
from .claims import changed_fields

_IMMUTABLE = {
    kinds.LOCAL_QUEUE: {"spec.clusterQueue"},
    kinds.TOPOLOGY: {"spec.levels"},
    kinds.CHECK: {"spec.controllerName"},
}
_IMMUTABLE_WITH_TOPOLOGY = {"spec.topologyName", "spec.nodeLabels", "spec.tolerations"}


def fault(key: Key, before: Objects, after: Objects, namespaces: frozenset[str]) -> str:
    """Why a declared object must not be written."""
    obj, old = after[key], before.get(key)
    if key.namespace and key.namespace not in namespaces:
        return f"Namespace {key.namespace} does not exist, or is being deleted. Create it first."
    fixed = _IMMUTABLE_WITH_TOPOLOGY if dig(old, "spec", "topologyName") else _IMMUTABLE.get(key.kind, set())
    if old and (changed := sorted(fixed & changed_fields(old, obj))):
        return f"{' and '.join(changed)} of a {key.kind} is immutable. Declare the new one under another name."
    if missing := _missing(obj, after, kinds.FLAVOR, kinds.TOPOLOGY):
        return f"It names {missing}, which the cluster would not have, so it would admit nothing. Declare that too."
    if key.kind in (kinds.COHORT, kinds.CLUSTER_QUEUE):
        return _cycle(key, after) or _limit_without_cohort(obj)
    return ""


def doubts(key: Key, before: Objects, after: Objects) -> Iterator[str]:
    """What is allowed, but seldom meant. Each is a sentence about the object."""
    obj = after[key]
    if missing := _missing(obj, after, kinds.CLUSTER_QUEUE, kinds.CHECK, kinds.PROVISIONING_CONFIG):
        yield f"it names {missing}, which the cluster does not have. No work is admitted through it until then."
    if key in before and not changed_fields(before[key], obj):
        return
    if key.kind == kinds.CLUSTER_QUEUE and dig(obj, "spec", "namespaceSelector") is None:
        yield "with no namespaceSelector it admits work from no namespace. For all, write namespaceSelector: {}."
    if key.kind == kinds.LOCAL_QUEUE and key.name == "default" and key not in before:
        yield "a LocalQueue of this name takes all new work in its namespace that names no queue."


def _missing(obj: Json, objects: Objects, *of_kinds: str) -> str:
    named = (key for key in references(obj) if key.kind in of_kinds)
    return ", ".join(str(key) for key in named if key not in objects or is_terminating(objects[key]))


def _cycle(key: Key, objects: Objects) -> str:
    path = ancestry(objects, key)
    if not (again := parent_of(objects.get(path[-1]))):
        return ""
    names = [each.name for each in path[path.index(Key(kinds.COHORT, again)) :]]
    return (
        f"The cohorts form a cycle ({' -> '.join([*names, again])}), which hangs Kueue so that no Job can be "
        "created. Remove one parentName."
    )


def _limit_without_cohort(obj: Json) -> str:
    quotas = (quota for flavor in flavor_quotas(obj) for quota in flavor["resources"])
    limits = sorted({name for quota in quotas for name in ("borrowingLimit", "lendingLimit") if name in quota})
    if limits and not parent_of(obj):
        return f"It has a {limits[0]} but is in no cohort. Remove the limit, or name the cohort."
    return ""
