"""An event, the action that it leads to and that action's effect, in the one form that users see."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass

from ...kube.objects import Json
from ..model.command import Action
from ..model.job import Job, Policy
from ..model.pod import PodCounts
from .events import COMMAND_ISSUED, OUT_OF_SYNC, POD_EVICTED, POD_FAILED, POD_PENDING, POD_RUNNING, Event
from .phases import Effect, effect_of

_INTERNAL_EVENTS = (OUT_OF_SYNC, COMMAND_ISSUED, POD_RUNNING)
# The later events, of a pod with the same name, that stop the timer of a delayed action.
_CANCELLED_BY = {
    POD_PENDING: (POD_RUNNING, POD_FAILED, POD_EVICTED),
    POD_FAILED: (POD_RUNNING,),
    POD_EVICTED: (POD_RUNNING,),
}
# A timeout is a duration as Go writes it, such as 1h30m.
_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_WHOLE = re.compile(rf"[+-]?(?:0|(?:{_PART.pattern})+)")


@dataclass(frozen=True, slots=True)
class Choice:
    action: str
    decided_by: str
    policy: Policy | None = None
    # Seconds; None if the policy's timeout is no duration.
    delay: float | None = 0.0
    cancelled_by: tuple[str, ...] = ()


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
    choice = _choose(event, job)
    if event.name == POD_EVICTED and job.phase in ("Pending", "Running"):
        # A sync replaces the pod before it counts.
        counts = counts.with_new_pod(event.task)
    return Prediction(job, event, choice, effect_of(choice.action, job, counts, event))


def no_event(job: Job) -> Json:
    """A result with the keys of a prediction, for a change that Volcano does not react to."""
    nothing = Prediction(job, Event(""), Choice("", "no_event"), Effect(job.phase, job.phase))
    return nothing.as_json() | {"event": None, "action": None, "job_version": None}


def _choose(event: Event, job: Job) -> Choice:
    """The action that Volcano picks for an event, and the rule or policy that decides it."""
    if event.action:
        return Choice(event.action, "command")
    if event.name in _INTERNAL_EVENTS:
        return Choice(Action.SYNC_JOB, "internal_event")
    if event.job_uid and job.uid and event.job_uid != job.uid:
        return Choice(Action.SYNC_JOB, "foreign_pod")
    if event.job_version < job.version:
        return Choice(Action.SYNC_JOB, "stale_version")
    task = job.task(event.task)
    for decided_by, policies in (("task_policy", task.policies if task else ()), ("job_policy", job.policies)):
        if policy := next((policy for policy in policies if _matches(policy, event)), None):
            delay = 0.0 if policy.timeout is None else _delay_seconds(str(policy.timeout))
            return Choice(policy.action, decided_by, policy, delay, _CANCELLED_BY.get(event.name, ()) if delay else ())
    return Choice(Action.SYNC_JOB, "no_policy")


def _matches(policy: Policy, event: Event) -> bool:
    if policy.exit_code == event.exit_code:
        return True
    if event.name == POD_PENDING and policy.timeout is None:
        return False
    return bool(event.name) and (event.name in policy.events or "*" in policy.events)


def _delay_seconds(text: str) -> float | None:
    """How long a timer set to this duration runs. None if it is no duration."""
    if not _WHOLE.fullmatch(text):
        return None
    if text.startswith("-"):
        return 0.0
    return float(sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text)))
