"""A training job of any kind, cut down to what its group and its budget depend on."""

from __future__ import annotations

from copy import copy

from ....kinds.abilities import MULTIKUEUE, Gang, Replicated
from ....kinds.base import NOTHING, Referred
from ....kinds.owners import Ref
from ....kube.objects import PREFIX, Json, annotations_of, controller_reference, dig, is_terminating, labels_of
from ..owners import why_idle

_IDENTITY = ("namespace", "name", "uid", "creationTimestamp")
# These describe the job itself, and would be lies on another object.
_NOT_INHERITED = (PREFIX, "kubectl.kubernetes.io/last-applied-configuration")


class Job:
    def __init__(self, kind: Gang, obj: Json, referred: Referred = NOTHING) -> None:
        self.kind, self.reference, self.controller = kind, controller_reference(obj), Ref.above(obj)
        self.namespace, self.name, self.uid, self.created = (str(obj["metadata"][key]) for key in _IDENTITY)
        self.labels = labels_of(obj)
        self.annotations = {k: v for k, v in annotations_of(obj).items() if not k.startswith(_NOT_INHERITED)}
        self.replica_types = [t._replace(template=_trimmed(t.template)) for t in kind.replica_types(obj, referred)]
        self.groups = kind.groups(obj) if isinstance(kind, Replicated) else 1
        self.first_replicas = sum(each.first_replicas for each in self.replica_types)
        self.policy, self.has_own_groups = kind.scheduling_policy(obj, referred), kind.has_own_groups(obj, referred)
        self.pod_selector, self.manual_selector = kind.pod_selector(obj), kind.has_manual_selector(obj)
        # By its status, and among the pods that exist once those have been read.
        self._progress, self.seen_succeeded = kind.progress(obj, referred), 0
        # Why it needs no objects, and why to leave it alone, if so.
        self.idle, self.off_limits = why_idle(obj), _why_off_limits(kind, obj)

    @property
    def key(self) -> tuple[str, str]:
        return self.uid, self.name

    @property
    def replicas(self) -> int:
        return self.groups * sum(each.replicas for each in self.replica_types)

    @property
    def completions(self) -> int:
        return self.replicas if self._progress.completions is None else self._progress.completions

    @property
    def pods_to_run(self) -> int:
        # The status lags behind the pods, and the pods may have been cleaned up: the larger count is the truer.
        left = self.completions - max(self._progress.succeeded, self.seen_succeeded)
        return max(0, min(self.replicas - self._progress.retired, left))

    def gangs(self) -> list[Job]:
        """The parts that are placed together: the job itself, or each of its groups under a name of its own."""
        if not isinstance(self.kind, Replicated):
            return [self]
        gangs = [copy(self) for _ in range(self.groups)]
        for index, gang in enumerate(gangs):
            gang.name, gang.groups = f"{self.name}-{index}", 1
            gang.pod_selector = {"matchLabels": self.pod_selector["matchLabels"] | {self.kind.group_label: str(index)}}
        return gangs

    def typical_pods(self) -> list[Json]:
        """The metadata of one pod of each replica type."""
        common = self.pod_selector.get("matchLabels") or {}
        labels = (labels_of(each.template) | common | self.kind.role_labels(each.name) for each in self.replica_types)
        return [{"metadata": {"namespace": self.namespace, "labels": each}} for each in labels]

    def __str__(self) -> str:
        return f"{self.kind.name} {self.namespace}/{self.name}"


def _why_off_limits(kind: Gang, obj: Json) -> str:
    if is_terminating(obj):
        # Its pods may run on: the deletion may be waiting for a finalizer, or may orphan them.
        return "The job is being deleted; the garbage collector sees to its objects."
    if dig(obj, *kind.run_policy, "managedBy") == MULTIKUEUE:
        return "MultiKueue runs the job's pods on another cluster."
    return ""


def _trimmed(template: Json) -> Json:
    spec = {key: dig(template, "spec", key) or "" for key in ("schedulerName", "priorityClassName")}
    containers = [{"resources": each.get("resources") or {}} for each in dig(template, "spec", "containers") or []]
    return {"metadata": template.get("metadata"), "spec": spec | {"containers": containers}}
