"""A training job of any kind, cut down to what its group and its budget depend on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..kube.objects import (
    PREFIX,
    Json,
    annotations_of,
    controller_of,
    controller_reference,
    dig,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
)
from ..kube.selectors import Selector
from .owners import KUBEFLOW, MPI_OPERATOR, REPLICA_FIELDS, resource_of, why_idle
from .schedulers import QUEUE_ANNOTATION

JOB_NAME_LABEL = "training.kubeflow.org/job-name"
OPERATOR_LABEL = "training.kubeflow.org/operator-name"
REPLICA_TYPE_LABEL = "training.kubeflow.org/replica-type"
JOB_ROLE_LABEL = "training.kubeflow.org/job-role"

_MULTIKUEUE = "kueue.x-k8s.io/multikueue"
# These describe the job itself, and would be lies on another object.
_NOT_INHERITED = (PREFIX, "kubectl.kubernetes.io/last-applied-configuration")


@dataclass(frozen=True, slots=True)
class ReplicaType:
    name: str  # empty for a batch Job, which has only one
    template_path: str
    replicas: int
    metadata: Json
    scheduler_name: str
    priority_class: str
    container_requests: list[Json]  # as the job's operator counts them
    starts_late: bool  # only once the job's other pods are ready


@dataclass(frozen=True, slots=True)
class Job:
    namespace: str
    name: str
    reference: Json
    created: str
    labels: dict[str, str]
    annotations: dict[str, str]
    replica_types: list[ReplicaType]
    policy: Json  # as Kubeflow's schedulingPolicy
    pod_selector: Json
    role_label: str  # the label that holds a pod's replica type
    controller: str  # the UID of its own controller, if any
    manual_selector: bool  # nothing then keeps it from matching the pods of others
    completions: int  # how many pods will have succeeded at most
    succeeded: int
    idle: str  # why it needs no objects, if so
    off_limits: str  # why to leave it alone, if so

    @classmethod
    def of(cls, obj: Json) -> Job:
        spec = obj.get("spec") or {}
        if obj["kind"] in KUBEFLOW:
            types, policy = _kubeflow_types(obj), dig(spec, "runPolicy", "schedulingPolicy") or {}
            operator = f"{obj['kind'].lower()}-controller"
            if resource_of(obj) == MPI_OPERATOR:
                operator = "mpi-operator"
                priority_class = next((each.priority_class for each in types if each.priority_class), "")
                policy = policy | {
                    "queue": policy.get("queue") or annotations_of(obj).get(QUEUE_ANNOTATION),
                    "priorityClass": policy.get("priorityClass") or priority_class,
                }
            selector = {"matchLabels": {JOB_NAME_LABEL: name_of(obj), OPERATOR_LABEL: operator}}
            statuses = list((dig(obj, "status", "replicaStatuses") or {}).values())
        else:
            types, selector, statuses = [_batch_type(spec)], spec["selector"], [obj.get("status")]
            queue = dig(types[0].metadata, "annotations", QUEUE_ANNOTATION)
            policy = {"priorityClass": types[0].priority_class, "queue": queue}
        return cls(
            namespace=namespace_of(obj),
            name=name_of(obj),
            reference=controller_reference(obj),
            created=obj["metadata"]["creationTimestamp"],
            labels=labels_of(obj),
            annotations={k: v for k, v in annotations_of(obj).items() if not k.startswith(_NOT_INHERITED)},
            replica_types=types,
            policy=policy,
            pod_selector=selector,
            role_label=role_label_of(obj),
            controller=dig(controller_of(obj), "uid") or "",
            manual_selector=bool(spec.get("manualSelector")),
            completions=(spec.get("completions") or sum(each.replicas for each in types)) - _failed_indexes(obj),
            succeeded=sum(dig(status, "succeeded") or 0 for status in statuses),
            idle=why_idle(obj),
            off_limits=_why_off_limits(obj),
        )

    @property
    def kind(self) -> str:
        return str(self.reference["kind"])

    @property
    def uid(self) -> str:
        return str(self.reference["uid"])

    @property
    def replicas(self) -> int:
        return sum(each.replicas for each in self.replica_types)

    @property
    def first_replicas(self) -> int:
        """How many pods exist before any is placed."""
        return sum(each.replicas for each in self.replica_types if not each.starts_late)

    @property
    def gang_size(self) -> int:
        stated = self.policy.get("minAvailable")
        return self.replicas if stated is None else int(stated)

    def pods_to_run(self, seen_succeeded: int) -> int:
        """How many pods can still run at once.

        The job's status lags behind its pods, and the pods may have been cleaned up: the larger count is the truer.
        """
        return max(0, min(self.replicas, self.completions - max(self.succeeded, seen_succeeded)))

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class JobsByPod:
    """Finds the job that selects a pod, without trying every job."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._index: dict[tuple[str, tuple[str, str] | None], list[tuple[Selector, Job]]] = {}
        for job in jobs:
            label = min((job.pod_selector.get("matchLabels") or {}).items(), default=None)
            self._index.setdefault((job.namespace, label), []).append((Selector.from_api(job.pod_selector), job))

    def selecting(self, pod: Json) -> Iterator[Job]:
        namespace, labels = namespace_of(pod), labels_of(pod)
        near = (entry for label in (None, *labels.items()) for entry in self._index.get((namespace, label), ()))
        return (job for selector, job in near if selector.matches(labels))

    def find(self, pod: Json) -> Job | None:
        """Of several, the pod's controller."""
        controller = dig(controller_of(pod), "uid")
        return max(self.selecting(pod), key=lambda job: job.uid == controller, default=None)


