"""The priority that Kueue would have given the work."""

from __future__ import annotations

from ....kube.errors import Failure
from ...api import marks
from ...model.snapshot import Catalog, Snapshot
from ...model.work import Work
from ...reasons.charging import ChargeProblem
from ...reasons.selection import MappingProblem
from ..steps import Candidate, Priority

DEFAULTING, DEFAULT_CLASS = "WorkloadPriorityClassDefaulting", "default"


def priority_of(candidate: Candidate, snapshot: Snapshot) -> Priority:
    catalog, existing = snapshot.catalog, candidate.existing
    if existing and existing.priority != marks.LOWEST_PRIORITY:
        return Priority.of_workload_class(existing.priority_class, existing.priority, "workload")
    name, source = (existing.priority_class, "workload") if existing else _workload_class(candidate, snapshot)
    return of_class(name, source, catalog) if name else _pod_priority(candidate.work, catalog)


def of_class(name: str, source: str, catalog: Catalog) -> Priority:
    if name not in (classes := catalog.workload_priority_classes):
        raise Failure(ChargeProblem.WORKLOAD_CLASS_MISSING(name=name))
    return Priority.of_workload_class(name, classes[name].get("value", 0), source)


def named_class(labelled: str, ruled: str) -> str:
    """The WorkloadPriorityClass that the work's label or a rule names. Fails if they name different ones."""
    if labelled and ruled not in ("", labelled):
        raise Failure(MappingProblem.OTHER_CLASS(labelled=labelled, ruled=ruled))
    return labelled or ruled


def _workload_class(candidate: Candidate, snapshot: Snapshot) -> tuple[str, str]:
    """The name of the work's WorkloadPriorityClass, and where that comes from. Both are empty if it has none."""
    lead, catalog, source = candidate.work.lead, snapshot.catalog, snapshot.source_of(candidate.work)
    above = lead.set_owner.labels if lead.set_owner else {}
    labelled = (above | (source.inherited_priority_label if source else {}) | lead.labels).get(marks.PRIORITY_CLASS, "")
    if name := named_class(labelled, candidate.priority_class):
        return name, "label" if labelled else "rule"
    if default := catalog.workload_priority_classes.get(DEFAULT_CLASS):
        defaulting = snapshot.settings.gate(DEFAULTING)
        # In doubt, whichever leaves the work harder to preempt.
        if defaulting or (defaulting is None and default["value"] > _pod_priority(candidate.work, catalog).value):
            return DEFAULT_CLASS, "default_class"
    return "", ""


def _pod_priority(work: Work, catalog: Catalog) -> Priority:
    classes = catalog.priority_classes
    defaults = sorted((found["value"], name) for name, found in classes.items() if found.get("globalDefault"))
    name = work.lead.priority_class
    if not name and defaults:
        _value, name = defaults[0]
    if not name:
        return Priority()
    if name not in classes:
        raise Failure(ChargeProblem.PRIORITY_CLASS_MISSING(name=name))
    source = "pod" if work.lead.priority_class else "global_default"
    return Priority(classes[name].get("value", 0), "scheduling.k8s.io", "PriorityClass", name, source)
