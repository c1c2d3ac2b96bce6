"""What an object should look like, and the smallest patch that gets it there."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..kube.errors import Failure
from ..kube.objects import PREFIX, Json, annotations_of, dig

# A label: the module that created the object. Nothing without it is ever deleted.
CREATED_BY = f"{PREFIX}created-by"
# An annotation: the fields that we set. It tells a field that we no longer want from one that someone else set.
MANAGED_FIELDS = f"{PREFIX}managed-fields"

LABEL = "metadata.labels."
ANNOTATION = "metadata.annotations."
_OWNERS = "metadata.ownerReferences"

# Values by path. A path has at most three steps, so that the last may hold dots: metadata.labels.example.com/x
Fields = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Desired:
    owners: list[Json]
    # Kept at these values. None means that the field must not be there.
    managed: Fields
    # Filled in where the object has no value.
    unless_set: Fields = field(default_factory=dict)
    # Written once, and then left to others.
    on_create: Fields = field(default_factory=dict)
    # What the owner asks for, but does not get where the object has another value.
    requested: Fields = field(default_factory=dict)
    # For the fields that can be spelled in several ways: what a value means.
    meanings: Mapping[str, Callable[[Any], object]] = field(default_factory=dict)
    # Whether to remove a field that an earlier run set and that is no longer managed.
    removes_former: bool = True

    def new_object(self, namespace: str, name: str, maker: str) -> Json:
        identity = {"metadata.namespace": namespace or None, "metadata.name": name, _OWNERS: self.owners or None}
        marks = {LABEL + CREATED_BY: maker, ANNOTATION + MANAGED_FIELDS: self._record()}
        return _with_all({}, present({**self.on_create, **self.unless_set, **self.managed, **identity, **marks}))

    def drift(self, obj: Json) -> dict[str, Any]:
        """The fields of `obj` that are wrong, with their right values."""
        former = _recorded(obj) if self.removes_former else []
        dropped = dict.fromkeys(path for path in former if path not in self.unless_set)
        unset = {path: value for path, value in self.unless_set.items() if not value_at(obj, path)}
        wanted = {**dropped, **unset, **self.managed}
        return {path: value for path, value in sorted(wanted.items()) if not self._has(obj, path, value)}

    def overruled(self, obj: Json) -> str:
        """Describe the values that `obj` keeps against its owner's request; empty if there are none."""
        kept = {path: value for path, value in self.requested.items() if value_at(obj, path) not in (None, value)}
        return ", ".join(f"{path} stays {value_at(obj, path)} instead of {value}" for path, value in kept.items())

    def corrected(self, obj: Json) -> Json:
        """A copy of `obj` with its wrong fields put right, and its record of managed fields up to date."""
        return _with_all(obj, {**self.drift(obj), ANNOTATION + MANAGED_FIELDS: self._record()})

    def _has(self, obj: Json, path: str, wanted: Any) -> bool:
        meaning, live = self.meanings.get(path), value_at(obj, path)
        try:
            return bool(meaning(live) == meaning(wanted) if meaning else live == wanted)
        except Failure:
            return False

    def _record(self) -> str:
        return ",".join(sorted(present(self.managed)))


def present(fields: Fields) -> dict[str, Any]:
    """The fields whose value is not None."""
    return {path: value for path, value in fields.items() if value is not None}


def prefixed(prefix: str, values: Mapping[str, str]) -> dict[str, str]:
    return {prefix + key: value for key, value in values.items()}


def value_at(obj: Json | None, path: str) -> Any:
    return dig(obj, *path.split(".", 2))


def merge_patch(before: Any, after: Any) -> Any:
    """The JSON merge patch that turns one value into the other."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    changed = {key: merge_patch(before.get(key), value) for key, value in after.items() if before.get(key) != value}
    return dict.fromkeys(before.keys() - after.keys()) | changed


def _recorded(obj: Json) -> list[str]:
    """The paths of the fields that an earlier run recorded as managed."""
    paths = annotations_of(obj).get(MANAGED_FIELDS, "").split(",")
    return [path for path in paths if path.startswith(("spec.", LABEL, ANNOTATION))]


def _with_all(obj: Json, fields: Fields) -> Json:
    for path, value in fields.items():
        obj = _with(obj, path.split(".", 2), value)
    return obj


def _with(obj: Json, steps: list[str], value: Any) -> Json:
    """A copy with the value set. None removes it, and a parent that this leaves empty."""
    key, *rest = steps
    if rest:
        value = _with(obj.get(key) or {}, rest, value) or None
    return {name: kept for name, kept in {**obj, key: value}.items() if kept is not None}
