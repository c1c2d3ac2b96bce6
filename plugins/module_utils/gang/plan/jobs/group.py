"""The PodGroup that a training job should have, and whether it is ours to make and to size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ....kinds.base import ReplicaType
from ....kinds.job import JOB
from ....kinds.kubeflow import MpiJob
from ....kube.errors import Failure
from ....kube.managers import writers_of
from ....kube.names import is_object_name, require_label_key
from ....kube.objects import Json, controller_of, dig
from ....kube.pod_resources import template_requests
from ....kube.quantity import Amounts, add, format_amounts, parse_amounts, parse_quantity, times
from ....kube.reasons import Reason
from ....sync.desired import ANNOTATION, Desired, prefixed, present
from ....sync.plan import DELETED, Existing, Need, Rules, Step, Verdict
from ...reasons import Grouping
from ..pods.pod import is_made_by_volcano
from ..schedulers import DEFAULT_QUEUE, MEANINGS, QUEUE, SCHEDULER_PLUGINS, SCHEDULERS, VOLCANO, Scheduler
from .job import Job
from .links import JobLinks

_LARGEST_INT32 = 2**31 - 1
_ONLY_FOR = {"queue": VOLCANO, "priority_class": VOLCANO, "schedule_timeout_seconds": SCHEDULER_PLUGINS}
# The batch Jobs of these kinds are a submitter, a clean-up or a launcher.
_ASSISTED_KINDS = ("RayJob", "RayCluster", "MPIJob")


@dataclass(frozen=True, slots=True)
class GroupOptions:
    """The options of the podgroup module. One that is None leaves its field to the job."""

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
        if params["scheduler_name"] and not is_object_name(params["scheduler_name"]):
            raise Failure(f"scheduler_name is {params['scheduler_name']!r}. Give the schedulerName of the gang's pods.")
        if "min_resources" in given:
            given["min_resources"] = {key: _amount(key, value) for key, value in given["min_resources"].items()}
        return cls(scheduler, **given)

    @property
    def overridden(self) -> list[str]:
        """The paths of the group's fields that an option sets in place of the job."""
        option_for = {
            "spec.minMember": self.min_member,
            "spec.minResources": self.min_resources,
            QUEUE: self.queue,
            "spec.priorityClassName": self.priority_class,
            "spec.scheduleTimeoutSeconds": self.schedule_timeout_seconds,
        }
        return list(present(option_for))

    def stated_members(self, job: Job) -> int | None:
        """The size of the gang that the option or the job's policy asks for, if either does."""
        stated = job.policy.get("minAvailable") if self.min_member is None else self.min_member
        return None if stated is None else int(stated)

    def members_of(self, job: Job) -> int:
        """The size of the job's gang. It is never more than the pods that are sure to exist together."""
        members = self.stated_members(job)
        if members is None:
            members = 1 if self.has_short_last_wave(job) else job.first_replicas
        return max(min(members, job.first_replicas), self.scheduler.least_members)

    def has_short_last_wave(self, job: Job) -> bool:
        """Whether the job runs in waves, and the scheduler would count too few pods to place the last."""
        if self.scheduler.counts_succeeded or not 0 < job.replicas < job.completions:
            return False
        return job.completions % job.replicas != 0

    def members_left(self, job: Job) -> int:
        """The gang's minMember now. Near the job's end it is lowered, or the last pods would wait for ever."""
        countable = job.pods_to_run + (job.seen_succeeded if self.scheduler.counts_succeeded else 0)
        if countable < job.replicas:
            return min(self.members_of(job), max(countable, 1))
        return self.members_of(job)

    def exposes(self, job: Job, outsiders: int) -> bool:
        """Whether Volcano could preempt some of the job's pods that another scheduler placed, once they are linked.

        Its gang plugin protects only minMember pods of a group, and it ignores budgets.
        """
        return outsiders > 0 and self.members_left(job) < max(job.pods_to_run, outsiders)

    def needs_priorities(self, job: Job) -> bool:
        """Whether the values of PriorityClasses decide which of the job's pods count."""
        return self.members_of(job) < job.replicas and len(set(map(_priority_class_of, job.replica_types))) > 1


