"""The writes that change a source's queue label without a rollout: freeze and label, align, thaw.

A Deployment goes through these steps:

- Import its pods one by one.
- Pause it and label it, in one write. Kueue marks its template.
- Copy the marks to the live ReplicaSet.
- Unpause it, once its status says that its pods are up to date.
- Check that it has the same pods, and that no rollout has begun. If someone wrote to it meanwhile and one has, the run
  fails.

A pod that was made before the ReplicaSet had the marks, and after the import of the others, is outside the queue. The
run fails and names it, and the next import takes it whatever `created_before` says.

After a rollback, an old and empty ReplicaSet can have the same template as the live one, and Kubernetes would roll out
to it. So the run gives its template the annotation `scheduling.batchops.io/superseded`, which stays and has no other
effect.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from ....kinds.controllers.base import Rolling
from ....kube.errors import Failure
from ....kube.objects import Json, dig, nested
from ...api import marks
from ...api.records import FutureWorkRecord
from ...model.members import Member
from ...model.sources import Source, is_marked, template_digest, template_marks, template_patch
from ...reasons.selection import FutureObstacle
from ..writes.alteration import lost_marks
from ..writes.patches import metadata_patch
from .sources import freezing_obstacle


def start_patch(source: Source, labels: dict[str, str]) -> Json | None:
    """The patch that freezes a source and sets these labels, or with none takes off those of an import.

    It is one write, so that a kill leaves the record. None if there is nothing left to write.
    """
    kind, added, before = source.kind, source.added_labels, source.marks_before
    if _has_started(source, labels):
        return None
    if source.is_frozen:
        raise Failure(FutureObstacle.STILL_FROZEN())
    if reason := freezing_obstacle(source, taking_back=not labels):
        raise Failure(reason)
    patch = nested(kind.labels_path, labels or dict.fromkeys(added))
    frozen = None
    if isinstance(kind, Rolling):
        field, value = kind.freeze
        frozen = {"restore": {field: source.obj["spec"].get(field)}, "template": template_digest(source.template)}
        frozen |= kind.notes_at_freeze(source.obj)
        unmarks = {} if labels else template_patch(before, source.template)
        patch["spec"] = {field: value}
        if unmarks:
            patch["spec"]["template"] = unmarks
    recorded = added | labels if labels else {}
    return _with_record(patch, FutureWorkRecord(recorded, before, frozen))


def _has_started(source: Source, labels: dict[str, str]) -> bool:
    """Whether the write has landed already, or someone else has queued the source since the plan."""
    queue = source.labels.get(marks.QUEUE)
    if labels:
        return queue == labels[marks.QUEUE] or bool(queue and not source.added_labels)
    if isinstance(source.kind, Rolling):
        return source.is_frozen and not queue
    return not (source.added_labels or source.record)


def surprise(before: Source, patch: Json, after: Source) -> str:
    """What a webhook has done to the start patch, or has failed to do."""
    wanted = dig(patch, *before.kind.labels_path)
    if what := lost_marks(patch, after.obj):
        return what
    if any(after.labels.get(key) != value for key, value in wanted.items()):
        return "changes the labels of its Jobs"
    kind = before.kind
    if not isinstance(kind, Rolling):
        return ""
    if not kind.is_frozen(after.obj):
        return f"reverts its {kind.freeze[0]}"
    if template_digest(before.template) != template_digest(after.template):
        return "changes its pod template whenever it is updated"
    marked = is_marked(after.template)
    if marked and marks.QUEUE not in after.labels:
        return "keeps Kueue's marks on its pod template"
    if not marked and marks.QUEUE in after.labels:
        return "is missing: Kueue's should mark its pod template"
    return ""


def alignment_patch(source: Source, kind: Rolling, dependent: Json) -> Json:
    """The patch, perhaps empty, that keeps the thaw from replacing a dependent's pods."""

    def marks_patch(replica_set: Json) -> Json:
        template = replica_set["spec"]["template"]
        # An undo also cleans the empty ones, since a rollback would bring their marks back.
        is_concerned = replica_set["spec"].get("replicas") if marks.QUEUE in source.labels else is_marked(template)
        return template_patch(template_marks(source.template), template) if is_concerned else {}

    frozen = record.frozen if (record := source.record) else None
    return kind.alignment_patch(source.obj, frozen or {}, dependent, marks_patch)


def thaw_patch(source: Source, kind: Rolling, dependents: Sequence[Json]) -> Json | None:
    """The patch that thaws a frozen source.

    None if it is not frozen, and until the controller has said, of this very version, that no pod is out of date.
    """
    record = source.record
    if not record or not record.frozen:
        return None
    frozen = record.frozen
    if not kind.is_frozen(source.obj):  # someone else has thawed it
        return _with_record({}, replace(record, frozen=None))
    if template_digest(source.template) != frozen["template"]:
        raise Failure(FutureObstacle.EDITED_WHILE_FROZEN(spec=json.dumps(frozen["restore"])))
    if not kind.has_seen(source.obj) or any(alignment_patch(source, kind, each) for each in dependents):
        return None
    # A ReplicaSet's controller makes pods from the old template until it has seen the new one.
    if not all(kind.has_seen(each) for each in dependents if each["spec"].get("replicas")):
        return None
    updated = dig(source.obj, "status", "updatedReplicas") or 0
    if kind.is_up_to_date(source.obj) or (
        frozen.get("rolling") and updated >= kind.pods_up_to_date(source.obj, dependents)
    ):
        return _with_record({"spec": frozen["restore"]}, replace(record, frozen=None))
    return None


def parent_patch(member: Member, framework: str) -> Json | None:
    """The patch that gives an imported pod the annotation which the new pods of a queued controller get."""
    if marks.ADDED not in member.annotations or marks.SUSPENDING_PARENT in member.annotations:
        return None
    added, parent = member.added(), {marks.SUSPENDING_PARENT: framework}
    record = replace(added, annotations=added.annotations | parent).encode()
    return metadata_patch(annotations=parent | {marks.ADDED: record})


def _with_record(patch: Json, record: FutureWorkRecord) -> Json:
    """Add the future-work annotation to a patch, or its removal if the record has no labels and nothing frozen."""
    text = record.encode() if record.labels or record.frozen else None
    return patch | {"metadata": patch.get("metadata", {}) | {"annotations": {marks.FUTURE_WORK: text}}}
