"""The steps of a plan: one unit of work, and everything that was decided about it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from ...kube.objects import Json
from ...kube.reasons import Reason
from ..api import marks
from ..api.topology import UNCONSTRAINED, Domains, names_a_placement
from ..model.members import Member, State
from ..model.sources import Source
from ..model.work import Work
from ..model.workloads import Placement, Workload
from ..reasons.selection import UndoObstacle
from .charging.demand import Demand
from .charging.flavors import Choice
from .selection.dequeuing import obstacle_to_dequeuing
from .writes.patches import (
    attach_patch,
    child_marks_patch,
    child_unmarks_patch,
    dequeue_patch,
    detach_patch,
    leaving_patch,
    marks_patch,
    release_patch,
    stays_managed,
    unmarks_patch,
)


@dataclass(frozen=True, slots=True)
class Candidate:
    """Work that is to be imported, moved or mended, before its admission is worked out."""

    work: Work
    queue: str
    existing: Workload | None
    # The WorkloadPriorityClass that a rule names.
    priority_class: str = ""
    # For a move or a mend, its Workload as it is now.
    current: Workload | None = None
    # For a mend, what is wrong with that.
    flaw: Reason | None = None


@dataclass(frozen=True, slots=True)
class Priority:
    value: int = 0
    group: str = ""
    kind: str = ""
    name: str = ""
    # Where it came from, as the report has it.
    source: str = "none"

    @classmethod
    def of_workload_class(cls, name: str, value: int, source: str) -> Priority:
        return cls(value, marks.GROUP, "WorkloadPriorityClass", name, source) if name else cls(value, source=source)


@dataclass(frozen=True, slots=True)
class Assignment:
    name: str
    count: int
    flavors: dict[str, str]
    usage: dict[str, str]
    # Pods that will not run again, whose quota Kueue gives back once it manages the work.
    reclaimable: int = 0
    # Each with the one offer that was taken.
    choices: tuple[Choice, ...] = ()
    # Its topology assignment.
    domains: Domains | None = None


@dataclass(frozen=True, slots=True)
class Import:
    """The step that gives one unit of work an admitted Workload, and hands it to Kueue."""

    work: Work
    queue: str
    cluster_queue: str
    priority: Priority
    assignments: tuple[Assignment, ...]
    add_labels: dict[str, str]
    # A Workload that an earlier run, or Kueue's importer, made for it and that can be kept.
    existing: Workload | None = None
    # While its Workload is pending it could preempt: work of lower priority, or whatever borrows in its cohort.
    preempts: bool = False
    reclaims: bool = False
    # What placement makes the assignments of.
    demands: tuple[Demand, ...] = ()
    # The admission checks that are written as ready.
    passed_checks: tuple[str, ...] = ()
    # For a pod of a queued Deployment, the name of Kueue's integration for that.
    parent: str = ""

    @property
    def owner_labels(self) -> dict[str, str]:
        """The labels to add to the pod or job. They name its priority class, as Kueue keeps the Workload's in step."""
        unnamed = self.priority.group == marks.GROUP and marks.PRIORITY_CLASS not in self.work.lead.labels
        return self.add_labels | ({marks.PRIORITY_CLASS: self.priority.name} if unnamed else {})

    @property
    def queue_key(self) -> tuple[str, str]:
        return self.work.namespace, self.queue

    @property
    def workload_key(self) -> tuple[str, str]:
        return self.existing.key if self.existing else (self.work.namespace, self.work.workload_name)

    @property
    def flavors(self) -> list[str]:
        held = (flavor for flavor, _, _ in self.existing.usage) if self.existing else ()
        return sorted({*held, *(flavor for each in self.assignments for flavor in each.flavors.values())})

    @property
    def needs_admission(self) -> bool:
        return not (self.existing and self.existing.admitted)

    @property
    def own_workload(self) -> Workload | None:
        return self.existing

    @property
    def assigned_pods(self) -> list[Member]:
        """The pods that Kueue is to count through a topology assignment."""
        placed: tuple[Assignment, ...] | tuple[Placement, ...] = self.assignments
        if not placed and self.existing:
            placed = self.existing.placements
        return [pod for each in placed if each.domains for pod in self.work.pods_of(each.name)]

    def patch(self, member: Member) -> Json | None:
        annotations = {marks.SUSPENDING_PARENT: self.parent} if self.parent else {}
        # Kueue expects this of an assigned pod. With no topology annotation it would count it on its node twice.
        is_assigned = self.work.is_single_pod and self.assigned_pods
        if is_assigned and not names_a_placement(self.work.pod_sets[0].topology_request):
            annotations[UNCONSTRAINED] = "true"
        missing = {key: value for key, value in annotations.items() if key not in member.annotations}
        return marks_patch(member, self.queue, self.owner_labels, missing)

    @property
    def children(self) -> tuple[Member, ...]:
        return self.work.labelled_children if self.work.kind.relabels_children else ()

    def child_patch(self, child: Member) -> Json | None:
        return child_marks_patch(child, self.queue)


@dataclass(frozen=True, slots=True, kw_only=True)
class Readmission(Import):
    """A step that admits anew the Workload of work that is Kueue's already."""

    # That Workload as it is now.
    current: Workload


@dataclass(frozen=True, slots=True, kw_only=True)
class Move(Readmission):
    """The step that takes work to another queue. The old one gets its quota back."""

    def patch(self, member: Member) -> Json | None:
        return attach_patch(member, self.queue)


