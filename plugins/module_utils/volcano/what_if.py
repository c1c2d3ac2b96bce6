"""What becomes of a job if some of its pods are evicted, or if one exits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..kube.errors import Failure
from ..kube.objects import Json
from .events import POD_EVICTED, derive, pod_event
from .job import ABORTED, COMPLETED, FAILED, PENDING, RUNNING, TERMINATED, Job
from .phases import ALL, NONE, PARTITION, POD, TASK, UNFINISHED
from .pod import Pod
from .prediction import Prediction, predict
from .tally import Tally

_PHASES_WORST_LAST = (RUNNING, PENDING, ABORTED, COMPLETED, TERMINATED, FAILED)
_DELETES_WORST_LAST = (NONE, POD, PARTITION, TASK, UNFINISHED, ALL)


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


def foresee(scenario: Scenario, job: Job, pods: Sequence[Pod]) -> Json | None:
    """The worst that can happen, since nobody chooses the order of the events. None if no pod is hit."""
    hit, tally = [pod for pod in pods if scenario.hits(pod)], Tally.of(pods)
    if not hit:
        return None
    if scenario.exit_code is None:
        predictions = _evictions(hit, job, tally)
        retries = _most_retries(predictions)
    else:
        predictions = [_exit(pod, scenario.exit_code, job, tally) for pod in hit]
        retries = int(any(prediction.effect.spends_retry for prediction in predictions))
    worst = max(predictions, key=_harm)
    outcome = worst.as_json() | {
        "retries_spent": retries,
        "certain": len({(p.choice.action, p.effect.settles_in) for p in predictions}) == 1 and retries <= 1,
        "pods": [prediction.as_json() for prediction in predictions],
    }
    return outcome | ({"settles_in": FAILED} if retries > job.retries_left else {})


def _evictions(hit: Sequence[Pod], job: Job, tally: Tally) -> list[Prediction]:
    for pod in hit:
        tally = tally.moved(pod, None)
    if job.phase in (PENDING, RUNNING):
        # Each prediction replaces its own pod; the others are replaced here.
        for pod in hit[1:]:
            tally = tally.with_new_pod(pod.task)
    return [predict(pod_event(pod, POD_EVICTED), job, tally) for pod in hit]


def _exit(pod: Pod, code: int, job: Job, tally: Tally) -> Prediction:
    ended = replace(pod, phase="Failed" if code else "Succeeded", exit_code=code, resource_version="")
    tally = tally.moved(pod, ended)
    event = derive(pod, ended, job, tally)
    assert event is not None  # noqa: S101 - a change of phase is always an event
    return predict(event, job, tally)


def _most_retries(predictions: Sequence[Prediction]) -> int:
    """A restart of the whole job makes later events stale. A targeted one does not, so each target can cost a retry."""

    def target(prediction: Prediction) -> tuple[str, ...]:
        event, deletes = prediction.event, prediction.effect.deletes
        return deletes, *{TASK: [event.task], PARTITION: [event.task, event.partition], POD: [event.pod]}.get(
            deletes, []
        )

    return len({target(prediction) for prediction in predictions if prediction.effect.spends_retry})


def _harm(prediction: Prediction) -> tuple[int, int, bool]:
    effect = prediction.effect
    phase = _PHASES_WORST_LAST.index(effect.settles_in) if effect.settles_in in _PHASES_WORST_LAST else 0
    return phase, _DELETES_WORST_LAST.index(effect.deletes), not prediction.choice.delay
