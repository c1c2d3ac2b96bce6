"""What some kinds can do besides. A kind has an ability by inheriting from it."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import NamedTuple, Self

from ..kube.objects import Json, annotations_of, dig, is_true, labels_of
from ..kube.reasons import Reason
from .base import NOTHING, Kind, Reference, Referred, ReplicaType
from .reasons import KindRefusal
from .releases import Release

KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"
VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"
MULTIKUEUE = "kueue.x-k8s.io/multikueue"
_POD_SET_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class Referring(Kind):
    """A kind whose pods are described in other objects too, which are read and handed to it as `referred`."""

    @abstractmethod
    def references(self, obj: Json) -> list[Reference]: ...


class Queueable(Kind):
    """A kind that can be imported into Kueue."""

    # Its name under integrations.frameworks in Kueue's configuration.
    framework: str
    # Whether a controller that we do not know may be running it as one part of a larger gang.
    may_be_gang_member = False
    imported_by_default = False
    # The first release of Kueue that manages it, of those that we know.
    since: Release = (0, 0, 0)
    # It runs jobs of other kinds, which Kueue suspends unless it has an admitted Workload that is not finished.
    has_child_jobs = False
    # The kinds of child that its operator gives its labels, and whether it also does so once the child runs.
    passes_labels_to: tuple[str, ...] = ()
    relabels_children = False
    # Its operator makes that child suspended while the job is, and never resumes it.
    suspends_children = False
    # Its objects run themselves. They have had their defaults, and Kueue stops them by deletion.
    is_pod = False

    # The label that holds a pod's rank within its pod set.
    rank_label = ""
    # The condition by which Kueue takes an object's pods for ready. A kind that has none overrides `is_ready`.
    ready_condition: str

    @property
    def hook(self) -> str:
        """The name of Kueue's validating webhook for this kind."""
        return f"v{self.name.lower()}.kb.io"

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return is_true(obj, self.ready_condition)

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        """The pod sets exactly as Kueue derives them, in its order: `name`, `count`, `template`, perhaps `minCount`."""
        return [self.pod_set(each) for each in self.replica_types(obj, referred)]

    @staticmethod
    def pod_set(each: ReplicaType) -> Json:
        given = each.template.get("metadata") or {}
        metadata = {key: given[key] for key in ("name", "namespace", "finalizers") if given.get(key)}
        metadata |= {"labels": labels_of(each.template), "annotations": annotations_of(each.template)}
        template = {"metadata": metadata, "spec": each.template.get("spec") or {}}
        return {"name": each.name.lower() or "main", "count": each.replicas, "template": template}

    def ranks(self, obj: Json, pod_set: str, referred: Referred = NOTHING) -> Json:
        """The fields of a topologyRequest by which Kueue puts pods of neighbouring ranks close together."""
        return {"podIndexLabel": self.rank_label} if self.rank_label else {}

    def refusal(self, obj: Json, referred: Referred = NOTHING) -> Reason | None:
        """Why Kueue forbids the object or could not manage it; None if it could."""
        names = [pod_set["name"] for pod_set in self.pod_sets(obj, referred)]
        for name in names:
            if not _POD_SET_NAME.fullmatch(name) or names.count(name) > 1:
                return KindRefusal.BAD_POD_SET_NAME(name=name)
        return None if names else KindRefusal.NO_PODS()

    def resizing(self, obj: Json) -> Reason | None:
        """How it comes to change size or shape while it runs, and what Kueue then does. None if it does not."""
        return None

    def labels(self, obj: Json, referred: Referred = NOTHING) -> dict[str, str]:
        """What rules and selectors see: the object's labels over those of its templates, the first on top."""
        seen: dict[str, str] = {}
        for pod_set in reversed(self.pod_sets(obj, referred)):
            seen |= labels_of(pod_set["template"])
        return seen | labels_of(obj)

    def priority_class(self, obj: Json, referred: Referred = NOTHING) -> str:
        named = (dig(pod_set, "template", "spec", "priorityClassName") for pod_set in self.pod_sets(obj, referred))
        return dig(obj, *self.run_policy, "schedulingPolicy", "priorityClass") or next(filter(None, named), "")

    def reclaimable(self, obj: Json, referred: Referred = NOTHING) -> Mapping[str, int]:
        """By pod set, how many pods will never run again, so that Kueue gives their quota back."""
        return {}

    def queue_labels(self, queue: str) -> dict[str, str]:
        """The labels that hand the object to Kueue."""
        return {KUEUE_QUEUE: queue}

    def is_managed(self, labels: dict[str, str]) -> bool:
        """Whether Kueue would stop the object if it had no admitted Workload."""
        return bool(labels.get(KUEUE_QUEUE))


