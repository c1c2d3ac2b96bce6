"""Reading a LocalQueue, and the hold that a run may have on it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from ...kube.errors import Failure
from ...kube.managers import managers_of
from ...kube.objects import FIELD_MANAGER, Json, annotations_of, condition, dig, name_of, namespace_of, parse_time
from ..reasons.writing import WriteRefusal
from . import marks
from .records import HoldRecord

NONE, HOLD, DRAIN = "None", "Hold", "HoldAndDrain"
STALE_SECONDS = 30
# Kueue gives a new LocalQueue its conditions well within this time.
UNNOTICED_SECONDS = 5


@dataclass(frozen=True, slots=True)
class LocalQueue:
    obj: Json

    @property
    def key(self) -> tuple[str, str]:
        return namespace_of(self.obj), name_of(self.obj)

    def __str__(self) -> str:
        return f"LocalQueue {'/'.join(self.key)}"

    @property
    def cluster_queue(self) -> str:
        return dig(self.obj, "spec", "clusterQueue") or ""

    @property
    def policy(self) -> str:
        return dig(self.obj, "spec", "stopPolicy") or NONE

    @property
    def hold(self) -> HoldRecord | None:
        if marks.HOLD not in annotations_of(self.obj) and self.policy == HOLD and self.policy_is_ours:
            # Someone has removed the record, but the server remembers who set the policy.
            return HoldRecord(run="", previous=NONE)
        try:
            return HoldRecord.read(annotations_of(self.obj))
        except Failure as failure:
            raise Failure(WriteRefusal.UNREADABLE_HOLD(queue=str(self), cause=failure.reason)) from None

    @property
    def holder(self) -> str:
        hold = self.hold
        return hold.run if hold else ""

    @property
    def awaits_import(self) -> bool:
        """Whether routed work waits behind a hold that must last until the running work is imported."""
        return self.policy == HOLD and bool(self.hold and self.hold.until_imported)

    @property
    def own_policy(self) -> str:
        """The policy that the admin wants, whatever hold a run has on it."""
        if self.policy == HOLD and (hold := self.hold):
            return hold.previous or self.policy
        return self.policy

    @property
    def stays_stopped(self) -> bool:
        """Whether it is stopped for longer than a run. A hold that we cannot read is some run's all the same."""
        try:
            return self.own_policy != NONE
        except Failure:
            return False

    def holder_is_alive(self, now: datetime) -> bool:
        """Whether a run holds the queue and has renewed its heartbeat lately."""
        try:
            age = now - parse_time(annotations_of(self.obj)[marks.HEARTBEAT])
        except (KeyError, ValueError, TypeError):
            return False
        return bool(self.hold) and abs(age.total_seconds()) < STALE_SECONDS

    @property
    def was_reconciled(self) -> bool:
        return bool(dig(self.obj, "status", "conditions"))

    def is_new(self, now: datetime) -> bool:
        """Whether the queue is so young that a running Kueue may not have given it a status yet."""
        return (now - parse_time(self.obj["metadata"]["creationTimestamp"])).total_seconds() <= UNNOTICED_SECONDS

    @property
    def stopped(self) -> bool:
        """Whether Kueue has confirmed that it feeds its scheduler nothing from this queue."""
        active = condition(self.obj, "Active") or {}
        confirmed = active.get("status"), active.get("reason"), active.get("observedGeneration")
        return confirmed == ("False", "Stopped", self.obj["metadata"]["generation"])

    def count(self, field: str) -> int:
        return dig(self.obj, "status", field) or 0

    @property
    def managers(self) -> list[Json]:
        return self.obj["metadata"].get("managedFields") or []

    @property
    def policy_owners(self) -> list[Json]:
        return managers_of(self.obj, "stopPolicy")

    @property
    def policy_is_ours(self) -> bool:
        return {entry.get("manager") for entry in self.policy_owners} == {FIELD_MANAGER}

    @property
    def is_left_owned(self) -> bool:
        """Whether we still own the policy after a hold."""
        return self.policy_is_ours and self.policy != HOLD and marks.HOLD not in annotations_of(self.obj)


def is_confirmed(queue: Json) -> bool:
    """Whether Kueue has seen the latest spec of a LocalQueue or ClusterQueue, if it has ever said which it saw."""
    generation = queue["metadata"]["generation"]
    return bool((dig(condition(queue, "Active"), "observedGeneration") or generation) == generation)


def live_runs(queues: Iterable[LocalQueue], now: datetime) -> set[str]:
    """The ids of the runs that hold one of these queues and have a fresh heartbeat."""
    alive = set()
    for queue in queues:
        with suppress(Failure):  # a hold that we cannot read; a live run puts back what is taken from it
            if queue.holder_is_alive(now):
                alive.add(queue.holder)
    return alive
