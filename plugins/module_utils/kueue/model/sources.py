"""A source of future work, such as a Deployment, and the record that an import keeps on it."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace

from ...kinds.controllers.base import Controller, Rolling
from ...kinds.controllers.deployment import DEPLOYMENT
from ...kinds.controllers.statefulset import STATEFUL_SET
from ...kinds.owners import Ref
from ...kube.errors import Failure
from ...kube.managers import writers_of
from ...kube.objects import FIELD_MANAGER, Json, annotations_of, dig, labels_of
from ..api import marks
from ..api.records import FutureWorkRecord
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
    # A rollback would bring back Kueue's marks or our record. Only an undo finds that out.
    has_marked_history: bool = False

    @property
    def labels(self) -> dict[str, str]:
        """The labels that decide whether its work is queued."""
        return dig(self.obj, *self.kind.labels_path) or {}

    @property
    def labels_of_its_work(self) -> dict[str, str]:
        """The labels from which Kueue takes the settings of the pods or Jobs that it makes."""
        return labels_of(self.template) | self.labels if isinstance(self.kind, Rolling) else self.labels

    @property
    def inherited_priority_label(self) -> dict[str, str]:
        """The priority class that Kueue puts on its new pods once it is queued, over that of its template."""
        name = self.labels.get(marks.PRIORITY_CLASS) if isinstance(self.kind, Rolling) else None
        return {marks.PRIORITY_CLASS: name} if name else {}

    @property
    def record(self) -> FutureWorkRecord | None:
        return FutureWorkRecord.read(annotations_of(self.obj))

    def require_readable_record(self) -> None:
        """Fail if the record was edited, or written by a newer release."""
        _record = self.record

    @property
    def added_labels(self) -> dict[str, str]:
        """Its labels that an import set. A rollback or a replace drops the record, but not who manages the field."""
        recorded: dict[str, str] = {}
        with suppress(Failure):  # the plan of its future work says so
            recorded = record.labels if (record := self.record) else {}
        added = {}
        for key in (marks.QUEUE, marks.PRIORITY_CLASS):
            if key not in self.labels:
                continue
            if recorded.get(key) == self.labels[key] or _is_set_by_us(self.obj, *self.kind.labels_path, key):
                added[key] = self.labels[key]
        return added

    @property
    def marks_before(self) -> Json:
        """The marks that its template had before Kueue's webhook added any."""
        if record := self.record:
            return record.before
        if not is_marked(self.template):
            return template_marks(self.template)
        # Only a priority class can have been its own, and only if Kueue has not handed one down.
        own = None if self.inherited_priority_label else labels_of(self.template).get(marks.PRIORITY_CLASS)
        return {"labels": {marks.PRIORITY_CLASS: own} if own else {}, "annotations": {}}

    @property
    def is_unqueued(self) -> bool:
        """Whether Kueue has nothing to do with the pods that it makes from now on."""
        return marks.QUEUE not in self.labels and not is_marked(self.template)

    @property
    def is_frozen(self) -> bool:
        """Whether a run has begun on it, and not finished."""
        record = self.record
        return bool(record and record.frozen)

    @property
    def template(self) -> Json:
        return self.kind.replica_types(self.obj)[0].template


def read_source(kind: Controller, obj: Json, options: Options) -> Source:
    selected = kind.creates in options.kinds and options.selector.matches(kind.labels(obj)) and not Ref.above(obj)
    return Source(kind, obj, Work((replace(read_member(kind, obj, options, whole=True), selected=selected),)))


def is_marked_by_import(obj: Json) -> bool:
    """Whether an import has queued or frozen this Deployment or StatefulSet, told from its metadata alone."""
    return marks.FUTURE_WORK in annotations_of(obj) or _is_set_by_us(obj, "metadata", "labels", marks.QUEUE)


def is_marked(template: Json) -> bool:
    """Whether Kueue's webhook has marked this pod template, so that the pods made from it wait for Kueue."""
    return annotations_of(template).get(marks.SUSPENDING_PARENT) in (DEPLOYMENT.framework, STATEFUL_SET.framework)


def template_marks(template: Json) -> dict[str, dict[str, str]]:
    """Those labels and annotations of a pod template that Kueue's webhooks may set."""
    found = {}
    for section, keys in _TEMPLATE_MARKS.items():
        present = dig(template, "metadata", section) or {}
        found[section] = {key: present[key] for key in keys if key in present}
    return found


def template_patch(wanted: Json, template: Json) -> Json:
    """The patch that gives a pod template the `wanted` marks of Kueue and no others. Empty if it has them."""
    changes = {}
    for section, old in template_marks(template).items():
        new = wanted[section]
        changes[section] = {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
    return {"metadata": changes} if any(changes.values()) else {}


def template_digest(template: Json) -> str:
    """A hash of a pod template's spec, labels and annotations, leaving out those that Kueue's webhooks set."""
    metadata = template.get("metadata") or {}
    rest = []
    for section, keys in _TEMPLATE_MARKS.items():
        present = metadata.get(section) or {}
        rest.append({key: value for key, value in present.items() if key not in keys})
    return hashlib.sha256(json.dumps([rest, template["spec"]], sort_keys=True).encode()).hexdigest()[:16]


def _is_set_by_us(obj: Json, *path: str) -> bool:
    """Whether the API server has one of our runs as a manager of this field."""
    return any(manager.startswith(FIELD_MANAGER) for manager in writers_of(obj, *path))