@dataclass(frozen=True, slots=True, kw_only=True)
class Mend(Readmission):
    """The step that corrects a Workload's pod sets. The work stays in its queue."""

    flaw: Reason | None = None

    def patch(self, member: Member) -> Json | None:
        # Its labels end as they are, so the write to try is the one that takes them off.
        return detach_patch(member)


@dataclass(frozen=True, slots=True)
class Undo:
    """The step that takes one unit of work back from Kueue."""

    work: Work
    workload: Workload | None
    # For work that is Kueue's because an import queued its controller, the UID of that.
    source_uid: str = ""
    # Its controller is in a rollout, and may replace it at any moment.
    is_rolling: bool = False

    @property
    def queue_key(self) -> tuple[str, str]:
        return self.work.namespace, self.workload.queue if self.workload else self.work.lead.labels.get(marks.QUEUE, "")

    @property
    def workload_key(self) -> tuple[str, str]:
        return self.workload.key if self.workload else (self.work.namespace, self.work.workload_name)

    @property
    def adopts(self) -> bool:
        """Whether a Workload that Kueue has made for it goes too, since only an import has brought that about."""
        if self.source_uid:
            return True
        if self.workload is None or self.workload.ours or self.workload.finished:
            return False
        recorded = (member for member in self.work.live if marks.ADDED in member.annotations)
        return any(member.managed and not stays_managed(member) for member in recorded)

    @property
    def deletes(self) -> bool:
        return bool(self.workload and (self.workload.ours or self.adopts))

    @property
    def own_workload(self) -> Workload | None:
        return self.workload

    @property
    def assigned_pods(self) -> list[Member]:
        """The pods on which an import has named this work's Workload. A job's pods name the job's, and go with it."""
        work = self.work
        names = {work.workload_name, self.workload.name} if self.workload else {work.workload_name}
        marked = (pod for pod in (*work.members, *work.pods) if marks.ASSIGNED in pod.annotations)
        return [pod for pod in marked if pod.annotations.get(marks.WORKLOAD) in names]

    @property
    def needs_proof_between_patches(self) -> bool:
        """Whether Kueue must have seen `first_patch` before `patch` is sent."""
        return False

    def obstacle(self, member: Member, read_workload: Callable[[], Workload | None]) -> Reason | None:
        """Why a member must keep its labels after all, given as it is at the moment of the write."""
        return UndoObstacle.STOPPED_BY_KUEUE() if member.managed and member.state is State.SUSPENDED else None

    def first_patch(self, member: Member) -> Json | None:
        """What is written to each member before any gets `patch`, for work that cannot leave in one write."""
        return release_patch(member)

    def patch(self, member: Member) -> Json | None:
        return unmarks_patch(member)

    @property
    def children(self) -> tuple[Member, ...]:
        return self.work.labelled_children

    def child_patch(self, child: Member) -> Json | None:
        return child_unmarks_patch(child)

    @property
    def children_to_resume(self) -> list[Member]:
        return []


@dataclass(frozen=True, slots=True, kw_only=True)
class Dequeue(Undo):
    """The step that takes work out of Kueue, whoever has admitted it, and starts it if it waits."""

    # For a Job of a CronJob, the labels that an import gave that.
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def adopts(self) -> bool:
        return True

    @property
    def needs_proof_between_patches(self) -> bool:
        # Kueue suspends the child jobs of a job that it still sees labelled and waiting.
        return self.work.kind.has_child_jobs and self.work.waits

    def obstacle(self, member: Member, read_workload: Callable[[], Workload | None]) -> Reason | None:
        if not member.managed:
            return None
        has_stopped = member.state is State.SUSPENDED and not self.work.waits
        # Its operator is making a child with the queue label, which the plan does not know.
        has_started = member.kind.passes_labels_to and self.work.waits and not member.waits
        if has_stopped or has_started:
            return UndoObstacle.STARTING_OR_STOPPING()
        return obstacle_to_dequeuing(member, read_workload())

    def first_patch(self, member: Member) -> Json | None:
        # While Kueue sees its labels on one pod of a group, it compares all with the Workload, and may delete them.
        if self.work.is_group or self.needs_proof_between_patches:
            return leaving_patch(member, self.labels)
        return None

    def patch(self, member: Member) -> Json | None:
        return dequeue_patch(member, self.labels)

    @property
    def children_to_resume(self) -> list[Member]:
        job = self.work.lead
        if not job.kind.suspends_children or not (job.managed or job.is_leaving) or job.authorship.suspended_by_hand:
            return []
        return [child for child in self.children if child.waits and not child.authorship.suspended_by_hand]


@dataclass(frozen=True, slots=True)
class Enqueue:
    """Queue what a source creates from now on, or with no labels stop doing so."""

    source: Source
    labels: dict[str, str]
    # The running work that is imported before it, or taken back after it.
    running: tuple[Work, ...] = ()
    cluster_queue: str = ""

    @property
    def work(self) -> Work:
        return self.source.work

    @property
    def old_queue(self) -> str:
        """The queue that it leaves for another. Empty unless it is moved."""
        return self.source.labels.get(marks.QUEUE, "") if self.labels else ""


S = TypeVar("S", bound=Import | Undo)
AnyStep = TypeVar("AnyStep", bound=Import | Undo | Enqueue)
