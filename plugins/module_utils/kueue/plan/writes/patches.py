"""The patches that put an import's marks on a pod or job, and take them off."""

from __future__ import annotations

from dataclasses import replace

from ....kube.errors import Failure
from ....kube.objects import Json, dig, nested
from ...api import marks
from ...api.records import AddedRecord, RoutedRecord
from ...api.topology import UNCONSTRAINED
from ...model.members import Member
from ...reasons.selection import MappingProblem
from ...reasons.writing import WriteRefusal

_MOST_ANNOTATION_BYTES = 256 * 1024
# What Kueue writes on a pod that it takes in and starts. With a topology annotation, it would not count the pod on its
# node once the Workload is gone.
_OF_A_STARTED_POD = {
    "labels": (marks.MANAGED, *marks.OF_AN_ADMISSION["labels"]),
    "annotations": (marks.ROLE_HASH, UNCONSTRAINED, *marks.OF_AN_ADMISSION["annotations"]),
}


def metadata_patch(labels: Json | None = None, annotations: Json | None = None) -> Json:
    """A merge patch of labels and annotations. It has both sections, so that whoever reads it need not check."""
    return {"metadata": {"labels": labels or {}, "annotations": annotations or {}}}


def marks_patch(
    member: Member, queue: str, add_labels: dict[str, str], add_annotations: dict[str, str] | None = None
) -> Json | None:
    """The patch that hands a member to Kueue and records what it added; None if the member has it all."""
    patch = _addition(member, add_labels | member.kind.queue_labels(queue), add_annotations)
    if patch and member.operated:
        return patch | member.operated.preparation
    return patch


def child_marks_patch(child: Member, queue: str) -> Json | None:
    # With no record: its job has that, and its operator may copy it.
    return None if child.managed else metadata_patch({marks.QUEUE: queue})


def child_unmarks_patch(child: Member) -> Json | None:
    """The patch that takes the queue label off a job's child, whether an import or its operator put it there."""
    patch = unmarks_patch(child) or metadata_patch()
    if child.managed:
        patch["metadata"]["labels"][marks.QUEUE] = None
    return patch if any(patch["metadata"].values()) else None


def child_resume_patch(child: Member) -> Json | None:
    if not child.waits:
        return None
    return metadata_patch() | nested(child.kind.suspend_path, value=False)


def _addition(member: Member, wanted: dict[str, str], add_annotations: dict[str, str] | None = None) -> Json | None:
    """The patch that adds these labels and annotations, and records them for the undo. None if there are none new."""
    added = member.added()
    labels = {key: value for key, value in wanted.items() if member.labels.get(key) != value}
    for key in labels.keys() & member.labels.keys():
        if key == marks.QUEUE:
            raise Failure(MappingProblem.OTHER_QUEUE(current=member.labels[key], wanted=wanted[key]))
        # Changing a label that is not ours could make a controller disown the pod.
        if added.labels.get(key) != member.labels[key]:
            raise Failure(WriteRefusal.LABEL_DIFFERS(key=key, current=member.labels[key], wanted=labels[key]))
    annotations = {marks.ROLE_HASH: member.role} if member.group and marks.ROLE_HASH not in member.annotations else {}
    annotations |= add_annotations or {}
    if not labels and not annotations:
        return None
    record = AddedRecord(added.labels | labels, added.annotations | annotations).encode()
    written = {**annotations, marks.ADDED: record}
    growth = sum(len(k) + len(v) - len(member.annotations.get(k, "")) for k, v in written.items())
    if member.annotation_bytes + growth > _MOST_ANNOTATION_BYTES:
        raise Failure(WriteRefusal.ANNOTATIONS_FULL())
    left_behind = {marks.FENCE: None} if marks.FENCE in member.annotations else {}
    return metadata_patch(labels, {**written, **left_behind})


def fence_patch(member: Member, run_id: str | None) -> Json | None:
    """The patch that sets the fence annotation, or with None removes it. It serves only to change resourceVersion."""
    unchanged = member.annotations.get(marks.FENCE) == run_id
    return None if unchanged else metadata_patch(annotations={marks.FENCE: run_id})


def release_patch(member: Member) -> Json | None:
    """The patch that takes only Kueue's own labels off a pod that is to leave its group.

    The group's marks stay, since the group must be whole while any pod has those labels.
    """
    if not (member.group and (member.in_a_made_group or member.born_under_a_controller)):
        return None
    removed = dig(unmarks_patch(member), "metadata", "labels")
    labels = {key: None for key in member.kind.queue_labels("") if key in removed}
    return metadata_patch(labels) if labels else None


