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
_MOST_ANNOTATION_BYTES = 256 * 1024


@dataclass(frozen=True, slots=True)
class Priority:
    value: int = 0
    group: str = ""
    kind: str = ""
    name: str = ""

    @classmethod
    def of_workload_class(cls, name: str, value: int) -> Priority:
        return cls(value, marks.GROUP, "WorkloadPriorityClass", name) if name else cls(value)


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    count: int
    flavors: dict[str, str]
    usage: dict[str, str]
    # Pods that will not run again, whose quota Kueue gives back once it manages the work.
    reclaimable: int = 0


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
    # While its Workload is pending it could preempt: work of lower priority, or whatever borrows in its cohort.
    preempts: bool = False
    reclaims: bool = False

    @property
    def owner_labels(self) -> dict[str, str]:
        """Kueue keeps a Workload's class in step with its owner's label, so the default class must be named there."""
        by_default = self.priority.group == marks.GROUP and marks.PRIORITY_CLASS not in self.work.lead.labels
        return self.add_labels | ({marks.PRIORITY_CLASS: self.priority.name} if by_default else {})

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
    spec |= {"priority": marks.LOWEST_PRIORITY} if task.preempts else {}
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


def retirement(workload: Workload, resource: Resource, now: str) -> Json:
    """A finished Workload holds no quota, and Kueue stops nothing under it, whatever labels it still sees."""
    message = "The work was taken back from Kueue. A later run of the import deletes this Workload."
    finished = {"type": "Finished", "status": "True", "reason": marks.RETIRED, "message": message}
    identity = {"namespace": workload.namespace, "name": workload.name, "uid": workload.uid}
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": identity | {"resourceVersion": workload.version},
        "status": {"conditions": [finished | {"lastTransitionTime": now}]},
    }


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
