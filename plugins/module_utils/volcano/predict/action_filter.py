"""The volcano_action filter: checks its arguments, and predicts from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from ...kube.errors import Failure
from ...kube.objects import Json, dig
from ..model.api import Subject, is_volcano_job
from ..model.command import Command
from ..model.job import Job, PodGroup
from ..model.pod import Pod, PodCounts
from .events import COMMAND_ISSUED, EVENTS, UNKNOWN, Event, derive
from .prediction import no_event, predict

_PARSERS: Mapping[str, Callable[[Json], Subject | None]] = {
    "Job": lambda obj: Job.parse(obj) if is_volcano_job(obj) else None,
    "Pod": Pod.parse,
    "PodGroup": PodGroup.parse,
    "Command": Command.parse,
}
_DETAILS = {"task": str, "pod": str, "partition": str, "action": str, "exit_code": int, "job_version": int}
_PLAIN_TYPES = {"str": str, "int": int}
_NUMBERS = ("maxRetry", "minAvailable", "minSuccess", "replicas", "exitCode", "minPartitions", "partitionSize")


def volcano_action(
    job: Any, event: Any = None, *, old: Any = None, new: Any = None, pods: Any = None, **details: Any
) -> Json:
    parsed = _subject(job, "The input")
    if not isinstance(parsed, Job):
        raise Failure("The input is not a Job of batch.volcano.sh/v1alpha1. Pipe the whole job into the filter.")
    members = None if pods is None else _members(pods, parsed)
    if old is None and new is None:
        counts = parsed.counts if members is None else PodCounts.of(members)
        return predict(_named_event(event, details, parsed), parsed, counts).as_json()
    if event is not None or details:
        raise Failure("Give either an event with its details, or old and new objects.")
    if old is not None and new is not None and dig(old, "kind") != dig(new, "kind"):
        raise Failure("old and new are of different kinds. Give two versions of one object.")
    before = None if old is None else _subject(old, "old")
    after = None if new is None else _subject(new, "new")
    subject = before if new is None else after
    if subject is None or subject.key != parsed.key:
        return no_event(parsed)
    counts = _counts_after(before, after, parsed, members)
    derived = derive(before, after, parsed, counts)
    return predict(derived, parsed, counts).as_json() if derived else no_event(parsed)


def _subject(obj: Any, where: str) -> Subject | None:
    """Parse an object that the user gave; None if Volcano ignores it. `where` names it in errors."""
    kind = dig(obj, "kind")
    if not isinstance(kind, str) or kind not in _PARSERS or not isinstance(obj.get("metadata"), dict):
        raise Failure(f"{where} is not a whole object. Give a {' or '.join(_PARSERS)} with its kind and metadata.")
    try:
        if is_volcano_job(obj):
            _require_plain_spec(obj.get("spec") or {})
        subject = _PARSERS[kind](obj)
    except (AttributeError, KeyError, TypeError) as error:
        raise Failure(f"{where} is not a well-formed {kind} ({error!r}). Give it as the cluster returns it.") from None
    _require_declared_types(subject, f"{where} is not a well-formed {kind}")
    return subject


def _require_declared_types(part: Any, complaint: str) -> None:
    """Fail if a str or int field of a parsed object, or of its tasks and policies, holds another type."""
    if not is_dataclass(part):
        return
    for field in fields(part):
        value = getattr(part, field.name)
        if not isinstance(value, _PLAIN_TYPES.get(str(field.type), object)):
            raise Failure(f"{complaint} ({field.name} is {value!r}). Give it as the cluster returns it.")
        if isinstance(value, tuple):
            for entry in value:
                _require_declared_types(entry, complaint)


def _require_plain_spec(spec: Json) -> None:
    """Fail on a mistyped number or list. A manifest has passed no schema, and a quoted exit code matches nothing."""
    holders = {"spec": spec} | {f"spec.tasks[{index}]": task for index, task in enumerate(spec.get("tasks") or [])}
    policies = {}
    for path, holder in holders.items():
        for index, policy in enumerate(holder.get("policies") or []):
            policies[f"{path}.policies[{index}]"] = policy
    partitions = {f"{path}.partitionPolicy": holder.get("partitionPolicy") or {} for path, holder in holders.items()}
    for path, part in (holders | policies | partitions).items():
        for key in _NUMBERS:
            if key in part and (not isinstance(part[key], int) or isinstance(part[key], bool)):
                raise Failure(f"{path}.{key} is {part[key]!r}. Give a whole number, or leave it out.")
        if not isinstance(part.get("events") or [], list):
            raise Failure(f"{path}.events is {part['events']!r}. Give a list, or use event.")


def _members(pods: Any, job: Job) -> list[Pod]:
    if not isinstance(pods, list):
        raise Failure("pods is not a list. Give the job's pods as the cluster returns them.")
    parsed = (_subject(pod, f"pods[{index}]") for index, pod in enumerate(pods))
    return [pod for pod in parsed if isinstance(pod, Pod) and pod.key == job.key]


def _counts_after(before: Subject | None, after: Subject | None, job: Job, members: list[Pod] | None) -> PodCounts:
    old, new = (pod if isinstance(pod, Pod) else None for pod in (before, after))
    if members is None:
        return job.counts.moved(old, new)
    changed = {pod.name for pod in (old, new) if pod}
    return PodCounts.of(pod for pod in members if pod.name not in changed).moved(None, new)


def _named_event(name: Any, details: Json, job: Job) -> Event:
    if name not in EVENTS:
        raise Failure(f"{name!r} is not an event that Volcano emits. Give old or new, or one of {', '.join(EVENTS)}.")
    given = {key: value for key, value in details.items() if value is not None}
    for key, value in given.items():
        if key not in _DETAILS:
            raise Failure(f"There is no option {key}. An event's details are {', '.join(_DETAILS)}.")
        if not isinstance(value, _DETAILS[key]) or isinstance(value, bool):
            raise Failure(f"{key} is {value!r}. Give {'a whole number' if _DETAILS[key] is int else 'text'}.")
    if (name == COMMAND_ISSUED) != ("action" in given):
        raise Failure(f"{COMMAND_ISSUED} and action go together. Give both or neither.")
    if "task" in given and not job.task(given["task"]):
        raise Failure(f"The job has no task {given['task']!r}. Give one of {', '.join(t.name for t in job.tasks)}.")
    if "task" not in given and len(job.tasks) == 1 and name.startswith(("Pod", "Task")):
        given["task"] = job.tasks[0].name
    return Event(name, **{"job_version": 0 if name == UNKNOWN else job.version, **given})
