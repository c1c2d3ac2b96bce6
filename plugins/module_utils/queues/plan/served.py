"""A manifest as the cluster would store it: in the served version, with its defaults, without what it drops."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ...kube.errors import Failure
from ...kube.objects import Json
from ..input.manifests import Manifest
from ..kinds import CLUSTER_QUEUE

_STOP_SEARCH = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True, slots=True)
class Served:
    content: Json
    # The paths of the fields that the served version does not have.
    dropped: tuple[str, ...]


def as_served(manifest: Manifest, version: str, schema: Json) -> Served:
    content = manifest.content
    if manifest.key.kind == CLUSTER_QUEUE and manifest.version != version:
        content = content | {"spec": (_to_v1beta1 if version == "v1beta1" else _to_v1beta2)(content["spec"])}
    walk = _Walk(manifest)
    properties = {name: each for name, each in schema.get("properties", {}).items() if name != "status"}
    return Served(walk.conform(content, schema | {"properties": properties, "required": []}, ""), tuple(walk.dropped))


def _to_v1beta2(spec: Json) -> Json:
    spec = _renamed(spec, "cohort", "cohortName")
    if "admissionChecks" in spec and "admissionChecksStrategy" not in spec:
        spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": name} for name in spec.pop("admissionChecks")]}
    if fungibility := spec.get("flavorFungibility"):
        spec["flavorFungibility"] = {
            key: "MayStopSearch" if value == _STOP_SEARCH.get(key) else value for key, value in fungibility.items()
        }
    return spec


def _to_v1beta1(spec: Json) -> Json:
    spec = _renamed(spec, "cohortName", "cohort")
    if fungibility := spec.get("flavorFungibility"):
        spec["flavorFungibility"] = {
            key: _STOP_SEARCH.get(key, value) if value == "MayStopSearch" else value
            for key, value in fungibility.items()
        }
    return spec


def _renamed(spec: Json, old: str, new: str) -> Json:
    return {new if key == old else key: value for key, value in spec.items()}


@dataclass(slots=True)
class _Walk:
    manifest: Manifest
    dropped: list[str] = field(default_factory=list)

    def conform(self, value: Any, schema: Json, path: str) -> Any:
        wanted = schema.get("type")
        if isinstance(value, dict) and wanted in ("object", None):
            return self._object(value, schema, path)
        if isinstance(value, list) and wanted in ("array", None):
            if len(value) > schema.get("maxItems", len(value)):
                raise self._wrong(path, f"has {len(value)} entries. Kueue takes at most {schema['maxItems']}")
            return [self.conform(item, schema.get("items", {}), f"{path}[{n}]") for n, item in enumerate(value)]
        # A file's scalars are all text.
        if wanted == "integer" and re.fullmatch(r"-?[0-9]{1,19}", str(value)):
            return int(value)
        if wanted == "boolean" and str(value).lower() in _BOOLEANS:
            return _BOOLEANS[str(value).lower()]
        if wanted and not (wanted == "string" and isinstance(value, str)):
            raise self._wrong(path, f"must be of type {wanted}. Check the indentation and the quotes")
        if value not in schema.get("enum", [value]):
            raise self._wrong(path, f"is {str(value)[:80]!r}. Use one of {', '.join(schema['enum'])}")
        return value

    def _object(self, value: Json, schema: Json, path: str) -> Json:
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        if schema.get("x-kubernetes-preserve-unknown-fields") or not (properties or others):
            others = {}
        defaults = {key: each["default"] for key, each in properties.items() if "default" in each}
        kept = {}
        for key, item in (defaults | value).items():
            inner, item_schema = f"{path}.{key}".lstrip("."), properties.get(key, others)
            if item_schema is None:
                self.dropped.append(inner)
            else:
                kept[key] = self.conform(item, item_schema, inner)
        if missing := [name for name in schema.get("required", []) if name not in kept]:
            raise self._wrong(path, f"has no {missing[0]}. Add it")
        return kept

    def _wrong(self, path: str, problem: str) -> Failure:
        return Failure(f"{self.manifest.place(path)}: {path} {problem}.")
