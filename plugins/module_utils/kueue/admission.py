"""The admission that Kueue would have given a candidate, or why there can be none. Pure."""

from __future__ import annotations

import json
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

from ..kube.errors import Failure
from ..kube.objects import Json, dig, is_terminating, name_of
from ..kube.quantity import Amounts, format_amounts, times
from . import marks
from .catalog import Catalog
from .flavors import Places, choose_flavors, covered_resources
from .kinds.registry import POD
from .manifests import Assignment, Priority, Task, marks_patch
from .options import Options
from .pod_sets import PodSet
from .queues import DRAIN, LocalQueue
from .risks import may_preempt, may_reclaim
from .settings import Settings
from .survey import Survey
from .triage import Candidate
from .usage import charged, requests_of
from .work import Work
from .workloads import Workload

DEFAULTING, DEFAULT_CLASS = "WorkloadPriorityClassDefaulting", "default"

_MOST_POD_SETS = {"v1beta1": 8, "v1beta2": 18}
_UNSUPPORTED = {
    marks.GATED_BY: "makes Kueue take its admission away",
    marks.ELASTIC: "makes Kueue expect Workload slices",
}


class Admitter:
    def __init__(self, survey: Survey, catalog: Catalog, settings: Settings, options: Options) -> None:
        self._survey, self._catalog, self._settings, self._options = survey, catalog, settings, options
        self._most_pod_sets = _MOST_POD_SETS[settings.api_version]
        # Thousands of pods have a handful of sizes.
        self._assignments: dict[tuple[object, ...], Assignment] = {}
        self._reclaims = cache(partial(may_reclaim, catalog, {w.cluster_queue for w in survey.workloads.values()}))

    def task(self, candidate: Candidate) -> Task:
        work, existing, labels = candidate.work, candidate.existing, self._options.add_labels
        cluster_queue = self._cluster_queue(self._local_queue(candidate))
        name, priority = name_of(cluster_queue), self._priority(work, existing)
        if existing and existing.admitted:
            task = Task(work, candidate.queue, existing.cluster_queue, priority, (), labels, existing)
        else:
            self._require_representable(work, candidate)
            assignments = tuple(self._assignment(work, pod_set, cluster_queue) for pod_set in work.pod_sets)
            dangers = may_preempt(cluster_queue), self._reclaims(name)
            task = Task(work, candidate.queue, name, priority, assignments, labels, existing, *dangers)
        if task.owner_labels != labels:
            for member in work.members:
                marks_patch(member, task.queue, task.owner_labels)
        return task

    def _local_queue(self, candidate: Candidate) -> LocalQueue:
        queue = self._survey.queues.get((candidate.work.namespace, candidate.queue))
        if queue is None or is_terminating(queue.obj):
            name = f"{candidate.work.namespace}/{candidate.queue}"
            raise Failure(f"LocalQueue {name} does not exist. Create it, or correct the mapping.")
        if queue.policy == DRAIN:
            raise Failure(drained(str(queue)))
        return queue

    def _cluster_queue(self, queue: LocalQueue) -> Json:
        found = self._catalog.cluster_queues.get(queue.cluster_queue)
        if found is None or is_terminating(found):
            raise Failure(f"ClusterQueue {queue.cluster_queue} does not exist. Create it, or correct {queue}.")
        if dig(found, "spec", "stopPolicy") == DRAIN:
            raise Failure(drained(f"ClusterQueue {queue.cluster_queue}"))
        return found

    def _require_representable(self, work: Work, candidate: Candidate) -> None:
        for key, effect in _UNSUPPORTED.items():
            if any(member.annotations.get(key) not in (None, "", "false") for member in work.members):
                raise Failure(f"Its annotation {key} {effect}. Remove the annotation, or skip it with a rule.")
        if work.is_group and any(member.labels.get(marks.GROUP_NAME) != member.group for member in work.members):
            raise Failure(
                f"Its name is only in the annotation {marks.GROUP_NAME}, which Kueue before 0.18 ignores, and would "
                "then delete the pods. Give them the label of that name too, or skip them with a rule."
            )
        if not 0 < len(work.pod_sets) <= self._most_pod_sets:
            raise Failure(
                f"It has {len(work.pod_sets)} pod sets; Kueue takes 1 to {self._most_pod_sets}. Skip it with a rule."
            )
        if port := next((each.repeated_port for each in work.pod_sets if each.repeated_port), ""):
            raise Failure(
                f"Its {port} twice. A Workload may not, and Kueue would stop the work if the two differed. "
                "Skip it with a rule."
            )
        namesake = self._survey.workloads.get((work.namespace, work.workload_name))
        if namesake and not namesake.ours and not candidate.existing:
            raise Failure(f"The name of its Workload, {namesake.name}, is taken by other work. Skip it with a rule.")

    def _priority(self, work: Work, existing: Workload | None) -> Priority:
        classes = self._catalog.workload_priority_classes
        if existing and existing.priority != marks.LOWEST_PRIORITY:
            return Priority.of_workload_class(existing.priority_class, existing.priority)
        name = existing.priority_class if existing else work.lead.labels.get(marks.PRIORITY_CLASS, "")
        if not (name or existing) and DEFAULT_CLASS in classes:
            defaulting = self._settings.gate(DEFAULTING)
            # In doubt, whichever leaves the work harder to preempt.
            if defaulting or (defaulting is None and classes[DEFAULT_CLASS]["value"] > self._pod_priority(work).value):
                name = DEFAULT_CLASS
        if name and name not in classes:
            raise Failure(f"WorkloadPriorityClass {name} does not exist. Create it.")
        return Priority.of_workload_class(name, classes[name].get("value", 0)) if name else self._pod_priority(work)

    def _pod_priority(self, work: Work) -> Priority:
        classes = self._catalog.priority_classes
        defaults = sorted((found["value"], name) for name, found in classes.items() if found.get("globalDefault"))
        name = work.lead.priority_class or (defaults[0][1] if defaults else "")
        if name and name not in classes:
            raise Failure(f"PriorityClass {name} does not exist. Create it.")
        return (
            Priority(classes[name].get("value", 0), "scheduling.k8s.io", "PriorityClass", name) if name else Priority()
        )

    def _assignment(self, work: Work, pod_set: PodSet, cluster_queue: Json) -> Assignment:
        # A pod has had its defaults; only a template still lacks them.
        defaults_from = "" if work.kind is POD else work.namespace
        nodes = frozenset(work.nodes(pod_set))
        placed = frozenset(tuple(self._catalog.node_labels.get(node, {}).items()) for node in nodes)
        key = (name_of(cluster_queue), defaults_from, pod_set.name, pod_set.count, pod_set.demand, placed)
        if key not in self._assignments:
            spec = json.loads(pod_set.demand)
            one_pod = self._usage(spec, defaults_from, cluster_queue)
            places = self._places(nodes, spec)
            flavors = choose_flavors(cluster_queue, self._catalog.flavors, one_pod, places, self._options.flavors)
            usage = format_amounts(times(one_pod, pod_set.count))
            self._assignments[key] = Assignment(pod_set.name, pod_set.count, flavors, usage)
        reclaimable = work.reclaimable(pod_set)
        return replace(self._assignments[key], reclaimable=reclaimable) if reclaimable else self._assignments[key]

    def _usage(self, spec: Json, namespace: str, cluster_queue: Json) -> Amounts:
        settings, own_prefixes = self._settings, self._options.excluded_prefixes
        requests = requests_of(spec, self._catalog.limit_ranges.get(namespace, ()), self._catalog.overheads)
        usage = charged(
            requests, settings.excluded_prefixes if own_prefixes is None else own_prefixes, settings.transformations
        )
        covered = covered_resources(cluster_queue)
        uncovered = sorted(name for name, amount in usage.items() if amount and name not in covered)
        if uncovered and not settings.ignores_uncovered:
            raise Failure(
                f"ClusterQueue {name_of(cluster_queue)} does not cover {', '.join(uncovered)}. "
                "Add quota for it, or list it in exclude_resource_prefixes and in Kueue's configuration."
            )
        return {name: amount for name, amount in (usage | {"pods": Fraction(1)}).items() if name in covered}

    def _places(self, nodes: frozenset[str], spec: Json) -> Places:
        known = self._catalog.node_labels
        if nodes:
            return {f"node {node}{'' if node in known else ', which is gone'}": known.get(node, {}) for node in nodes}
        return {"its node selector (it is on no node yet)": spec.get("nodeSelector") or {}}


def drained(queue: str) -> str:
    return f"{queue} is on HoldAndDrain, so Kueue would stop the work at once. Set its stopPolicy to None or Hold."