class Derived(Queueable):
    """A kind whose pod sets Kueue builds by rules that change between releases. An instance has one release's rules."""

    def in_release(self, release: Release) -> Self | None:
        """This kind with the rules of that release of Kueue, or None if we do not know them."""
        return self

    def underivable(self, obj: Json, referred: Referred = NOTHING) -> str:
        """A clause on why we cannot tell this object's pod sets in any release, if so."""
        return ""


class Copyable(Queueable):
    """A kind whose jobs can be copied so that Kueue sizes the copy and the operator ignores it."""

    # The annotations that bear on its pod sets. The others may mean something to GitOps tools and the like.
    sizing_annotations: tuple[str, ...] = ()

    def idle_copy(self, obj: Json, *, suspended: bool = True) -> Json:
        """The spec for a copy of the job, marked as managed by MultiKueue.

        An operator leaves such a job alone, and so cleans nothing up after it either.
        """
        spec = policy = deepcopy(obj["spec"])
        for key in self.run_policy[1:]:
            policy = policy.setdefault(key, {})
        policy |= {"suspend": suspended, "managedBy": MULTIKUEUE}
        return dict(spec)

    def is_ignored(self, obj: Json) -> bool:
        """Whether the job's operator leaves it alone. False even for a copy if the operator lacks `managedBy`."""
        return bool(dig(obj, *self.run_policy, "managedBy") == MULTIKUEUE)


class Prepared(Queueable):
    """A kind to which Kueue adds something as a job is created, without which it cannot resume the job."""

    # The validating webhook of its operator, which would refuse that addition to a job that runs.
    operator_hook: str

    @abstractmethod
    def preparation(self, obj: Json) -> Json:
        """A merge patch with what Kueue would have added. Empty if the job has it."""


class Wrapper(Queueable):
    """A kind whose pods are those of the objects that it wraps."""

    @abstractmethod
    def wrapped(self, obj: Json) -> list[tuple[str, str, Json, str]]:
        """For each pod set: its name, the wrapped object's name and manifest, and its template's path in that."""


class Progress(NamedTuple):
    """How far a job has got by its status, counted in pods."""

    succeeded: int = 0
    completions: int | None = None  # how many will have succeeded at most; None for one of each replica
    retired: int = 0  # replicas whose part of the job is over


class Sentinel(Queueable):
    """A kind of which an object that never runs can be made, to learn how far Kueue's watch of the kind has got."""

    @abstractmethod
    def idle_spec(self, pod_spec: Json) -> Json: ...

    @abstractmethod
    def would_be_queued(self, idle: Json, try_out: Callable[[Json], Json]) -> bool:
        """Whether Kueue's controller would manage the idle object, judged by what its webhook does in a dry run."""


class Gang(Kind):
    """A kind that can get a PodGroup and a disruption budget."""

    # Release 1.0 knew its name. It also sizes the groups that the kind's operator makes, and its roles can list it.
    established = False
    # Its pods belong to batch Jobs, which go with it and take their pods along.
    runs_jobs = False

    @abstractmethod
    def pod_selector(self, obj: Json) -> Json: ...

    def role_labels(self, name: str) -> dict[str, str]:
        """What sets a pod of this replica type apart from the job's others."""
        return {self.role_label: name.lower()} if name else {}

    def role_selector(self, name: str) -> str:
        return ",".join(f"{key}={value}" for key, value in self.role_labels(name).items())

    def progress(self, obj: Json, referred: Referred = NOTHING) -> Progress:
        return Progress()

    def has_own_groups(self, obj: Json, referred: Referred = NOTHING) -> bool:
        """Whether it asks its operator for PodGroups."""
        return False

    def has_manual_selector(self, obj: Json) -> bool:
        """Whether the job's selector was written by hand, and so may match the pods of others."""
        return False

    def scheduling_policy(self, obj: Json, referred: Referred = NOTHING) -> Json:
        """What it asks of its PodGroup, with the keys of Kubeflow's schedulingPolicy."""
        return dig(obj, *self.run_policy, "schedulingPolicy") or {}


class Replicated(Gang):
    """A kind that runs several gangs that are alike. Its `replica_types` are those of one gang."""

    # The labels that hold the name of a pod's object, and the number of its gang.
    name_label: str
    group_label: str

    @abstractmethod
    def groups(self, obj: Json) -> int: ...

    @abstractmethod
    def numbered_groups(self, obj: Json) -> int:
        """How many of its gangs have a number. The others are known only by a key that no manifest can name."""
