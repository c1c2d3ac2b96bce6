"""What the steps of one run share."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ..kube.client import Client
from ..kube.errors import Failure
from ..kube.objects import uid_of
from ..kube.resources import Resource
from ..task.module import Run
from .kinds.base import Kind
from .members import Member, read_member
from .options import Options
from .survey import Kueue
from .workloads import Workload, read_workload

# How long Kueue is given to notice a change that it does not acknowledge.
SETTLE_SECONDS = 3.0
_POLL_SECONDS = 0.02
_NOTABLE_WAIT_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Session:
    run: Run
    kueue: Kueue
    options: Options
    namespaces: frozenset[str]
    id: str = field(default_factory=lambda: secrets.token_hex(6))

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
        return read_member(kind, obj, self.options) if obj and uid_of(obj) == uid else None

    def wait(self, missing: Callable[[], str], remedy: str, seconds: float | None = None) -> None:
        """Until `missing` returns nothing, and not a description of what is still awaited."""
        seconds = self.run.params["wait_timeout"] if seconds is None else seconds
        started, pause = time.monotonic(), _POLL_SECONDS
        while awaited := missing():
            waited = time.monotonic() - started
            if waited > seconds:
                raise Failure(f"Waited {seconds:g} s for {awaited}. {remedy}")
            if waited > _NOTABLE_WAIT_SECONDS:
                self.run.progress.tick(f"waiting for {awaited}")
            self.run.sleep(pause)
            pause = min(pause * 1.2, 0.25)

    def settle(self) -> None:
        """Not cut short by a signal: what follows is safe only after it."""
        if any(queue.has_met_kueue for queue in self.kueue.queues.present()):
            time.sleep(SETTLE_SECONDS)
