"""What every kind of job tells about its objects. abilities.py has what only some kinds can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from ..kube.objects import Json, dig, is_terminating, is_true, labels_of
from ..kube.resources import Resource

# A resource, a namespace (empty for a cluster-wide object) and a name.
Reference = tuple[Resource, str, str]
# The objects that jobs refer to. One that does not exist is left out.
Referred = Mapping[Reference, Json]
NOTHING: Referred = MappingProxyType({})


class ReplicaType(NamedTuple):
    name: str  # empty if the kind has only one
    path: str  # of its template in the manifest; empty if a user cannot tie that to one gang
    replicas: int
    template: Json
    starts_late: bool = False  # only once the job's other pods are ready
    fewest: int | None = None  # how many are sure to exist at once, if not all

    @property
    def first_replicas(self) -> int:
        """How many of these pods exist before any pod of the job has a node."""
        if self.starts_late:
            return 0
        return self.replicas if self.fewest is None else self.fewest


class Kind(ABC):
    """One kind in one API version."""

    resource: Resource
    # The label that holds a pod's replica type in lower case, if there are several.
    role_label = ""
    # Where its objects have `suspend` and `managedBy`.
    run_policy: tuple[str, ...] = ("spec",)
    # The conditions that say an object has finished; none if it runs until it is deleted. Or override `is_finished`.
    final_conditions: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.resource.kind

    @property
    def built_in(self) -> bool:
        return "." not in self.resource.group

    @property
    def suspend_path(self) -> tuple[str, ...]:
        """The field by which Kueue suspends and resumes its objects."""
        return *self.run_policy, "suspend"

    @abstractmethod
    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        """The pods that its operator runs at once."""

    def is_finished(self, obj: Json) -> bool:
        return any(is_true(obj, condition) for condition in self.final_conditions)

    def is_suspended(self, obj: Json) -> bool:
        return bool(dig(obj, *self.run_policy, "suspend"))

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj)

    def pod_set_of(self, pod: Json) -> str:
        """The pod set that one of the object's pods belongs to; empty for any."""
        return labels_of(pod).get(self.role_label, "").lower()
