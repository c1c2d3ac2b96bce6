"""The priority that Kueue would have given the work."""

from __future__ import annotations

from ...kube.errors import Failure
from ..api import marks
from ..api.settings import Settings
from ..model.snapshot import Catalog
from ..model.work import Work
from ..model.workloads import Workload
from .steps import Priority

DEFAULTING, DEFAULT_CLASS = "WorkloadPriorityClassDefaulting", "default"


def priority_of(work: Work, existing: Workload | None, catalog: Catalog, settings: Settings) -> Priority:
    classes = catalog.workload_priority_classes
    if existing and existing.priority != marks.LOWEST_PRIORITY:
        return Priority.of_workload_class(existing.priority_class, existing.priority)
    name = existing.priority_class if existing else work.lead.labels.get(marks.PRIORITY_CLASS, "")
    if not (name or existing) and DEFAULT_CLASS in classes:
        defaulting = settings.gate(DEFAULTING)
        # In doubt, whichever leaves the work harder to preempt.
        if defaulting or (defaulting is None and classes[DEFAULT_CLASS]["value"] > _pod_priority(work, catalog).value):
            name = DEFAULT_CLASS
    if name and name not in classes:
        raise Failure(f"WorkloadPriorityClass {name} does not exist. Create it.")
    return Priority.of_workload_class(name, classes[name].get("value", 0)) if name else _pod_priority(work, catalog)


def _pod_priority(work: Work, catalog: Catalog) -> Priority:
    classes = catalog.priority_classes
    defaults = sorted((found["value"], name) for name, found in classes.items() if found.get("globalDefault"))
    name = work.lead.priority_class or (defaults[0][1] if defaults else "")
    if name and name not in classes:
        raise Failure(f"PriorityClass {name} does not exist. Create it.")
    return Priority(classes[name].get("value", 0), "scheduling.k8s.io", "PriorityClass", name) if name else Priority()
