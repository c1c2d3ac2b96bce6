"""The options of kueue_queues."""

from __future__ import annotations

from dataclasses import dataclass

from ...kube.objects import Json

PREEMPTION, DRAIN, ADMISSION_CHECKS = RISKS = ("preemption", "drain", "admission_checks")

QUEUES_ARGS: Json = {
    "files": {"type": "list", "elements": "path"},
    "objects": {"type": "list", "elements": "dict"},
    "prune": {"type": "bool", "default": False},
    "accept_risks": {"type": "list", "elements": "str", "choices": list(RISKS), "default": []},
}


@dataclass(frozen=True, slots=True)
class Options:
    prune: bool = False
    accepted: frozenset[str] = frozenset()
