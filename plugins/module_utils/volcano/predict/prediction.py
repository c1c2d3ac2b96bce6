"""An event, the action that it leads to and that action's effect, in the one form that users see."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ...kube.objects import Json
from ..model.job import Job
from ..model.pod_counts import PodCounts
from .events import POD_EVICTED, POD_FAILED, Event
from .phases import Effect, effect_of
from .policies import Choice, choose


@dataclass(frozen=True, slots=True)
class Prediction:
    job: Job
    event: Event
    choice: Choice
    effect: Effect

    def as_json(self) -> Json:
        job, event, choice, policy = self.job, self.event, self.choice, self.choice.policy
        return {
            "event": event.name,
            "namespace": job.namespace,
            "job": job.name,
            "task": event.task or None,
            "pod": event.pod or None,
            "node": event.node or None,
            "exit_code": event.exit_code if event.name == POD_FAILED else None,
            "job_version": event.job_version,
            "action": choice.action,
            "decided_by": choice.decided_by,
            "policy": policy and {**asdict(policy), "events": list(policy.events)},
            "delay": choice.delay,
            "cancelled_by": list(choice.cancelled_by),
            "phase": job.phase,
            "retries_left": job.retries_left,
            **asdict(self.effect),
        }


def predict(event: Event, job: Job, counts: PodCounts) -> Prediction:
    """The action that Volcano picks for an event, and its effect. `counts` are of the job's pods after the event."""
    choice = choose(event, job)
    if event.name == POD_EVICTED and job.phase in ("Pending", "Running"):
        # A sync replaces the pod before it counts.
        counts = counts.with_new_pod(event.task)
    return Prediction(job, event, choice, effect_of(choice.action, job, counts, event))


def no_event(job: Job) -> Json:
    """A result with the keys of a prediction, for a change that Volcano does not react to."""
    nothing = Prediction(job, Event(""), Choice("", "no_event"), Effect(job.phase, job.phase))
    return nothing.as_json() | {"event": None, "action": None, "job_version": None}
