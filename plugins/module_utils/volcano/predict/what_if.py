"""What becomes of a job if some of its pods are evicted, or if one exits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...kube.errors import Failure
from ...kube.objects import Json
from ..model.job import Job, Phase
from ..model.pod import Pod, PodCounts
from .events import POD_EVICTED, derive, pod_event
from .phases import ALL, NONE, PARTITION, POD, TASK, UNFINISHED
from .prediction import Prediction, predict

_PHASES_WORST_LAST = (Phase.RUNNING, Phase.PENDING, Phase.ABORTED, Phase.COMPLETED, Phase.TERMINATED, Phase.FAILED)
_DELETES_WORST_LAST = (NONE, POD, PARTITION, TASK, UNFINISHED, ALL)
# How a container ends on SIGTERM: by that signal, by the SIGKILL after it, or in good order.
_SHUTDOWN_CODES = (143, 137, 0)


@dataclass(frozen=True, slots=True)
class Scenario:
    """The pods that match all that is set are evicted together. With an exit code, any one of them exits."""

    node: str | None = None
    task: str | None = None
    pod: str | None = None
    exit_code: int | None = None

    @classmethod
    def parse(cls, options: Json) -> Scenario:
        scenario = cls(**options)
        if scenario == cls() or "" in options.values():
            raise Failure("what_if is empty, or has an empty value. Set node, task, pod or exit_code.")
        return scenario

    def hits(self, pod: Pod) -> bool:
        named = self.node in (None, pod.node) and self.task in (None, pod.task) and self.pod in (None, pod.name)
        return named and (self.exit_code is None or not pod.finished)


@dataclass(frozen=True, slots=True)
class _Outcome:
    """The worst of several events, since nobody chooses their order."""

    predictions: Sequence[Prediction]
    retries: int

    @property
    def worst(self) -> Prediction:
        return max(self.predictions, key=lambda each: _harm(each, each.effect.settles_in))

    @property
    def settles_in(self) -> str:
        return Phase.FAILED if self.retries > self.worst.job.retries_left else self.worst.effect.settles_in

    @property
    def certain(self) -> bool:
        ends = {(each.choice.action, each.effect.settles_in) for each in self.predictions}
        return len(ends) == 1 and self.retries <= 1 and not self.worst.choice.cancelled_by

    def as_json(self) -> Json:
        return self.worst.as_json() | {"settles_in": self.settles_in, "retries_spent": self.retries}


def forecast(scenario: Scenario, job: Job, pods: Sequence[Pod]) -> Json | None:
    """What the scenario does to a job. None if it hits no pod, or only finished pods of a job that has stopped.

    A scenario with no exit code is an eviction. An evicted pod also exits, which may match a policy first. If that is
    worse, `on_shutdown` has it, and it decides `survives`.
    """
    hit, counts = [pod for pod in pods if scenario.hits(pod)], PodCounts.of(pods)
    if not hit or (job.phase in (*Phase.FINAL, Phase.ABORTED) and all(pod.finished for pod in hit)):
        return None
    if scenario.exit_code is None:
        evictions = _evictions(hit, job, counts)
        outcome = _Outcome(evictions, _most_retries(evictions))
        shutdowns = (each for code in _SHUTDOWN_CODES if (each := _shutdown(hit, code, job, counts)))
        worst = max((outcome, *shutdowns), key=lambda each: _harm(each.worst, each.settles_in))
    else:
        ends = [(pod, _ended(pod, scenario.exit_code)) for pod in hit]
        exits = [_exit(pod, ended, job, counts.moved(pod, ended)) for pod, ended in ends]
        worst = outcome = _Outcome(exits, int(any(each.effect.spends_retry for each in exits)))
    return outcome.as_json() | {
        "on_shutdown": None if worst is outcome else worst.as_json(),
        "survives": worst.settles_in in Phase.ACTIVE,
        "certain": worst is outcome and outcome.certain,
        "pods": [prediction.as_json() for prediction in outcome.predictions],
    }


def _evictions(hit: Sequence[Pod], job: Job, counts: PodCounts) -> list[Prediction]:
    for pod in hit:
        counts = counts.moved(pod, None)
    if job.phase in Phase.ACTIVE:
        # Each prediction replaces its own pod; the others are replaced here.
        for pod in hit[1:]:
            counts = counts.with_new_pod(pod.task)
    return [predict(pod_event(pod, POD_EVICTED), job, counts) for pod in hit]


def _shutdown(hit: Sequence[Pod], code: int, job: Job, counts: PodCounts) -> _Outcome | None:
    """The outcome if the evicted pods exit with this code; None if no policy matches that.

    The kubelet ends an evicted pod as Failed or Succeeded before it is gone, and that can match a policy first.
    """
    matched = []
    for pod in hit:
        if pod.node and not pod.finished:
            ended = replace(_ended(pod, code), terminating=True)
            counts = counts.moved(pod, ended)
            prediction = _exit(pod, ended, job, counts)
            if prediction.choice.policy:
                matched.append(prediction)
    return _Outcome(matched, _most_retries(matched)) if matched else None


def _ended(pod: Pod, code: int) -> Pod:
    return replace(pod, phase="Failed" if code else "Succeeded", exit_code=code, resource_version="")


def _exit(pod: Pod, ended: Pod, job: Job, counts: PodCounts) -> Prediction:
    event = derive(pod, ended, job, counts)
    assert event is not None  # noqa: S101 - a change of phase is always an event
    return predict(event, job, counts)


def _most_retries(predictions: Sequence[Prediction]) -> int:
    """The most retries that these events can spend together.

    A restart of the whole job makes later events stale. A targeted one does not, so each target can cost a retry.
    """
    targets = set()
    for event, effect in ((each.event, each.effect) for each in predictions if each.effect.spends_retry):
        named = {TASK: event.task, PARTITION: (event.task, event.partition), POD: event.pod}
        targets.add((effect.deletes, named.get(effect.deletes)))
    return len(targets)


def _harm(prediction: Prediction, settles_in: str) -> tuple[int, int, bool]:
    """A sort key that is greater for a worse end: by phase, then by the pods deleted, then by acting at once."""
    phase = _PHASES_WORST_LAST.index(settles_in) if settles_in in _PHASES_WORST_LAST else 0
    return phase, _DELETES_WORST_LAST.index(prediction.effect.deletes), not prediction.choice.delay
