"""What a manifest asks of its object, in the terms of the sync engine."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...kube.errors import Failure
from ...kube.managers import gitops_owner
from ...kube.objects import FIELD_MANAGER, Json, annotations_of, dig
from ...kube.quantity import parse_quantity
from ...kube.resources import Resource
from ...kueue.api import marks
from ...kueue.api.local_queues import NONE, LocalQueue
from ...sync.desired import ANNOTATION, LABEL, Desired, prefixed
from ...sync.plan import Claim, Rules
from ..input.manifests import Manifest

# The import takes a hold that its own field manager has set for one that it must release.
_FIELD_MANAGER = f"{FIELD_MANAGER}-queues"
STOP_POLICY = "spec.stopPolicy"
_QUANTITIES = ("nominalQuota", "borrowingLimit", "lendingLimit", "weight")
# In these, a key with an empty value is not the same as no key.
_MAPS = ("nodeLabels", "matchLabels", "parameters")


def rules_for(resource: Resource) -> Rules:
    return Rules(resource, "kueue_queues", field_manager=_FIELD_MANAGER)


def claim_for(manifest: Manifest, content: Json, live: Json | None) -> Claim:
    """The claim that makes an object's whole spec the manifest's. An undeclared stopPolicy is left to manual holds."""
    fields: Json = dict.fromkeys(fields_of(live or {})) | fields_of(content)
    kept: Json = {}
    if live and is_held_by_import(live):
        kept = {STOP_POLICY: fields.pop(STOP_POLICY, None)}
    elif not declared_policy(manifest) and not (live and gitops_owner(live, "stopPolicy")):
        fields.pop(STOP_POLICY, None)
    meanings: Json = {path: partial(_meaning, key=path.removeprefix("spec.")) for path in fields}
    meanings["spec.namespaceSelector"] = lambda selector: selector if selector is None else _meaning(selector) or {}
    metadata = prefixed(LABEL, manifest.labels) | prefixed(ANNOTATION, manifest.annotations)
    desired = Desired([], fields | metadata, unless_set=kept, meanings=meanings)
    return Claim(manifest.key.namespace, manifest.key.name, {}, desired)


def fields_of(obj: Json) -> Json:
    """What Kueue acts on, by path."""
    # A WorkloadPriorityClass has no spec.
    own = {name: obj[name] for name in ("value", "description") if name in obj}
    return own | prefixed("spec.", obj.get("spec") or {})


def changed_fields(before: Json | None, after: Json | None) -> set[str]:
    old, new = ({STOP_POLICY: NONE} | fields_of(side or {}) for side in (before, after))
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


def changed_since_plan(planned: Json | None, now: Json | None) -> bool:
    """Whether an object is no longer the one that the plan judged. A new status does not count."""
    if planned is None or now is None:
        return planned is not now
    hold_changed = annotations_of(planned).get(marks.HOLD) != annotations_of(now).get(marks.HOLD)
    return hold_changed or bool(changed_fields(planned, now))


def declared_policy(manifest: Manifest) -> str:
    return dig(manifest.content, "spec", "stopPolicy") or ""


def is_held_by_import(queue: Json) -> bool:
    try:
        return LocalQueue(queue).hold is not None
    except Failure:
        return True


def _meaning(value: Any, key: str = "") -> Any:
    """A value in a form to compare by. Kueue's webhook and controllers respell quantities, and drop what is empty."""
    if key in _QUANTITIES:
        return parse_quantity(value)
    if isinstance(value, dict) and key not in _MAPS:
        meant = ((name, _meaning(item, name)) for name, item in value.items())
        value = {name: item for name, item in meant if item is not None}
    elif isinstance(value, list):
        value = [_meaning(item) for item in value]
    return None if value in ("", [], {}) else value
