"""Reading Kubernetes objects, which stay plain JSON so that no field is ever dropped."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

# Every label, annotation and field manager that this collection owns starts with this.
PREFIX = "scheduling.batchops.io/"
FIELD_MANAGER = "batchops-scheduling"


def dig(obj: Any, *path: str) -> Any:
    """The value at a path of keys, or None if any step is missing."""
    try:
        for key in path:
            obj = obj.get(key)
    except AttributeError:  # a step was None, a list or text
        return None
    return obj


def name_of(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def namespace_of(obj: Json) -> str:
    return str(obj["metadata"].get("namespace", ""))


def uid_of(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def version_of(obj: Json) -> str:
    """The object's resourceVersion. It is empty for an object that a dry run has created."""
    return str(obj["metadata"].get("resourceVersion", ""))


def stub_of(obj: Json) -> Json:
    """Just enough of an object to address this version of it."""
    kept = ("namespace", "name", "uid", "resourceVersion")
    return {"metadata": {key: obj["metadata"][key] for key in kept if key in obj["metadata"]}}


def labels_of(obj: Json) -> dict[str, str]:
    return dig(obj, "metadata", "labels") or {}


def annotations_of(obj: Json) -> dict[str, str]:
    return dig(obj, "metadata", "annotations") or {}


def owners_of(obj: Json) -> list[Json]:
    return dig(obj, "metadata", "ownerReferences") or []


def controller_of(obj: Json) -> Json | None:
    return next((owner for owner in owners_of(obj) if owner.get("controller")), None)


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def is_terminating(obj: Json) -> bool:
    return bool(obj["metadata"].get("deletionTimestamp"))


def pod_is_finished(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def condition(obj: Json, condition_type: str) -> Json | None:
    conditions: list[Json] = dig(obj, "status", "conditions") or []
    for each in conditions:
        if each.get("type") == condition_type:
            return each
    return None


def is_true(obj: Json, condition_type: str) -> bool:
    """Whether the object has this condition with the status True."""
    return bool(dig(condition(obj, condition_type), "status") == "True")


def controller_reference(owner: Json) -> Json:
    """The reference that makes `owner` the controller of another object."""
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name_of(owner),
        "uid": uid_of(owner),
        "controller": True,
        "blockOwnerDeletion": True,
    }


def parse_time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def nested(path: Sequence[str], value: object) -> Json:
    """An object that has only this value, at this path."""
    return {path[0]: nested(path[1:], value) if path[1:] else value}
