"""A training job of any kind, cut down to what its group and its budget depend on."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from ....kinds.abilities import MULTIKUEUE, Gang, Replicated
from ....kinds.base import NOTHING, Referred, ReplicaType
from ....kinds.job import JOB
from ....kinds.owners import Ref
from ....kinds.registry import KINDS, kind_for
from ....kube.managers import writers_of
from ....kube.objects import PREFIX, Json, annotations_of, controller_reference, dig, is_terminating, labels_of
from ....kube.reasons import Reason
from ....kube.selectors import Selector
from ....labels.index import SelectorIndex
from ...reasons import Grouping
from ..owners import why_ended

_IDENTITY = ("namespace", "name", "uid", "creationTimestamp")
# These describe the job itself, and would be lies on another object.
_NOT_INHERITED = (PREFIX, "kubectl.kubernetes.io/last-applied-configuration")


class Job:
    def __init__(self, kind: Gang, obj: Json, referred: Referred = NOTHING) -> None:
        self.kind, self.reference, self.controller = kind, controller_reference(obj), Ref.above(obj)
        self.namespace, self.name, self.uid, self.created = (str(obj["metadata"][key]) for key in _IDENTITY)
        self.labels = labels_of(obj)
        self.annotations = {k: v for k, v in annotations_of(obj).items() if not k.startswith(_NOT_INHERITED)}
        self.replica_types = [_prepared(each, obj) for each in kind.replica_types(obj, referred)]
        self.groups = kind.groups(obj) if isinstance(kind, Replicated) else 1
        self._numbered_groups = kind.numbered_groups(obj) if isinstance(kind, Replicated) else 0
        self.first_replicas = sum(each.first_replicas for each in self.replica_types)
        self.policy, self.has_own_groups = kind.scheduling_policy(obj, referred), kind.has_own_groups(obj, referred)
        self.pod_selector, self.manual_selector = kind.pod_selector(obj), kind.has_manual_selector(obj)
        # Pods that have succeeded: by the job's status, and among the pods that exist once those have been read.
        self._progress, self.seen_succeeded = kind.progress(obj, referred), 0
        # How many pods that have not ended its selector matches, once those have been read.
        self.seen_live = 0
        # Why it needs no objects, and why to leave it alone, if so.
        self.ended, self.off_limits = why_ended(obj), _why_off_limits(kind, obj)
        self.suspended = kind.is_suspended(obj)
        # The field managers of its operator, which writes its status and not its spec.
        self.operators = writers_of(obj, "status") - writers_of(obj, "spec")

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
        """How many pods the job should have running now, given the completions that are left."""
        # The status lags behind the pods, and the pods may have been cleaned up: the larger count is the truer.
        left = self.completions - max(self._progress.succeeded, self.seen_succeeded)
        return max(0, min(self.replicas - self._progress.retired, left))

    @property
    def pods_to_protect(self) -> int:
        """The pods that a budget counts: those that the job should run, or those that it does if they are more.

        An operator may leave pods running after an edit of the spec. Fewer pods than the spec asks for never lower
        the count, or each eviction would make room for the next.
        """
        return max(self.pods_to_run, self.seen_live)

    @property
    def parent_kind(self) -> str:
        """The kind of the job that runs this one as a part; empty if it has no controller of a kind that we know."""
        if self.controller and kind_for(self.controller.api_version, self.controller.kind, KINDS):
            return self.controller.kind
        return ""

    def gangs(self) -> list[Job]:
        """The parts that are placed together: the job itself, or each of its groups under a name of its own."""
        if not isinstance(self.kind, Replicated):
            return [self]
        gangs = [copy(self) for _index in range(self._numbered_groups)]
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


def index_by_pod_selector(jobs: Iterable[Job]) -> SelectorIndex[Job]:
    return SelectorIndex(([job.namespace], Selector.from_api(job.pod_selector), job) for job in jobs)


def _why_off_limits(kind: Gang, obj: Json) -> Reason | None:
    """Why to neither make nor prune objects for the job, if so."""
    if is_terminating(obj):
        # Its pods may run on: the deletion may be waiting for a finalizer, or may orphan them.
        return Grouping.OWNER_TERMINATING()
    if dig(obj, *kind.run_policy, "managedBy") == MULTIKUEUE:
        return Grouping.MULTIKUEUE()
    return None


def _prepared(replica_type: ReplicaType, obj: Json) -> ReplicaType:
    """The replica type with a trimmed template, and with the size to which it may shrink between two of our runs."""
    replica_type = replica_type._replace(template=_trimmed(replica_type.template))
    fewest = None
    if obj["kind"] == JOB.name:  # Kueue may admit it in part
        fewest = JOB.pod_sets(obj)[0].get("minCount")
    elif replica_type.name == "Worker" and dig(obj, "spec", "elasticPolicy", "metrics"):  # it has an autoscaler
        fewest = dig(obj, "spec", "elasticPolicy", "minReplicas")
    if fewest:
        return replica_type._replace(fewest=min(max(fewest, 1), replica_type.replicas))
    return replica_type


def _trimmed(template: Json) -> Json:
    """A pod template with only its metadata, its scheduler, its priority and what decides its requests."""
    original = template.get("spec") or {}
    spec = {key: original.get(key) or "" for key in ("schedulerName", "priorityClassName")}
    spec |= {key: original[key] for key in ("resources", "overhead") if key in original}
    for key in ("containers", "initContainers"):
        spec[key] = [
            {"resources": each.get("resources"), "restartPolicy": each.get("restartPolicy")}
            for each in original.get(key) or []
        ]
    return {"metadata": template.get("metadata"), "spec": spec}
