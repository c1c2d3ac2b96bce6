"""What --diff shows of a plan's steps."""

from __future__ import annotations

from ...kube.objects import PREFIX, Json
from ...task.report import Report
from ..model.requests import request_differences
from ..model.workloads import Workload
from ..plan.steps import Import, Mend, Priority, Undo


def diff_marks(report: Report, step: Import | Undo) -> None:
    """Add a diff for each pod or job that the step patches, leaving out the import's own labels and annotations."""
    patches = [(member, step.patch(member)) for member in step.work.members]
    patches += [(child, step.child_patch(child)) for child in step.children]
    for member, patch in patches:
        if not patch:
            continue
        before, after = {}, {}
        for section, current in (("labels", member.labels), ("annotations", member.annotations)):
            changed = {key: value for key, value in patch["metadata"][section].items() if not key.startswith(PREFIX)}
            if changed:
                before[section] = {key: current[key] for key in changed if key in current}
                after[section] = {key: value for key, value in changed.items() if value is not None}
        if "spec" in patch:
            after["spec"] = patch["spec"]
        report.diff(f"{member.kind.name} {member.namespace}/{member.name}", before, after)


def diff_admission(report: Report, step: Import) -> None:
    if step.needs_admission:
        pod_sets: Json = {}
        for each in step.assignments:
            pod_sets[each.name] = {"count": each.count, "flavors": each.flavors, "usage": each.usage}
            if each.domains:
                pod_sets[each.name]["topology"] = {"/".join(domain): count for domain, count in each.domains.counts}
        admitted: Json = {
            "queue": step.queue,
            "clusterQueue": step.cluster_queue,
            "priority": priority_fields(step.priority),
            "podSets": pod_sets,
        }
        if step.passed_checks:
            admitted["readyChecks"] = list(step.passed_checks)
        report.diff(
            f"Workload {'/'.join(step.workload_key)}",
            {"queue": step.existing.queue} if step.existing else None,
            admitted,
        )


def diff_mend(report: Report, step: Mend) -> None:
    differences = request_differences(step.work, step.current)
    before: Json = {"topologyRequests": {each.pod_set: each.stored for each in differences}}
    after: Json = {"topologyRequests": {each.pod_set: each.correction for each in differences}}
    if step.current.has_stale_marks:
        before["template"] = "names another queue or Workload"
    report.diff(f"Workload {'/'.join(step.current.key)}", before, after)


def priority_fields(priority: Priority) -> Json:
    return {"value": priority.value, "class": priority.name, "source": priority.source}


def diff_deletion(report: Report, workload: Workload) -> None:
    report.diff(f"Workload {'/'.join(workload.key)}", {"queue": workload.queue}, None)
