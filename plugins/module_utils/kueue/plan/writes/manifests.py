"""What an import writes: a Workload and its status."""

from __future__ import annotations

from collections.abc import Mapping

from ....kube.objects import Json, condition, dig
from ....kube.resources import Resource
from ...api import marks
from ...api.pod_sets import without_admission_marks
from ...model.workloads import Workload
from ..steps import Import, Priority

# Kueue can later clear only an admission that was applied under its own name.
ADMISSION_MANAGER = "kueue-admission"
# Older releases write PodsReady under this name. Under the other they cannot change it, or drop it at their next write.
READINESS_MANAGER = "kueue-job-controller-PodsReady"


def workload(step: Import, resource: Resource) -> Json:
    work, lead = step.work, step.work.lead
    labels = {**step.add_labels, marks.IMPORTED: "true"}
    annotations = {key: value for key, value in lead.annotations.items() if key.startswith(marks.PROVISIONING)}
    owners: list[Json] = [dict(zip(("apiVersion", "kind", "name", "uid"), m.ref, strict=True)) for m in work.counted]
    if work.is_group:
        annotations[marks.IS_GROUP_WORKLOAD] = "true"
    else:
        labels[marks.JOB_UID] = lead.uid
        owners[0] |= {"controller": True, "blockOwnerDeletion": True}
    pod_sets = [_with_request(pod_set.unpack(), pod_set.topology_request) for pod_set in work.pod_sets]
    spec: Json = {"queueName": step.queue, "podSets": pod_sets}
    spec |= _priority_fields(step.priority, resource.version)
    if step.preempts:
        spec["priority"] = marks.LOWEST_PRIORITY
    if lead.max_seconds is not None:
        spec["maximumExecutionTimeSeconds"] = lead.max_seconds
    # No finalizer: where Kueue is not watching, nobody would remove it, and the quota would never come back.
    metadata = {"labels": labels, "annotations": annotations, "ownerReferences": owners}
    return _document(step, resource, metadata) | {"spec": spec}


def admission(step: Import, resource: Resource, now: str, preconditions: Json) -> Json:
    """The status that admits the step's Workload, as a document for a server-side apply."""
    imported = ("Imported", f"Imported into ClusterQueue {step.cluster_queue}")
    conditions = {"QuotaReserved": imported, "Admitted": imported}
    if step.work.ready:
        # Where Kueue is not watching, nobody else would say so, and waitForPodsReady would evict the Workload.
        conditions["PodsReady"] = ("Started", "All pods were ready when they were imported")
    assignments = []
    for each in step.assignments:
        assignment: Json = {
            "name": each.name,
            "count": each.count,
            "flavors": each.flavors,
            "resourceUsage": each.usage,
        }
        if each.domains:
            assignment["topologyAssignment"] = each.domains.encode(resource.version)
        assignments.append(assignment)
    status: Json = {
        "admission": {"clusterQueue": step.cluster_queue, "podSetAssignments": assignments},
        "conditions": [
            {"type": name, "status": "True", "reason": reason, "message": message, "lastTransitionTime": now}
            for name, (reason, message) in conditions.items()
        ],
    }
    if step.passed_checks:
        # In the write that reserves the quota, so that Kueue never sees the one without the other.
        ready = {"state": "Ready", "message": "It had its capacity when it was imported", "lastTransitionTime": now}
        status["admissionChecks"] = [{"name": name} | ready for name in step.passed_checks]
    return _document(step, resource, preconditions) | {"status": status}


def readiness_apart(status: Json) -> tuple[Json, Json]:
    """Split an admission into two writes: its PodsReady condition, and the rest."""
    conditions = status["status"]["conditions"]
    ready = [each for each in conditions if each["type"] == "PodsReady"]
    rest = status["status"] | {"conditions": [each for each in conditions if each not in ready]}
    return status | {"status": {"conditions": ready}}, status | {"status": rest}


def readmission(obj: Json, admission: Json | None, now: str) -> Json:
    """The status that gives a moving Workload this admission, or with None takes its present one away."""
    verdict = {"status": str(bool(admission)), "reason": "Moved" if admission else "Pending", "lastTransitionTime": now}
    conditions = [
        {"type": name, "message": "Moved between queues", **verdict} for name in ("QuotaReserved", "Admitted")
    ]
    metadata = {key: obj["metadata"][key] for key in ("namespace", "name", "uid", "resourceVersion")}
    # To leave it out would remove it, and to repeat another manager's would keep that one from changing it.
    owns_readiness = any(
        entry.get("manager") == ADMISSION_MANAGER
        and dig(entry, "fieldsV1", "f:status", "f:conditions", 'k:{"type":"PodsReady"}') is not None
        for entry in obj["metadata"].get("managedFields") or []
    )
    pods_ready = condition(obj, "PodsReady")
    if owns_readiness and pods_ready:
        conditions.append(pods_ready)
    status: Json = {"conditions": conditions}
    if admission:
        status["admission"] = admission
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "status": status}


def mended_pod_sets(obj: Json, requests: Mapping[str, Json]) -> list[Json] | None:
    """A Workload's pod sets with these topologyRequests, and no marks of an admission. None if it has them so."""
    mended = []
    for pod_set in obj["spec"]["podSets"]:
        cleaned = pod_set | {"template": without_admission_marks(pod_set["template"])}
        mended.append(_with_request(cleaned, requests.get(pod_set.get("name", "main"), {})))
    return None if mended == obj["spec"]["podSets"] else mended


def retirement(workload: Workload, resource: Resource, now: str) -> Json:
    """The status that finishes a Workload. It then holds no quota, and Kueue stops nothing under it, even labelled."""
    message = "The work was taken back from Kueue. A later run of the import deletes this Workload."
    finished = {"type": "Finished", "status": "True", "reason": marks.RETIRED, "message": message}
    identity = {"namespace": workload.namespace, "name": workload.name, "uid": workload.uid}
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": identity | {"resourceVersion": workload.version},
        "status": {"conditions": [finished | {"lastTransitionTime": now}]},
    }


def _with_request(pod_set: Json, request: Json) -> Json:
    return pod_set | {"topologyRequest": request} if request else pod_set


def _document(step: Import, resource: Resource, metadata: Json) -> Json:
    namespace, name = step.workload_key
    identity = {"namespace": namespace, "name": name}
    return {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": identity | metadata}


def _priority_fields(priority: Priority, version: str) -> Json:
    fields: Json = {"priority": priority.value}
    if priority.name and version == "v1beta1":
        source = f"{priority.group}/{priority.kind.lower()}"
        fields |= {"priorityClassName": priority.name, "priorityClassSource": source}
    elif priority.name:
        fields["priorityClassRef"] = {"group": priority.group, "kind": priority.kind, "name": priority.name}
    return fields
