"""How many pods of a job are in which phase."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ...kube.objects import Json
from .pod import Pod

_NO_TASK = ""
_POD_PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")


@dataclass(frozen=True, slots=True)
class PodCounts:
    # Both by task and phase. A pod is in one or the other.
    staying: Counter[tuple[str, str]] = field(default_factory=Counter)
    leaving: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By task, over its Pending and Running pods.
    restarts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, pods: Iterable[Pod]) -> PodCounts:
        counts = cls()
        for pod in pods:
            by_phase = counts.leaving if pod.terminating else counts.staying
            by_phase[pod.task, pod.phase] += 1
            if pod.phase in ("Pending", "Running"):
                counts.restarts[pod.task] += pod.restarts
        return counts

    @classmethod
    def from_status(cls, status: Json) -> PodCounts:
        """The counts in a job's status, which has none of container restarts."""
        counts = cls(leaving=Counter({(_NO_TASK, "Unknown"): max(0, status.get("terminating", 0))}))
        for task, entry in (status.get("taskStatusCount") or {}).items():
            counts.staying.update({(task, phase): count for phase, count in (entry.get("phase") or {}).items()})
        for phase in _POD_PHASES:
            counts.staying[_NO_TASK, phase] = max(0, status.get(phase.lower(), 0) - counts.count(phase))
        return counts

    @property
    def terminating(self) -> int:
        return self.leaving.total()

    def count(self, *phases: str) -> int:
        return sum(count for (_, phase), count in self.staying.items() if phase in phases)

    def moved(self, old: Pod | None, new: Pod | None) -> PodCounts:
        """The counts after one pod has come, changed or gone."""
        before, after = PodCounts.of([old] if old else []), PodCounts.of([new] if new else [])
        if old and not self.staying[old.task, old.phase]:
            # A status may count the pod without naming its task.
            before.staying[_NO_TASK, old.phase] = before.staying.total()
        return PodCounts(
            self.staying - before.staying + after.staying,
            self.leaving - before.leaving + after.leaving,
            self.restarts - before.restarts + after.restarts,
        )

    def with_new_pod(self, task: str) -> PodCounts:
        return replace(self, staying=self.staying + Counter([(task, "Pending")]))
