"""The writes that change a source's queue label without a rollout: freeze and label, align, thaw."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial

from ...kinds.controllers.base import Rolling
from ...kube.errors import Failure
from ...kube.objects import Json, annotations_of, dig
from ..api import marks
from ..model.members import Member
from ..model.sources import Source, template_digest, template_marks, template_patch
from .alteration import lost_marks
from .future import freezing_obstacle


def start_patch(source: Source, labels: dict[str, str]) -> Json | None:
    """Sets these labels, or with none takes off those of the record. One write, so that a kill leaves the record."""
    record, kind = source.record, source.kind
    if (marks.QUEUE in source.labels) if labels else not record:
        return None
    if reason := freezing_obstacle(source):
        raise Failure(reason)
    before = record["before"] if record and not labels else template_marks(source.template)
    removed = (
        {key: None for key, value in dig(record, "labels").items() if source.labels.get(key) == value}
        if not labels
        else {}
    )
    patch = _nested(kind.labels_path, {**labels, **removed})
    frozen = None
    if isinstance(kind, Rolling):
        field, value = kind.freeze
        frozen = {"restore": {field: source.obj["spec"].get(field)}, "template": template_digest(source.template)}
        unmarks = {} if labels else template_patch(before, source.template)
        patch["spec"] = {field: value} | ({"template": unmarks} if unmarks else {})
    return _with_record(patch, {"labels": labels, "before": before, "frozen": frozen})


def surprise(before: Source, patch: Json, after: Source) -> str:
    """What a webhook has done to the start patch, or has failed to do."""
    wanted = dig(patch, *before.kind.labels_path)
    if what := lost_marks(patch, after.obj):
        return what
    if any(after.labels.get(key) != value for key, value in wanted.items()):
        return "changes the labels of its Jobs"
    if not isinstance(kind := before.kind, Rolling):
        return ""
    if not kind.is_frozen(after.obj):
        return f"reverts its {kind.freeze[0]}"
    if template_digest(before.template) != template_digest(after.template):
        return "changes its pod template whenever it is updated"
    marked = marks.SUSPENDING_PARENT in annotations_of(after.template)
    if marked != bool(wanted.get(marks.QUEUE)):
        return (
            "keeps Kueue's marks on its pod template" if marked else "is missing: Kueue's should mark its pod template"
        )
    return ""


def alignment(source: Source, kind: Rolling, dependent: Json) -> Json:
    patch = kind.alignment(source.obj, dependent, partial(template_patch, template_marks(source.template)))
    gates = dig(dependent, "spec", "schedulingGates") or []
    others = [gate for gate in gates if not gate["name"].startswith(marks.KUEUE)]
    # Once it is taken back, nobody would let a waiting pod in.
    return (
        patch | {"spec": {"schedulingGates": others}} if others != gates and marks.QUEUE not in source.labels else patch
    )


def thaw_patch(source: Source, kind: Rolling) -> Json | None:
    """None until the controller has said, of this very version, that no pod is out of date."""
    if not ((record := source.record) and (frozen := record["frozen"])):
        return None
    if not kind.is_frozen(source.obj):  # someone else has thawed it
        return _with_record({}, record | {"frozen": None})
    if template_digest(source.template) != frozen["template"]:
        raise Failure(
            f"Its pod template was edited while it was frozen, so thawing it starts a rollout. To allow that, set its "
            f"spec to {json.dumps(frozen['restore'])}, and run again."
        )
    return (
        _with_record({"spec": frozen["restore"]}, record | {"frozen": None}) if kind.is_up_to_date(source.obj) else None
    )


def parent_patch(member: Member, framework: str) -> Json | None:
    """An imported pod is told what the pods of a queued controller are told as they are made."""
    if marks.ADDED not in member.annotations or marks.SUSPENDING_PARENT in member.annotations:
        return None
    added, parent = member.added(), {marks.SUSPENDING_PARENT: framework}
    record = marks.encode(added | {"annotations": added["annotations"] | parent})
    return {"metadata": {"labels": {}, "annotations": parent | {marks.ADDED: record}}}


def _with_record(patch: Json, record: Json) -> Json:
    text = marks.encode(record) if record["labels"] or record["frozen"] else None
    return patch | {"metadata": patch.get("metadata", {}) | {"annotations": {marks.FUTURE_WORK: text}}}


def _nested(path: Sequence[str], value: Json) -> Json:
    return {path[0]: _nested(path[1:], value)} if path else value
