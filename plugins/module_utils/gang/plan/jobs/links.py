"""What ties a job's pods to its group: what its templates lack, and what its existing pods need."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ....kinds.base import ReplicaType
from ....kube.managers import writers_of
from ....kube.objects import Json, annotations_of
from ....kube.selectors import Selector
from ..schedulers import Scheduler
from .job import Job

_SELECTOR_TERMS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


@dataclass(frozen=True, slots=True)
class PodLink:
    """How a pod is linked now. A job's pods have few distinct ones."""

    group: str
    replica_type: str
    has_task: bool
    # Whether the job's operator wrote the link, from the template or of its own accord.
    from_operator: bool = False

    @classmethod
    def of(cls, pod: Json, job: Job, scheduler: Scheduler) -> PodLink:
        writers = writers_of(pod, "metadata", scheduler.link_section, scheduler.link_key)
        return cls(
            group=scheduler.group_named_in(pod),
            replica_type=job.kind.pod_set_of(pod),
            has_task=scheduler.task_key in annotations_of(pod),
            from_operator=not job.operators.isdisjoint(writers),
        )


@dataclass(frozen=True, slots=True)
class JobLinks:
    job: Job
    scheduler: Scheduler
    pods: Collection[PodLink]
    # Whether linking its pods would let Volcano preempt some that it cannot touch now.
    exposed: bool = False

    def describe(self, scheduler_name: str) -> Json:
        """The job's entry in the report's `links`: the link that its pods need, and what its templates lack."""
        job = self.job
        additions = {each.path: self._additions(each, scheduler_name) for each in job.replica_types if each.path}
        return {
            "kind": job.kind.name,
            "namespace": job.namespace,
            "name": job.name,
            "uid": job.uid,
            "pod_selector": self._selector(),
            "scheduler_name": scheduler_name,
            "labels": {},
            "annotations": {},
            **self.scheduler.link(job.name),
            "add_to_templates": {path: lines for path, lines in additions.items() if lines},
        }

    @property
    def in_templates(self) -> bool:
        return any(self._template_links(each) for each in self.job.replica_types)

    @property
    def linked_by_operator(self) -> bool:
        """Whether the operator links pods that no template links, which shows that its gang scheduling is on."""
        return not self.in_templates and any(pod.from_operator and pod.group == self.job.name for pod in self.pods)

    @property
    def unlinked(self) -> bool:
        return any(pod.group != self.job.name for pod in self.pods)

    @property
    def other_groups(self) -> set[str]:
        """The groups besides the job's own that a pod or a template names. Linking the rest would split the gang."""
        templates = {self.scheduler.group_named_in(each.template) for each in self.job.replica_types}
        return (templates | {pod.group for pod in self.pods}) - {"", self.job.name}

    def is_grouped_by_others(self, groups: Collection[tuple[str, str]], owners: Collection[str]) -> bool:
        """Whether an operator or a user gives the job a PodGroup, so that it needs none from us.

        `groups` are those that they made, by namespace and name, and `owners` the UIDs of those groups' owners.
        """
        job = self.job
        if job.kind.established and not (job.kind.built_in and job.parent_kind):
            # Its operator would use the job's own name, and the relink option may move its pods.
            return False
        owned = job.uid in owners or (job.controller is not None and job.controller.uid in owners)
        # A stranger's group under the job's own name is a conflict, which the plan reports.
        linked = any((job.namespace, name) in groups for name in self.other_groups)
        return job.has_own_groups or owned or linked

    def to_link(self) -> Iterator[Json]:
        """The selections with which pod_labels links the job's pods to its group, and names their tasks."""
        if self.unlinked:
            yield self._selection(self.scheduler.link(self.job.name)) | {"overwrite": True}
        for each in self.job.replica_types:
            task = self._task(each)
            if task and any(pod.replica_type == task and not pod.has_task for pod in self.pods):
                yield self._selection({"annotations": {self.scheduler.task_key: task}}, each.name) | {"overwrite": True}

    def to_unlink(self) -> Iterator[Json]:
        """Selections for pod_labels that undo `to_link`. What a pod has from its template stays."""
        scheduler = self.scheduler
        if self.linked_by_operator or not any(pod.group == self.job.name for pod in self.pods):
            return
        where = {"where": f"metadata.{scheduler.link_section}.\"{scheduler.link_key}\" == '{self.job.name}'"}
        for each in self.job.replica_types:
            if not self._template_links(each):
                values = self.scheduler.link(None)
                if self._task(each):
                    values.setdefault("annotations", {})[scheduler.task_key] = None
                yield self._selection(values, each.name if self.in_templates else "") | where

    def describe_removal(self) -> Json:
        """The job's entry in the report's `ungrouped`."""
        kept = [each.name.lower() for each in self.job.replica_types if self._template_links(each)]
        return {"uid": self.job.uid, "linked_replica_types": kept}

    def _template_links(self, each: ReplicaType) -> bool:
        return self.scheduler.group_named_in(each.template) == self.job.name

    def _task(self, each: ReplicaType) -> str:
        """The task name for us to set; empty if the scheduler has none or the template chose its own."""
        key = self.scheduler.task_key
        return each.name.lower() if key and key not in annotations_of(each.template) else ""

    def _additions(self, each: ReplicaType, scheduler_name: str) -> Json:
        """What a replica type's pod template lacks for its pods to be placed as a gang."""
        additions: Json = {}
        if self.linked_by_operator:
            return additions
        if not self._template_links(each):
            additions["metadata"] = self.scheduler.link(self.job.name)
            if task := self._task(each):
                additions["metadata"].setdefault("annotations", {})[self.scheduler.task_key] = task
        if (each.template["spec"]["schedulerName"] or "default-scheduler") != scheduler_name:
            additions["spec"] = {"schedulerName": scheduler_name}
        return additions

    def _selection(self, values: Json, replica_type: str = "") -> Json:
        narrower = f",{self.job.kind.role_selector(replica_type)}" if replica_type else ""
        return {"namespaces": [self.job.namespace], "label_selector": self._selector() + narrower, **values}

    def _selector(self) -> str:
        """The job's pod selector, in the text form of a label selector."""
        terms = []
        for term in Selector.from_api(self.job.pod_selector).requirements:
            if term.operator == "In" and len(term.values) == 1:
                terms.append(f"{term.key}={term.values[0]}")
            else:
                terms.append(_SELECTOR_TERMS[term.operator].format(term.key, ",".join(term.values)))
        return ",".join(terms)