def role_label_of(job: Json) -> str:
    """For a job, or a reference to one."""
    return JOB_ROLE_LABEL if resource_of(job) == MPI_OPERATOR else REPLICA_TYPE_LABEL


def _why_off_limits(obj: Json) -> str:
    if is_terminating(obj):
        # Its pods may run on: the deletion may be waiting for a finalizer, or may orphan them.
        return "The job is being deleted; the garbage collector sees to its objects."
    if _MULTIKUEUE in (dig(obj, "spec", "managedBy"), dig(obj, "spec", "runPolicy", "managedBy")):
        return "MultiKueue runs the job's pods on another cluster."
    return ""


def _kubeflow_types(job: Json) -> list[ReplicaType]:
    field, types = REPLICA_FIELDS[job["kind"]], []
    for name, entry in sorted((dig(job, "spec", field) or {}).items()):
        replicas, template = dig(entry, "replicas"), dig(entry, "template")
        if replicas is None and (job["kind"], name) == ("MPIJob", "Worker"):
            replicas = 0
        each = _replica_type(name, f"spec.{field}.{name}.template", _or_one(replicas), template)
        if resource_of(job) == MPI_OPERATOR:
            resources = [container.get("resources") or {} for container in dig(template, "spec", "containers") or []]
            each = replace(
                each,
                container_requests=[(one.get("limits") or {}) | (one.get("requests") or {}) for one in resources],
                starts_late=(name, job["spec"].get("launcherCreationPolicy")) == ("Launcher", "WaitForWorkersReady"),
            )
        types.append(each)
    return types


def _failed_indexes(job: Json) -> int:
    """How many indexes have used up their retries and will not run again. They are listed as in 1,3-5."""
    spans = (span.split("-") for span in (dig(job, "status", "failedIndexes") or "").split(",") if span)
    return sum(int(span[-1]) - int(span[0]) + 1 for span in spans)


def _batch_type(spec: Json) -> ReplicaType:
    parallelism = _or_one(spec.get("parallelism"))
    return _replica_type("", "spec.template", min(parallelism, spec.get("completions", parallelism)), spec["template"])


def _replica_type(name: str, path: str, replicas: int, template: Json | None) -> ReplicaType:
    spec = dig(template, "spec") or {}
    return ReplicaType(
        name=name,
        template_path=path,
        replicas=replicas,
        metadata=dig(template, "metadata") or {},
        scheduler_name=spec.get("schedulerName") or "default-scheduler",
        priority_class=spec.get("priorityClassName") or "",
        container_requests=[_asked(container.get("resources") or {}) for container in spec.get("containers") or []],
        starts_late=False,
    )


def _asked(resources: Json) -> Json:
    return resources.get("limits" if resources.get("requests") is None else "requests") or {}


def _or_one(count: int | None) -> int:
    return 1 if count is None else count
