"""The patches that put an import's marks on a pod or job, and take them off."""

from __future__ import annotations

from ...kube.errors import Failure
from ...kube.objects import Json
from ..api import marks
from ..model.members import Member

_MOST_ANNOTATION_BYTES = 256 * 1024


def marks_patch(member: Member, queue: str, add_labels: dict[str, str]) -> Json | None:
    """The patch that hands a member to Kueue and records what it added; None if the member has it all."""
    added = member.added()
    wanted = add_labels | member.kind.queue_labels(queue)
    labels = {key: value for key, value in wanted.items() if member.labels.get(key) != value}
    for key in labels.keys() & member.labels.keys():
        if key == marks.QUEUE:
            raise Failure(
                f"It is already set to the queue {member.labels[key]}, not {queue}. Map it there, or skip it."
            )
        # Changing a label that is not ours could make a controller disown the pod.
        if added["labels"].get(key) != member.labels[key]:
            raise Failure(f"Its label {key} is {member.labels[key]!r}, not {labels[key]!r}. Change one of the two.")
    annotations = {marks.ROLE_HASH: member.role} if member.group and marks.ROLE_HASH not in member.annotations else {}
    if not labels and not annotations:
        return None
    record = marks.encode({"labels": added["labels"] | labels, "annotations": added["annotations"] | annotations})
    written = {**annotations, marks.ADDED: record}
    growth = sum(len(k) + len(v) - len(member.annotations.get(k, "")) for k, v in written.items())
    if member.annotation_bytes + growth > _MOST_ANNOTATION_BYTES:
        raise Failure(
            "Its annotations leave no room within Kubernetes' 256 KiB for the record that an undo needs. "
            "Remove one, or skip it with a rule."
        )
    left_behind = {marks.FENCE: None} if marks.FENCE in member.annotations else {}
    return {"metadata": {"labels": labels, "annotations": {**written, **left_behind}}}


def fence_patch(member: Member, run_id: str | None) -> Json | None:
    """Sets the fence, or with None takes it off. All that it is for is a new resourceVersion."""
    unchanged = member.annotations.get(marks.FENCE) == run_id
    return None if unchanged else {"metadata": {"labels": {}, "annotations": {marks.FENCE: run_id}}}


def unmarks_patch(member: Member) -> Json | None:
    """The patch that takes off what imports added, sparing any value that someone has changed since."""
    if marks.ADDED not in member.annotations:
        return None
    added = member.added()
    labels = {key: None for key, value in added["labels"].items() if member.labels.get(key) == value}
    annotations = {key: None for key, value in added["annotations"].items() if member.annotations.get(key) == value}
    return {"metadata": {"labels": labels, "annotations": {**annotations, marks.ADDED: None}}}
