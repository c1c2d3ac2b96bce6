"""Some queues that a run has locked, and what it must clear away before it releases them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto

from ...kube.mirror import Key
from .hold import Lease


class Labels(Enum):
    """What is known of Kueue's labels on the owners of a Workload that is to go."""

    NEVER_SENT = auto()
    # By this run, so that no earlier write can still land. Kueue may not have seen it yet.
    REMOVED = auto()
    # Another run made the Workload.
    UNKNOWN = auto()


@dataclass(slots=True)
class Batch:
    queues: list[Key]
    lease: Lease
    # The queue of each Workload that is to go before the release, unless labelled work depends on it by then.
    loose: dict[Key, tuple[Key, Labels]] = field(default_factory=dict)
    # Whether Kueue may still take a Workload of ours for pending.
    unproved: bool = False
    # Why it cannot be told, or brought about, that the release stops no labelled work.
    unsafe: str = ""
