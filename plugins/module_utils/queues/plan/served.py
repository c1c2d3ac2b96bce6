"""A manifest as the cluster would store it: in the served version, and with its defaults.

A manifest that the cluster's schema does not allow is refused here, with its line.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ...kube.errors import Failure
from ...kube.objects import Json
from ..input.fields import converted
from ..input.manifests import Manifest
from ..input.shapes import FieldPath, dotted, remedy_for_unknown
from ..reasons import QueueReason

_BOOLEANS = {"true": True, "false": False}
_PYTHON_TYPES = {"string": str, "integer": int, "number": int, "boolean": bool}


def as_served(manifest: Manifest, version: str, schema: Json) -> Json:
    content = manifest.content
    if manifest.version != version and "spec" in content:
        content = content | {"spec": converted(manifest.key.kind, content["spec"], version)}
    properties = {name: each for name, each in schema.get("properties", {}).items() if name != "status"}
    return _SchemaCheck(manifest, version).fields(content, schema | {"properties": properties, "required": []}, ())


@dataclass(frozen=True, slots=True)
class _SchemaCheck:
    manifest: Manifest
    version: str

    def conform(self, value: Any, schema: Json, path: FieldPath) -> Any:
        """The value with the schema's defaults filled in. Fails if the schema does not allow it."""
        wanted = schema.get("type")
        if isinstance(value, dict) and wanted in ("object", None):
            return self.fields(value, schema, path)
        if isinstance(value, list) and wanted in ("array", None):
            self._require_count(len(value), schema.get("maxItems"), path)
            return [self.conform(item, schema.get("items", {}), (*path, n)) for n, item in enumerate(value)]
        if isinstance(value, str) and wanted in ("integer", "boolean") and not self.manifest.node(path).tag:
            value = _from_template(value)
        found = type(value)  # not isinstance, for which true is an integer
        if wanted and found is not _PYTHON_TYPES.get(wanted):
            remedy = "Put it in quotes" if wanted == "string" else "Check the indentation, and remove any quotes"
            raise self._wrong(path, f"must be of type {wanted}. {remedy}")
        if value not in schema.get("enum", [value]):
            raise self._wrong(path, f"is {str(value)[:80]!r}. Use one of {', '.join(schema['enum'])}")
        return value

    def fields(self, value: Json, schema: Json, path: FieldPath) -> Json:
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        if schema.get("x-kubernetes-preserve-unknown-fields") or not (properties or others):
            others = {}
        self._require_count(len(value), schema.get("maxProperties"), path)
        defaults = {key: each["default"] for key, each in properties.items() if "default" in each}
        kept = {}
        for key, item in (defaults | value).items():
            item_schema = properties.get(key, others)
            if item_schema is None:
                problem = f"is no field of a {self.manifest.key.kind} in this cluster's {self.version}"
                raise self._wrong((*path, key), f"{problem}. {remedy_for_unknown(key, properties)}")
            kept[key] = self.conform(item, item_schema, (*path, key))
        if missing := [name for name in schema.get("required", []) if name not in kept]:
            raise self._wrong(path, f"has no {missing[0]}. Add it")
        return kept

    def _require_count(self, count: int, most: int | None, path: FieldPath) -> None:
        if most is not None and count > most:
            raise self._wrong(path, f"has {count} entries. Kueue takes at most {most}")

    def _wrong(self, path: FieldPath, problem: str) -> Failure:
        return Failure(QueueReason.INVALID_FIELD(place=self.manifest.place(path), path=dotted(path), problem=problem))


def _from_template(value: str) -> Any:
    """The number or boolean that inline text stands for, since a template of Ansible may give only text."""
    if re.fullmatch(r"-?[0-9]{1,19}", value):
        return int(value)
    return _BOOLEANS.get(value.lower(), value)
