"""What the steps of one run share."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ...kinds.abilities import Queueable
from ...kube.client import Client, Selection
from ...kube.errors import Failure
from ...kube.objects import Json, uid_of
from ...kube.resources import Resource
from ...task.module import Interrupted
from ...task.progress import Progress
from ..api.cluster_queues import has_kueue_status
from ..api.local_queues import LocalQueue
from ..input.options import Options
from ..model.members import Member, read_member
from ..model.workloads import Workload, read_workload
from ..plan.outcomes import Outcomes
from ..plan.writes.alteration import AlteredError
from ..read.discovery import Kueue
from ..read.mutators import Mutators, read_mutators
from ..reasons.writing import WriteProblem

_POLL_SECONDS = 0.02
_NOTABLE_WAIT_SECONDS = 3


class TimedOutError(Failure):
    """A wait was given up."""


@dataclass(slots=True)
class Session:
    client: Client
    progress: Progress
    # Set by a signal: finish the writes in flight, start no others, and clean up.
    stop: threading.Event
    kueue: Kueue
    options: Options
    # The labels of each namespace, where they may be read.
    namespaces: dict[str, dict[str, str] | None]
    outcomes: Outcomes = field(default_factory=Outcomes)
    mutators: Mutators = field(default_factory=lambda: Mutators(complete=False))
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    # The queues that this run could not release.
    kept_on_hold: set[tuple[str, str]] = field(default_factory=set)

    def sleep(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise Interrupted

    def check_stop(self) -> None:
        self.sleep(0)

    @property
    def workloads(self) -> Resource:
        return self.kueue.resources["Workload"]

    @property
    def queues(self) -> Resource:
        return self.kueue.resources["LocalQueue"]

    def fresh_workload(self, key: tuple[str, str]) -> Workload | None:
        obj = self.client.get(self.workloads, *key)
        return read_workload(obj) if obj else None

    def fresh_member(self, kind: Queueable, namespace: str, name: str, uid: str) -> Member | None:
        obj = self.client.get(kind.resource, namespace, name)
        return read_member(kind, obj, self.options, whole=True) if obj and uid_of(obj) == uid else None

    def load_mutators(self) -> None:
        self.mutators = read_mutators(self.client)

    def altered(self, what: str, resource: Resource, namespace: str, operation: str = "UPDATE") -> AlteredError:
        """The error for a write that was changed on its way, with the webhooks and policies that may have done it."""
        return AlteredError(what, self.mutators.suspects(resource, self.namespaces[namespace], operation))

    def load_cluster_queues(self) -> None:
        self.kueue.cluster_queues.load(Selection(self.kueue.resources["ClusterQueue"]))

    def cluster_queue(self, queue: LocalQueue) -> Json:
        """The LocalQueue's ClusterQueue as it was last loaded; empty if there is none."""
        return self.kueue.cluster_queues.items.get(("", queue.cluster_queue)) or {}

    def has_kueue(self, key: tuple[str, str]) -> bool:
        """Whether a Kueue manager has ever run for this LocalQueue, or, if that is gone, for any other."""
        queue = self.kueue.queues.items.get(key)
        queues = [queue] if queue else self.kueue.queues.present()
        return any(each.was_reconciled or has_kueue_status(self.cluster_queue(each)) for each in queues)

    def wait(
        self, missing: Callable[[], str], remedy: str, seconds: float | None = None, *, uninterruptible: bool = False
    ) -> None:
        """Poll `missing`, which describes what is still awaited, until it returns an empty string.

        A timeout raises TimedOutError with the `remedy`. A signal ends the wait, unless it is `uninterruptible`.
        """
        seconds = self.options.wait_timeout if seconds is None else seconds
        started, pause = time.monotonic(), _POLL_SECONDS
        while awaited := missing():
            waited = time.monotonic() - started
            if waited > seconds:
                raise TimedOutError(WriteProblem.TIMED_OUT(seconds=seconds, awaited=awaited, remedy=remedy))
            if waited > _NOTABLE_WAIT_SECONDS:
                self.progress.tick(f"waiting for {awaited}")
            (time.sleep if uninterruptible else self.sleep)(pause)
            pause = min(pause * 1.2, 0.25)
