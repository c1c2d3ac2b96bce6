"""What an import writes: a Workload, its admission, and the marks on its owners."""

from __future__ import annotations

from dataclasses import dataclass

from ..kube.errors import Failure
from ..kube.objects import Json
from ..kube.resources import Resource
from . import marks
from .members import Member
from .work import Work
from .workloads import Workload

# Kueue can later clear only an admission that was applied under its own name.
ADMISSION_MANAGER = "kueue-admission"


@dataclass(frozen=True, slots=True)
class Priority:
    value: int = 0
    group: str = ""
    kind: str = ""
    name: str = ""


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    count: int
    flavors: dict[str, str]
    usage: dict[str, str]


@dataclass(frozen=True, slots=True)
class Task:
    """One unit of work, and everything that was decided about it."""

    work: Work
    queue: str
    cluster_queue: str
    priority: Priority
    assignments: tuple[Assignment, ...]
    add_labels: dict[str, str]
    # A Workload that an earlier run, or Kueue's importer, made for it and that can be kept.
    existing: Workload | None = None

    @property
    def queue_key(self) -> tuple[str, str]:
        return self.work.namespace, self.queue

    @property
    def workload_key(self) -> tuple[str, str]:
        return self.existing.key if self.existing else (self.work.namespace, self.work.workload_name)

    @property
    def needs_admission(self) -> bool:
        return not (self.existing and self.existing.admitted)


def workload(task: Task, resource: Resource) -> Json:
    work, lead = task.work, task.work.lead
    labels = {**task.add_labels, marks.IMPORTED: "true"}
    annotations = {key: value for key, value in lead.annotations.items() if key.startswith(marks.PROVISIONING)}
    owners: list[Json] = [dict(zip(("apiVersion", "kind", "name", "uid"), m.ref, strict=True)) for m in work.counted]
    if work.is_group:
        annotations[marks.IS_GROUP_WORKLOAD] = "true"
    else:
        labels[marks.JOB_UID] = lead.uid
        owners[0] |= {"controller": True, "blockOwnerDeletion": True}
    spec: Json = {"queueName": task.queue, "podSets": [pod_set.unpack() for pod_set in work.pod_sets]}
    spec |= _priority_fields(task.priority, resource.version)
    spec |= {} if lead.max_seconds is None else {"maximumExecutionTimeSeconds": lead.max_seconds}
    # No finalizer: where Kueue is not watching, nobody would remove it, and the quota would never come back.
    metadata = {"labels": labels, "annotations": annotations, "ownerReferences": owners}
    return _document(task, resource, metadata) | {"spec": spec}


def admission(task: Task, resource: Resource, now: str, preconditions: Json) -> Json:
    imported = ("Imported", f"Imported into ClusterQueue {task.cluster_queue}")
    conditions = {"QuotaReserved": imported, "Admitted": imported}
    if task.work.ready:
        # Where Kueue is not watching, nobody else would say so, and waitForPodsReady would evict the Workload.
        conditions["PodsReady"] = ("Started", "All pods were ready when they were imported")
    assignments = [
        {"name": each.name, "count": each.count, "flavors": each.flavors, "resourceUsage": each.usage}
        for each in task.assignments
    ]
    status = {
        "admission": {"clusterQueue": task.cluster_queue, "podSetAssignments": assignments},
        "conditions": [
            {"type": name, "status": "True", "reason": reason, "message": message, "lastTransitionTime": now}
            for name, (reason, message) in conditions.items()
        ],
    }
    return _document(task, resource, preconditions) | {"status": status}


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
    return {"metadata": {"labels": labels, "annotations": {**annotations, marks.ADDED: record}}}


def unmarks_patch(member: Member) -> Json | None:
    """The patch that takes off what imports added, sparing any value that someone has changed since."""
    if marks.ADDED not in member.annotations:
        return None
    added = member.added()
    labels = {key: None for key, value in added["labels"].items() if member.labels.get(key) == value}
    annotations = {key: None for key, value in added["annotations"].items() if member.annotations.get(key) == value}
    return {"metadata": {"labels": labels, "annotations": {**annotations, marks.ADDED: None}}}


def _document(task: Task, resource: Resource, metadata: Json) -> Json:
    namespace, name = task.workload_key
    identity = {"namespace": namespace, "name": name}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": identity | metadata}


def _priority_fields(priority: Priority, version: str) -> Json:
    fields: Json = {"priority": priority.value}
    if priority.name and version == "v1beta1":
        source = f"{priority.group}/{priority.kind.lower()}"
        fields |= {"priorityClassName": priority.name, "priorityClassSource": source}
    elif priority.name:
        fields["priorityClassRef"] = {"group": priority.group, "kind": priority.kind, "name": priority.name}
    return fields