@dataclass(frozen=True)
class GroupNeeds:
    """What each job needs, given the groups that exist and how the job's pods are linked."""

    options: GroupOptions
    rules: Rules
    existing: Existing
    links: Mapping[tuple[str, str], JobLinks]
    priorities: Mapping[str, int]

    @cached_property
    def _groups_of_others(self) -> tuple[Existing, set[str]]:
        """The groups that operators and users made, and the UIDs of their owners."""
        groups = {
            key: obj for key, obj in self.existing.items() if not (self.rules.made(obj) or is_made_by_volcano(obj))
        }
        return groups, {dig(controller_of(obj), "uid") for obj in groups.values()}

    def of(self, job: Job) -> Need:
        """The group that the job should have, or why we leave the matter alone."""
        if reason := self.why_not_ours(job):
            return Verdict.LEAVE, reason
        if job.suspended and self._group_of(job) is None and not self.links[job.key].in_templates:
            # Its pods will name no group, so they will wait for none.
            return Verdict.LEAVE, Grouping.SUSPENDED()
        group = group_for(job, self.options, self.priorities)
        if self.is_sized_by_others(job):
            overridden = {path: value for path, value in group.managed.items() if path in self.options.overridden}
            group = replace(group, managed=overridden, unless_set={}, removes_former=False)
        return group, None

    def steps_of_our_gangs(self, steps: Sequence[Step]) -> list[Step]:
        """The steps of the gangs whose pods we link and unlink. The links that an operator gave are not ours."""
        of_gangs = [step for step in steps if gang_of(step) in self.links]
        return [s for s in of_gangs if s.outcome == DELETED or not self.why_not_ours(self.links[gang_of(s)].job)]

    def why_not_ours(self, job: Job) -> Reason | None:
        """Why we write neither a group for the job nor links on its pods; None if we do."""
        if job.kind is JOB and job.parent_kind in _ASSISTED_KINDS:
            return Grouping.ASSISTANT(kind=job.parent_kind)
        if self.is_kept_by_mpi_operator(job):
            return Grouping.MPI_OPERATOR()
        if self.links[job.key].is_grouped_by_others(*self._groups_of_others):
            return Grouping.GROUPED_BY_OTHERS()
        return None

    def is_kept_by_mpi_operator(self, job: Job) -> bool:
        """Whether the group is the MPI Operator's, which puts every field back as soon as one changes."""
        return isinstance(job.kind, MpiJob) and self.is_sized_by_others(job)

    def is_sized_by_others(self, job: Job) -> bool:
        """Whether something else made the job's group, or its operator has taken over the one that we made."""
        group = self._group_of(job)
        if group is None:
            return False
        if not self.rules.made(group):
            return True
        return self.links[job.key].linked_by_operator or not job.operators.isdisjoint(writers_of(group, "spec"))

    def _group_of(self, job: Job) -> Json | None:
        """The group that has the job's name and belongs to it."""
        group = self.existing.get((job.namespace, job.name))
        if group and dig(controller_of(group), "uid") == job.uid:
            return group
        return None


def gang_of(step: Step) -> tuple[str, str]:
    """The `Job.key` of the gang that a step is for."""
    return step.claim.owner.get("uid", ""), step.claim.name


def group_for(job: Job, options: GroupOptions, priorities: Mapping[str, int]) -> Desired:
    """The whole PodGroup of a job, where it is ours to size."""
    members = options.members_left(job)
    resources = job.policy.get("minResources") if options.min_resources is None else options.min_resources
    if resources is None:
        resources = format_amounts(_gang_resources(job, members, priorities if options.needs_priorities(job) else {}))
    parse_amounts(resources)
    if job.suspended and options.scheduler is VOLCANO:
        # Volcano sets a group's minResources aside in its queue even if it has no pods, and other jobs would wait.
        resources = None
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


def _gang_resources(job: Job, members: int, priorities: Mapping[str, int]) -> Amounts:
    """What the first `members` pods will request, highest priority first."""
    total: Amounts = {}
    ranked = sorted(job.replica_types, key=lambda each: (-priorities.get(_priority_class_of(each), 0), each.name))
    first = [(each, each.first_replicas) for each in ranked]
    later = [(each, each.replicas - each.first_replicas) for each in ranked]
    for each, count in first + later:
        taken = min(count, members)
        if taken > 0:
            total = add(total, times(template_requests(each.template["spec"]), taken))
            members -= taken
    return total


def _priority_class_of(each: ReplicaType) -> str:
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
