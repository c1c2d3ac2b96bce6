"""Some queues that a run has locked, and what it must clear away before it releases them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from ....kube.errors import Failure
from ....kube.mirror import Key
from ....kube.reasons import Reason
from .lease import Lease


class Labels(Enum):
    """What is known of Kueue's labels on the owners of a Workload that is to go."""

    NEVER_SENT = auto()
    # This run removed them, so no earlier write can still land. Kueue may not have seen it yet.
    REMOVED = auto()
    # Another run made the Workload.
    UNKNOWN = auto()

    def need_proof(self, *, never_admitted: bool) -> bool:
        """Whether Kueue may be letting work run under the Workload, and must first prove that it sees no labels."""
        return self is Labels.REMOVED or (self is Labels.UNKNOWN and not never_admitted)


@dataclass(slots=True)
class Hold:
    """A run's hold on some queues. It notes the Workloads and the doubts that the release must deal with first."""

    queues: list[Key]
    lease: Lease
    # Whether the queues are on hold, and not only locked against other runs.
    stopped: bool
    # The queue of each Workload that is to go before the release, unless labelled work depends on it by then.
    loose: dict[Key, tuple[Key, Labels]] = field(default_factory=dict)
    # Whether Kueue may still take a Workload of ours for pending.
    unproved: bool = False
    # Why the release might stop labelled work; None if it is safe.
    unsafe: Reason | None = None

    def is_intact(self, key: Key) -> bool:
        """Whether the run still has this queue in the way that it took it."""
        if self.stopped:
            return self.lease.stands(key)
        return self.lease.is_ours(key) or not self.lease.has(key)

    def require(self, keys: Iterable[Key]) -> None:
        """Raise, with the cause, if the run has lost one of these queues."""
        for key in keys:
            if not self.is_intact(key):
                raise Failure(self.lease.why_lost(key))
