"""The unit of an import: one pod, one job or one pod group, which gets one Workload."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...kinds.abilities import Queueable
from ...kinds.base import Kind
from ...kinds.owners import Ref
from ...kube.errors import Failure
from ..api import marks
from ..api.names import workload_name
from ..api.pod_sets import PodSet
from ..reasons.charging import ChargeProblem
from .members import Member, State, kind_of

POD_GROUP = "Pod group"


@dataclass(frozen=True, slots=True)
class Work:
    members: tuple[Member, ...]
    # The pods that a job runs. For an operator's job also its child jobs, and the other controllers in between.
    pods: tuple[Member, ...] = ()
    between: tuple[Ref, ...] = ()
    # The kinds of the operators' jobs above it.
    part_of: tuple[Queueable, ...] = ()

    @property
    def lead(self) -> Member:
        return self.members[0]

    @property
    def kind(self) -> Queueable:
        return self.lead.kind

    @property
    def namespace(self) -> str:
        return self.lead.namespace

    @property
    def is_group(self) -> bool:
        return bool(self.members[0].group)

    @property
    def is_made_group(self) -> bool:
        """Whether an import made its pods a group, as release 1.1.0 did for StatefulSets and LeaderWorkerSets."""
        return any(member.in_a_made_group for member in self.members)

    @property
    def born_under_a_controller(self) -> bool:
        return any(member.born_under_a_controller for member in self.members)

    @property
    def waits(self) -> bool:
        return any(member.waits for member in self.live)

    @property
    def is_leaving(self) -> bool:
        return any(member.is_leaving for member in self.members)

    @property
    def is_single_pod(self) -> bool:
        return self.kind.is_pod and not self.is_group

    @property
    def title(self) -> str:
        return "/".join(self.subject[1:])

    @property
    def subject(self) -> tuple[str, str, str]:
        """The kind, namespace and name by which the report knows this work."""
        return (POD_GROUP if self.is_group else self.kind.name), self.namespace, self.lead.group or self.lead.name

    @property
    def selected(self) -> bool:
        return any(member.selected for member in self.members)

    @property
    def live(self) -> list[Member]:
        return [member for member in self.members if member.state is not State.FINISHED]

    @property
    def counted(self) -> list[Member]:
        """The members that Kueue counts: all but a group's failed pods, which it expects to be replaced."""
        return [member for member in self.members if not member.failed]

    @property
    def ready(self) -> bool:
        """Whether Kueue takes the work for ready. Before 0.20, a group with a finished pod never is again."""
        return all(member.ready for member in self.members)

    @property
    def workload_name(self) -> str:
        lead = self.lead
        return lead.mark(marks.PREBUILT_WORKLOAD) or lead.group or workload_name(lead.kind, lead.name, lead.uid)

    @property
    def pod_sets(self) -> tuple[PodSet, ...]:
        if not self.is_group:
            return self.lead.pod_sets
        counts = Counter(member.role for member in self.counted)
        samples = {member.role: member.pod_sets[0] for member in reversed(self.counted)}
        # Kueue walks a group's pod sets in order of name, and stops every pod if they are not.
        return tuple(replace(samples[role], name=role, count=counts[role]) for role in sorted(counts))

    def reclaimable(self, pod_set: PodSet) -> int:
        """How many pods of this pod set will not run again, so that Kueue gives their quota back."""
        if not self.is_group:
            return self.lead.reclaimable.get(pod_set.name, 0)
        return sum(member.state is State.FINISHED and member.role == pod_set.name for member in self.counted)

    def pods_of(self, pod_set: str, *, finished: bool = False) -> tuple[Member, ...]:
        """The pods of this pod set that have not finished or, with `finished`, those that have."""
        pods = (p for p in (*self.members, *self.pods) if p.kind.is_pod and (p.state is State.FINISHED) == finished)
        return tuple(pod for pod in pods if self.is_single_pod or pod.role in ("", pod_set))

    @property
    def labelled_children(self) -> tuple[Member, ...]:
        """The running children that its operator gives its labels."""
        children = (each for each in self.pods if each.kind.name in self.kind.passes_labels_to)
        return tuple(each for each in children if each.state in (State.RUNNING, State.SUSPENDED))

    def is_part_among(self, kinds: Iterable[Kind]) -> bool:
        """Whether an operator's job of one of these kinds speaks for it. A user's own pod group speaks for itself."""
        return not set(self.part_of).isdisjoint(kinds) and not (self.is_group and not self.lead.set_owner)

    def job_among(self, kinds: Iterable[Kind]) -> Ref | None:
        """The job that runs this single pod, if it is of one of these kinds."""
        parent = self.lead.controller if self.is_single_pod else None
        kind = kind_of(parent) if parent else None
        return parent if kind and kind.imported_by_default and kind in set(kinds) - {self.kind} else None

    def require_whole(self) -> None:
        """Fail unless the pod group is complete and its pods agree, since it is imported entirely or not at all."""
        totals = sorted({member.mark(marks.GROUP_TOTAL) for member in self.counted})
        if len(totals) != 1 or not (totals[0].isascii() and totals[0].isdecimal() and len(totals[0]) < 10):
            found = ", ".join(repr(total) for total in totals)
            raise Failure(ChargeProblem.GROUP_TOTALS_DIFFER(found=found))
        ending = sum(member.state is State.ENDING for member in self.members)
        if ending or len(self.counted) != int(totals[0]):
            raise Failure(ChargeProblem.GROUP_INCOMPLETE(count=len(self.counted), total=totals[0], ending=ending))
        for key in (marks.PRIORITY_CLASS, marks.MAX_EXEC_TIME, marks.PREBUILT_WORKLOAD):
            if len({member.mark(key) for member in self.counted}) > 1:
                raise Failure(ChargeProblem.GROUP_PODS_DIFFER(key=key))


def assemble(members: Iterable[Member]) -> list[Work]:
    """Every pod and job as a unit of work, with the pods of a group together."""
    units: dict[tuple[str, ...], list[Member]] = defaultdict(list)
    children: dict[str, list[Member]] = defaultdict(list)
    # A failed pod goes last, so that it does not speak for its group.
    for member in sorted(members, key=lambda member: (member.namespace, member.failed, member.name, member.kind.name)):
        units[(member.namespace, member.group) if member.group else (member.uid,)].append(member)
        if member.controller:
            children[member.controller.uid].append(member)
    return [Work(tuple(unit), tuple(children.get(unit[0].uid, ()))) for unit in units.values()]