def unmarks_patch(member: Member) -> Json | None:
    """The patch that takes off what imports added, sparing any value that someone has changed since.

    A pod of a queued controller also loses Kueue's gates and finalizer, since nobody else would remove them then.
    """
    if marks.ADDED not in member.annotations and not member.born_under_a_controller:
        return None
    added = member.added()
    labels = {key: None for key, value in added.labels.items() if member.labels.get(key) == value}
    annotations = {key: None for key, value in added.annotations.items() if member.annotations.get(key) == value}
    patch = metadata_patch(labels, {**annotations, marks.ADDED: None})
    return _ungating(member, patch) if member.born_under_a_controller else patch


def dequeue_patch(member: Member, added_labels: dict[str, str]) -> Json | None:
    """The patch that takes a pod or job out of Kueue, and starts it if it waits. None if it is out.

    `added_labels` are those that an import gave its CronJob. A job is resumed in the same write, so that Kueue never
    sees it running with the queue label.
    """
    patch = unmarks_patch(member) or metadata_patch()
    labels, annotations = patch["metadata"]["labels"], patch["metadata"]["annotations"]
    routed = RoutedRecord.read(member.annotations) or RoutedRecord({})
    ours = [key for key, value in (added_labels | routed.labels).items() if member.labels.get(key) == value]
    labels |= dict.fromkeys(member.labels.keys() & {marks.QUEUE, *ours})
    annotations |= dict.fromkeys(member.annotations.keys() & {marks.ROUTED, marks.LEAVING})
    if member.kind.is_pod:
        labels |= dict.fromkeys(member.labels.keys() & _OF_A_STARTED_POD["labels"])
        annotations |= dict.fromkeys(member.annotations.keys() & _OF_A_STARTED_POD["annotations"])
        patch = _ungating(member, patch)
    elif member.waits and (member.managed or member.is_leaving) and not member.authorship.suspended_by_hand:
        patch |= nested(member.kind.suspend_path, value=False)
    return patch if labels or annotations or "spec" in patch or "finalizers" in patch["metadata"] else None


def leaving_patch(member: Member, added_labels: dict[str, str]) -> Json | None:
    """The first of two patches for work that Kueue must see without its labels before any of it starts.

    It leaves a mark by which any run finishes the job, if this one is killed.
    """
    if not member.managed:
        return None
    removed = dig(dequeue_patch(member, added_labels), "metadata", "labels")
    labels = dict.fromkeys(removed.keys() & {marks.QUEUE, marks.MANAGED, marks.PRIORITY_CLASS})
    return metadata_patch(labels, {marks.LEAVING: "true"})


def _ungating(pod: Member, patch: Json) -> Json:
    """Return the patch, extended to take Kueue's scheduling gates and finalizer off the pod."""
    gates = [{"name": name} for name in pod.gates if not name.startswith(marks.KUEUE)]
    if len(gates) < len(pod.gates):
        patch["spec"] = {"schedulingGates": gates}
    if marks.MANAGED in pod.finalizers:
        patch["metadata"]["finalizers"] = [name for name in pod.finalizers if name != marks.MANAGED]
    return patch


def has_topology_gate(job: Member) -> bool:
    """Whether its pods are born with a scheduling gate that only Kueue removes."""
    gates = (gate for pod_set in job.pod_sets for gate in pod_set.pod_spec.get("schedulingGates") or [])
    return any(gate["name"] == marks.TOPOLOGY_GATE for gate in gates)


def stays_managed(member: Member) -> bool:
    """Whether it would still have Kueue's labels without those that imports added."""
    removed = dig(unmarks_patch(member), "metadata", "labels") or {}
    return member.kind.is_managed({key: value for key, value in member.labels.items() if key not in removed})


def detach_patch(member: Member) -> Json | None:
    """The patch that takes Kueue's labels off, so that Kueue leaves the member alone while its Workload is moved."""
    labels = dict.fromkeys(member.kind.queue_labels("").keys() & member.labels.keys())
    return metadata_patch(labels) if labels else None


def attach_patch(member: Member, queue: str) -> Json | None:
    """The patch that labels a moved member for this queue. An undo removes the labels only if an import added them."""
    added, wanted = member.added(), member.kind.queue_labels(queue)
    labels = {key: value for key, value in wanted.items() if member.labels.get(key) != value}
    updated = {key: value for key, value in wanted.items() if key in added.labels}
    record = replace(added, labels=added.labels | updated)
    annotations = {marks.ADDED: record.encode()} if record != added and marks.ADDED in member.annotations else {}
    return metadata_patch(labels, annotations) if labels else None


def naming_patch(workload: str, pod: Member) -> Json | None:
    """The patch that names its Workload on a pod with a topology assignment. None if it does already."""
    if pod.annotations.get(marks.WORKLOAD) == workload:
        return None
    return metadata_patch(annotations={marks.WORKLOAD: workload, marks.ASSIGNED: "true"})


def unnaming_patch(pod: Member) -> Json | None:
    """The patch that takes the Workload's name off a pod, if an import put it there."""
    if marks.ASSIGNED not in pod.annotations:
        return None
    return metadata_patch(annotations={marks.WORKLOAD: None, marks.ASSIGNED: None})
