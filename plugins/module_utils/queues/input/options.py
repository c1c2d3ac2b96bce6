"""The options of kueue_queues."""

from __future__ import annotations

from dataclasses import dataclass

from ...kube.objects import Json

PREEMPTION = "preemption"
DRAIN = "drain"
ADMISSION_CHECKS = "admission_checks"
STRANDING = "stranding"
OVERCOMMIT = "overcommit"
DEFAULT_QUEUE = "default_queue"
RISKS = (PREEMPTION, DRAIN, ADMISSION_CHECKS, STRANDING, OVERCOMMIT, DEFAULT_QUEUE)

QUEUES_ARGS: Json = {
    "files": {"type": "list", "elements": "path"},
    "objects": {"type": "list", "elements": "dict"},
    "namespace": {"type": "str"},
    "prune": {"type": "bool", "default": False},
    "accept_risks": {"type": "list", "elements": "str", "choices": list(RISKS), "default": []},
}


@dataclass(frozen=True, slots=True)
class Options:
    prune: bool = False
    accepted: frozenset[str] = frozenset()
