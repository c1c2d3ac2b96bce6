"""The annotations in which a run stores JSON on a cluster's objects. Every later release must read them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from types import NoneType
from typing import ClassVar, Self

from ...kube.errors import Failure
from ...kube.objects import Json
from ..reasons.writing import WriteRefusal
from . import marks

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Record:
    key: ClassVar[str]
    # The stored name and the type of each field, in order, and the values of those that may be left out.
    shape: ClassVar[Mapping[str, type | tuple[type, ...]]]
    optional: ClassVar[Json] = {}

    @classmethod
    def read(cls, annotations: Mapping[str, str]) -> Self | None:
        """The record among these annotations, if there is one. Fails if it cannot be understood."""
        if cls.key not in annotations:
            return None
        try:
            content = cls.optional | json.loads(annotations[cls.key])
            if content["format"] == FORMAT and all(isinstance(content[name], kind) for name, kind in cls.shape.items()):
                return cls(*(content[name] for name in cls.shape))
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        raise Failure(WriteRefusal.UNREADABLE_RECORD(key=cls.key))

    def encode(self) -> str:
        values = zip(self.shape, (getattr(self, each.name) for each in fields(self)), strict=True)
        content = {name: value for name, value in values if value or name not in self.optional}
        return json.dumps({"format": FORMAT, **content}, sort_keys=True, separators=(",", ":"))


@dataclass(frozen=True, slots=True)
class AddedRecord(Record):
    """On a pod or job: what imports have added to it, and an undo removes."""

    labels: dict[str, str]
    annotations: dict[str, str]

    key = marks.ADDED
    shape: ClassVar = {"labels": dict, "annotations": dict}

    @classmethod
    def mentions(cls, annotations: Mapping[str, str], name: str) -> bool:
        """Whether the record may have this label or annotation. It is not parsed, so this never fails."""
        return f'"{name}"' in annotations.get(cls.key, "")


@dataclass(frozen=True, slots=True)
class HoldRecord(Record):
    """On a LocalQueue: the run that has it, and its previous stopPolicy, which is None if the run changed none."""

    run: str
    previous: str | None
    # Routed work waits behind this hold. Whoever takes it over must import the running work before releasing it.
    until_imported: bool = False

    key = marks.HOLD
    shape: ClassVar = {"run": str, "previous": (str, NoneType), "untilImported": bool}
    optional: ClassVar = {"untilImported": False}


@dataclass(frozen=True, slots=True)
class RoutedRecord(Record):
    """On a pod or job: the labels that a route added as it was created. The policy writes it, in CEL."""

    labels: dict[str, str]

    key = marks.ROUTED
    shape: ClassVar = {"labels": dict}


@dataclass(frozen=True, slots=True)
class MoveRecord(Record):
    """On a Workload that is between two queues, or is being mended."""

    # The LocalQueue that it came from.
    origin: str
    # By LocalQueue, the admission that it has there.
    admissions: dict[str, Json]
    # By pod set, the topologyRequest that it is to get. Release 1.1.0 wrote none.
    requests: dict[str, Json] = field(default_factory=dict)

    key = marks.MOVING
    shape: ClassVar = {"from": str, "admissions": dict, "requests": dict}
    optional: ClassVar = {"requests": {}}


@dataclass(frozen=True, slots=True)
class FutureWorkRecord(Record):
    """On a Deployment, StatefulSet or CronJob that an import has queued or frozen."""

    # The labels that were added, and the marks that its pod template had before.
    labels: dict[str, str]
    before: Json
    # While it is frozen: the spec to `restore`, a digest of its `template`, and its kind's notes.
    frozen: Json | None

    key = marks.FUTURE_WORK
    shape: ClassVar = {"labels": dict, "before": dict, "frozen": (dict, NoneType)}
