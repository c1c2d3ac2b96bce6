"""The controllers above pods and jobs, up to the topmost."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from ..kube.objects import Json, controller_of, group_of
from ..kube.resources import CRON_JOBS, DEPLOYMENTS, JOBS, REPLICA_SETS, STATEFUL_SETS, Resource

# Kubernetes' own controllers of batch work, by group and kind.
BUILT_IN = {(each.group, each.kind): each for each in (REPLICA_SETS, DEPLOYMENTS, STATEFUL_SETS, JOBS, CRON_JOBS)}
_MOST_GENERATIONS = 10  # references can form a loop


class Ref(NamedTuple):
    api_version: str
    kind: str
    name: str
    uid: str

    @classmethod
    def of(cls, reference: Json) -> Ref:
        return cls(*(sys.intern(reference[key]) for key in ("apiVersion", "kind", "name", "uid")))

    @classmethod
    def above(cls, obj: Json) -> Ref | None:
        """The reference to the object's controller, if it has one."""
        controller = controller_of(obj)
        return cls.of(controller) if controller else None

    def is_a(self, *resources: Resource) -> bool:
        """Whether it is of one of these kinds, in any version. Other groups have kinds of the same names."""
        return any(self.kind == each.kind and group_of(self.api_version) == each.group for each in resources)


@dataclass(frozen=True, slots=True)
class Owner:
    controller: Ref | None
    labels: Mapping[str, str]


T = TypeVar("T", bound=Owner)


@dataclass(frozen=True, slots=True)
class Owners(Generic[T]):
    by_uid: Mapping[str, T]
    # The kinds of controller that we may not list.
    unreadable: frozenset[str] = frozenset()
    _chains: dict[Ref, tuple[Ref, ...]] = field(default_factory=dict, compare=False, repr=False, init=False)

    def chain(self, controller: Ref | None) -> tuple[Ref, ...]:
        """A controller and those above it, as far as they were read. All the pods of one share the answer."""
        if controller is None:
            return ()
        if controller not in self._chains:
            refs = [controller]
            while len(refs) < _MOST_GENERATIONS and (owner := self.by_uid.get(refs[-1].uid)) and owner.controller:
                refs.append(owner.controller)
            self._chains[controller] = tuple(refs)
        return self._chains[controller]

    def topmost(self, controller: Ref | None) -> Ref | None:
        return self.chain(controller)[-1] if controller else None
