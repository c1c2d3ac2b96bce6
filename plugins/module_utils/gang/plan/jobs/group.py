"""The PodGroup that a training job should have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....kinds.base import ReplicaType
from ....kube.errors import Failure
from ....kube.names import is_object_name, require_label_key
from ....kube.objects import Json
from ....kube.quantity import Amounts, add, format_amounts, parse_amounts, parse_quantity, times
from ....sync.desired import ANNOTATION, Desired, prefixed, present
from ..schedulers import DEFAULT_QUEUE, MEANINGS, QUEUE, SCHEDULER_PLUGINS, SCHEDULERS, VOLCANO, Scheduler
from .job import Job

_LARGEST_INT32 = 2**31 - 1
_ONLY_FOR = {"queue": VOLCANO, "priority_class": VOLCANO, "schedule_timeout_seconds": SCHEDULER_PLUGINS}


@dataclass(frozen=True, slots=True)
class GroupOptions:
    """None leaves a field to the job."""

    scheduler: Scheduler
    min_member: int | None = None
    min_resources: Json | None = None
    queue: str | None = None
    priority_class: str | None = None
    schedule_timeout_seconds: int | None = None

    @classmethod
    def parse(cls, params: Json) -> GroupOptions:
        scheduler = SCHEDULERS[params["scheduler"]]
        given = present({name: params[name] for name in ("min_member", "min_resources", *_ONLY_FOR)})
        for name, only in _ONLY_FOR.items():
            if name in given and scheduler is not only:
                raise Failure(f"{name} exists only for {only.name}, and the scheduler is {scheduler.name}. Remove it.")
        for name, least in (("min_member", scheduler.least_members), ("schedule_timeout_seconds", 1)):
            if not least <= given.get(name, least) <= _LARGEST_INT32:
                raise Failure(f"{name} is {given[name]}. Give a value from {least} to {_LARGEST_INT32}.")
        for name in ("queue", "priority_class"):
            if name in given and not is_object_name(given[name]):
                raise Failure(f"{name} is {given[name]!r}. Give a name of lower-case letters, digits, '-' and '.'.")
        if "min_resources" in given:
            given["min_resources"] = {key: _amount(key, value) for key, value in given["min_resources"].items()}
        return cls(scheduler, **given)

    def members_of(self, job: Job) -> int:
        stated = job.policy.get("minAvailable") if self.min_member is None else self.min_member
        return max(job.first_replicas if stated is None else int(stated), self.scheduler.least_members)

    def members_left(self, job: Job) -> int:
        """Near a job's end, no more than the scheduler can still count, or its last pods would wait for ever."""
        countable = job.pods_to_run + (job.seen_succeeded if self.scheduler.counts_succeeded else 0)
        return min(self.members_of(job), max(countable, 1)) if countable < job.replicas else self.members_of(job)

    def needs_priorities(self, job: Job) -> bool:
        """Whether the values of PriorityClasses decide which of the job's pods count."""
        return self.members_of(job) < job.replicas and len(set(map(_class_of, job.replica_types))) > 1


def group_for(job: Job, options: GroupOptions, priorities: Mapping[str, int], *, shrink: bool = True) -> Desired:
    members = options.members_left(job) if shrink else options.members_of(job)
    resources = job.policy.get("minResources") if options.min_resources is None else options.min_resources
    if resources is None:
        resources = format_amounts(gang_resources(job, members, priorities if options.needs_priorities(job) else {}))
    parse_amounts(resources)
    managed: Json = {"spec.minMember": members, "spec.minResources": resources or None}
    unless_set, requested = {}, {}
    if options.scheduler is VOLCANO:
        priority_class = options.priority_class or job.policy.get("priorityClass") or None
        managed |= present({QUEUE: options.queue, "spec.priorityClassName": priority_class})
        # An administrator or a webhook may have moved the group; only the option moves it back.
        unless_set[QUEUE] = job.policy.get("queue") or DEFAULT_QUEUE
        requested = present({QUEUE: options.queue or job.policy.get("queue") or None})
    else:
        timeout = options.schedule_timeout_seconds or job.policy.get("scheduleTimeoutSeconds")
        managed |= present({"spec.scheduleTimeoutSeconds": timeout})
    return Desired([job.reference], managed, unless_set, prefixed(ANNOTATION, job.annotations), requested, MEANINGS)


def gang_resources(job: Job, members: int, priorities: Mapping[str, int]) -> Amounts:
    """What the first `members` pods ask for, highest priority first, counted as the job's operator counts."""
    total: Amounts = {}
    ranked = sorted(job.replica_types, key=lambda each: (-priorities.get(_class_of(each), 0), each.name))
    first, later = [(t, t.first_replicas) for t in ranked], [(t, t.replicas - t.first_replicas) for t in ranked]
    for each, count in first + later:
        if (taken := min(count, members)) > 0:
            containers = each.template["spec"]["containers"]
            pod = add(*(parse_amounts(job.kind.counted_requests(one["resources"])) for one in containers))
            total, members = add(total, times(pod, taken)), members - taken
    return total


def _class_of(each: ReplicaType) -> str:
    return str(each.template["spec"]["priorityClassName"])


def _amount(resource: str, value: Any) -> str:
    require_label_key(resource, "min_resources")
    try:
        negative = parse_quantity(value) < 0
    except Failure as failure:
        raise Failure(f"min_resources, {resource}: {failure}") from None
    if negative:
        raise Failure(f"min_resources, {resource}: {value} is negative. Give zero or more.")
    return str(value).strip()
