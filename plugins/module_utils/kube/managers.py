"""Who has set a field of an object."""

from __future__ import annotations

import json

from .objects import Json, annotations_of, dig

_GITOPS = ("argocd", "kustomize-controller", "helm-controller", "flux", "fleetagent", "configsync")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def managers_of(obj: Json, field: str) -> list[Json]:
    """The managedFields entries that own this field of the object's spec."""
    entries = obj["metadata"].get("managedFields") or []
    return [entry for entry in entries if dig(entry, "fieldsV1", "f:spec", f"f:{field}") is not None]


def writers_of(obj: Json, *path: str) -> set[str]:
    """The names of the field managers that own the field at this path, or any field below it."""
    steps = [f"f:{step}" for step in path]
    entries = obj["metadata"].get("managedFields") or []
    return {entry.get("manager", "") for entry in entries if dig(entry, "fieldsV1", *steps) is not None}


def gitops_owner(obj: Json, field: str) -> str:
    """The name of the GitOps controller that would revert a change of this field of the spec; empty if none."""
    for entry in managers_of(obj, field):
        is_gitops = any(name in entry.get("manager", "") for name in _GITOPS)
        if is_gitops and (entry.get("operation") == "Apply" or _was_declared(obj, field)):
            return str(entry["manager"])
    return ""


def last_applied(obj: Json) -> Json | None:
    """The manifest of the last client-side apply. None if there was none, or it cannot be read."""
    try:
        manifest = json.loads(annotations_of(obj)[_LAST_APPLIED])
    except (KeyError, ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None


def _was_declared(obj: Json, field: str) -> bool:
    """Whether the last client-side apply named this field of the spec. True if that cannot be told."""
    # A client-side apply also comes to own the default value, which Git never mentioned.
    manifest = last_applied(obj)
    return manifest is None or dig(manifest, "spec", field) is not None
