"""What some kinds can do besides. A kind has an ability by inheriting from it."""

from __future__ import annotations

from abc import abstractmethod

from ..kube.objects import Json, annotations_of, dig, labels_of
from .base import NOTHING, Kind, Reference, Referred

KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"
VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"


class Referring(Kind):
    """Its pods are described in other objects too, which are read and handed to it as `referred`."""

    @abstractmethod
    def references(self, obj: Json) -> list[Reference]: ...


class Queueable(Kind):
    """It can be imported into Kueue."""

    # Its name under integrations.frameworks in Kueue's configuration.
    framework: str
    # Whether a controller that we do not know may be running it as one part of a larger gang.
    may_be_a_rank = False

    @property
    def hook(self) -> str:
        """The name of Kueue's validating webhook for this kind."""
        return f"v{self.name.lower()}.kb.io"

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        """`name`, `count`, `template` and perhaps `minCount`, exactly as Kueue would derive them, in its order."""
        pod_sets = []
        for each in self.replica_types(obj, referred):
            metadata = {"labels": labels_of(each.template), "annotations": annotations_of(each.template)}
            template = {"metadata": metadata, "spec": each.template.get("spec") or {}}
            pod_sets.append({"name": each.name.lower() or "main", "count": each.replicas, "template": template})
        return pod_sets

    def labels(self, obj: Json, referred: Referred = NOTHING) -> dict[str, str]:
        """What rules and selectors see: the object's labels over those of its templates, the first on top."""
        seen: dict[str, str] = {}
        for pod_set in reversed(self.pod_sets(obj, referred)):
            seen |= labels_of(pod_set["template"])
        return seen | labels_of(obj)

    def priority_class(self, obj: Json, referred: Referred = NOTHING) -> str:
        named = (dig(pod_set, "template", "spec", "priorityClassName") for pod_set in self.pod_sets(obj, referred))
        return dig(obj, *self.run_policy, "schedulingPolicy", "priorityClass") or next(filter(None, named), "")

    def queue_labels(self, queue: str) -> dict[str, str]:
        """The labels that hand the object to Kueue."""
        return {KUEUE_QUEUE: queue}

    def is_managed(self, labels: dict[str, str]) -> bool:
        """Whether Kueue would stop the object if it had no admitted Workload."""
        return bool(labels.get(KUEUE_QUEUE))


class Gang(Kind):
    """It can get a PodGroup and a disruption budget."""

    @abstractmethod
    def pod_selector(self, obj: Json) -> Json: ...

    @abstractmethod
    def succeeded(self, obj: Json) -> int:
        """How many of its pods have succeeded, by its status."""

    def completions(self, obj: Json, replicas: int) -> int:
        """How many of its pods will have succeeded at most."""
        return replicas

    def has_manual_selector(self, obj: Json) -> bool:
        """If so, nothing keeps it from matching the pods of others."""
        return False

    def scheduling_policy(self, obj: Json) -> Json:
        """What it asks of its PodGroup, with the keys of Kubeflow's schedulingPolicy."""
        return dig(obj, *self.run_policy, "schedulingPolicy") or {}

    def counted_requests(self, resources: Json) -> Json:
        """What a container with these resources adds to minResources."""
        return resources.get("limits" if resources.get("requests") is None else "requests") or {}
