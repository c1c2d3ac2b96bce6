"""What the steps of one run share."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ..kube.client import Client, Selection
from ..kube.errors import Failure
from ..kube.objects import Json, uid_of
from ..kube.resources import Resource
from ..task.module import Run
from .kinds.base import Kind
from .members import Member, read_member
from .options import Options
from .queues import LocalQueue, bears_kueues_trace
from .survey import Kueue
from .workloads import Workload, read_workload

_POLL_SECONDS = 0.02
_NOTABLE_WAIT_SECONDS = 3


class TimedOutError(Failure):
    """A wait was given up."""


@dataclass(frozen=True, slots=True)
class Session:
    run: Run
    kueue: Kueue
    options: Options
    # The labels of each, where they may be read.
    namespaces: dict[str, dict[str, str] | None]
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    # The queues that this run could not release.
    kept_on_hold: set[tuple[str, str]] = field(default_factory=set)

    @property
    def client(self) -> Client:
        return self.run.client

    @property
    def workloads(self) -> Resource:
        return self.kueue.resources["Workload"]

    @property
    def queues(self) -> Resource:
        return self.kueue.resources["LocalQueue"]

    def fresh_workload(self, key: tuple[str, str]) -> Workload | None:
        obj = self.client.get(self.workloads, *key)
        return read_workload(obj) if obj else None

    def fresh_member(self, kind: Kind, namespace: str, name: str, uid: str) -> Member | None:
        obj = self.client.get(kind.resource, namespace, name)
        return read_member(kind, obj, self.options, whole=True) if obj and uid_of(obj) == uid else None

    def load_cluster_queues(self) -> None:
        self.kueue.cluster_queues.load(Selection(self.kueue.resources["ClusterQueue"]))

    def cluster_queue(self, queue: LocalQueue) -> Json:
        """As it was last loaded; empty if there is none."""
        return self.kueue.cluster_queues.items.get(("", queue.cluster_queue)) or {}

    def has_kueue(self, key: tuple[str, str]) -> bool:
        """Whether a manager has ever run for this queue. Of one that is gone, any other's word will do."""
        queue = self.kueue.queues.items.get(key)
        queues = [queue] if queue else self.kueue.queues.present()
        return any(each.has_met_kueue or bears_kueues_trace(self.cluster_queue(each)) for each in queues)

    def live_runs(self) -> set[str]:
        now, alive = self.client.now(), set()
        for queue in self.kueue.queues.present():
            with suppress(Failure):  # a hold that we cannot read; a live run puts back what is taken from it
                alive |= {queue.holder} if queue.holder_is_alive(now) else set()
        return alive

    def wait(
        self, missing: Callable[[], str], remedy: str, seconds: float | None = None, *, to_the_end: bool = False
    ) -> None:
        """Until `missing` returns nothing, and not a description of what is still awaited.

        A signal ends the wait, unless it is `to_the_end`.
        """
        seconds = self.run.params["wait_timeout"] if seconds is None else seconds
        started, pause = time.monotonic(), _POLL_SECONDS
        while awaited := missing():
            waited = time.monotonic() - started
            if waited > seconds:
                raise TimedOutError(f"Waited {seconds:g} s for {awaited}. {remedy}")
            if waited > _NOTABLE_WAIT_SECONDS:
                self.run.progress.tick(f"waiting for {awaited}")
            (time.sleep if to_the_end else self.run.sleep)(pause)
            pause = min(pause * 1.2, 0.25)
