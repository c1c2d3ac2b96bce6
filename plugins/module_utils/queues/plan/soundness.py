"""What is wrong with the queues as they would be, whatever runs in them."""

from __future__ import annotations

from ...kube.objects import Json, is_terminating
from ...kueue.admission.cohorts import parent_of
from .. import kinds
from ..kinds import Key, Objects, ancestry, flavor_quotas, references
from .claims import changed_fields
from .immutable import forbidden_change
from .snapshot import Snapshot


def fault(key: Key, snapshot: Snapshot, after: Objects) -> str:
    """Why a declared object must not be written; empty if it may be."""
    obj, old = after[key], snapshot.objects.get(key)
    if key.namespace and key.namespace not in snapshot.namespaces:
        return f"Namespace {key.namespace} does not exist, or is being deleted. Create it first."
    if old and (problem := forbidden_change(key.kind, old, obj, snapshot.schemas[key.kind])):
        return problem
    if missing := _missing(obj, after, kinds.FLAVOR, kinds.TOPOLOGY):
        return f"It names {missing}, which the cluster would not have, so it would admit nothing. Declare that too."
    if key.kind in (kinds.COHORT, kinds.CLUSTER_QUEUE):
        return _cycle(key, after) or _limit_without_cohort(obj)
    return ""


def doubt(key: Key, before: Objects, after: Objects) -> str:
    """A sentence about an object that is of no use yet, since another is missing. Empty if none is."""
    if key.kind == kinds.CLUSTER_QUEUE and (key not in before or changed_fields(before[key], after[key])):
        return ""  # The judgement of its edit says what it could admit.
    if missing := _missing(after[key], after, kinds.CLUSTER_QUEUE, kinds.CHECK, kinds.PROVISIONING_CONFIG):
        return f"it names {missing}, which the cluster does not have. Declare that before work is sent there."
    return ""


def _missing(obj: Json, objects: Objects, *of_kinds: str) -> str:
    named = (key for key in references(obj) if key.kind in of_kinds)
    return ", ".join(str(key) for key in named if key not in objects or is_terminating(objects[key]))


def _cycle(key: Key, objects: Objects) -> str:
    """The error if the cohorts above an object form a cycle; empty if they do not."""
    path = ancestry(objects, key)
    again = parent_of(objects.get(path[-1]))
    if not again:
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
