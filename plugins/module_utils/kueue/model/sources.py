"""A source of future work, such as a Deployment, and the record that an import keeps on it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace

from ...kinds.controllers.base import Controller, Rolling
from ...kinds.owners import Ref
from ...kube.objects import Json, annotations_of, dig
from ..api import marks
from ..input.options import Options
from .members import read_member
from .work import Work

# What Kueue's webhooks put on a pod template, in any release.
_TEMPLATE_MARKS = {
    "labels": (marks.QUEUE, marks.MANAGED, marks.PRIORITY_CLASS, marks.GROUP_NAME),
    "annotations": (
        marks.SUSPENDING_PARENT,
        marks.GROUP_TOTAL,
        marks.GROUP_SERVING,
        marks.GROUP_FAST_ADMISSION,
        marks.GROUP_INDEX_LABEL,
    ),
}


@dataclass(frozen=True, slots=True)
class Source:
    kind: Controller
    obj: Json
    work: Work
    # Why it might be scaled by something other than an edit, if so.
    scaler: str = ""

    @property
    def labels(self) -> dict[str, str]:
        """Those that decide whether its work is queued."""
        return dig(self.obj, *self.kind.labels_path) or {}

    @property
    def handed_down(self) -> dict[str, str]:
        """The priority class that Kueue puts on its new pods once it is queued, over that of its template."""
        name = self.labels.get(marks.PRIORITY_CLASS) if isinstance(self.kind, Rolling) else None
        return {marks.PRIORITY_CLASS: name} if name else {}

    @property
    def record(self) -> Json | None:
        """The `labels` that were added, the marks that its template had `before`, and what is `frozen`."""
        return marks.decode(
            annotations_of(self.obj), marks.FUTURE_WORK, {"labels": dict, "before": dict, "frozen": (dict, type(None))}
        )

    @property
    def is_frozen(self) -> bool:
        """Whether a run has begun on it, and not finished."""
        return bool(dig(self.record, "frozen"))

    @property
    def template(self) -> Json:
        return self.kind.replica_types(self.obj)[0].template


def read_source(kind: Controller, obj: Json, options: Options) -> Source:
    selected = kind.creates in options.kinds and options.selector.matches(kind.labels(obj)) and not Ref.above(obj)
    return Source(kind, obj, Work((replace(read_member(kind, obj, options, whole=True), selected=selected),)))


def template_marks(template: Json) -> dict[str, dict[str, str]]:
    present = {section: dig(template, "metadata", section) or {} for section in _TEMPLATE_MARKS}
    return {name: {k: present[name][k] for k in keys if k in present[name]} for name, keys in _TEMPLATE_MARKS.items()}


def template_patch(wanted: Json, template: Json) -> Json:
    """After it the template has these marks and no others. Empty if it does."""
    changes = {
        section: {
            key: wanted[section].get(key) for key in has | wanted[section] if has.get(key) != wanted[section].get(key)
        }
        for section, has in template_marks(template).items()
    }
    return {"metadata": changes} if any(changes.values()) else {}


def template_digest(template: Json) -> str:
    """Of all but the marks."""
    metadata = template.get("metadata") or {}
    rest = [
        {k: v for k, v in (metadata.get(name) or {}).items() if k not in keys} for name, keys in _TEMPLATE_MARKS.items()
    ]
    return hashlib.sha256(json.dumps([rest, template["spec"]], sort_keys=True).encode()).hexdigest()[:16]
