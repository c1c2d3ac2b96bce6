"""The controller of pods and jobs. This is the part of Kueue that stops work."""

from collections import defaultdict

from tests.support.safety import QUEUE, conditions, labels

from .operated import OPERATED, kinds_in
from .work import GROUP_NAME, POD_FINALIZER, PRIORITY_CLASS, Job, Pod, PodGroup, is_deleted

WORKLOAD_FINALIZER = "kueue.x-k8s.io/resource-in-use"


def reconcile(view, writer, frameworks, *, reports_readiness):
    owned, known = defaultdict(list), ("Pod", "Job", *kinds_in(frameworks))
    for workload in view.changed("Workload"):
        namespace, refs = workload["metadata"]["namespace"], workload["metadata"].get("ownerReferences", [])
        for ref in refs:
            owned[ref["uid"]].append(workload)
        owners = (view.get(ref["kind"], namespace, ref["name"]) for ref in refs if ref["kind"] in known)
        if all(owner is None or is_deleted(owner) for owner in owners):
            writer.remove_finalizer(workload, WORKLOAD_FINALIZER)
    for work in _all_work(view, frameworks):
        if isinstance(work, Job) and (top := _queued_ancestor(view, work.lead)):
            # It runs on that one's Workload, whatever its own labels say.
            if not (work.finished or any("Admitted" in conditions(each) for each in owned[top["metadata"]["uid"]])):
                work.stop(writer)
            continue
        if not work.managed:
            continue
        for member in work.members:
            if is_deleted(member) or work.finished:
                writer.remove_finalizer(member, POD_FINALIZER)
        if isinstance(work, PodGroup):
            workloads = filter(None, [view.get("Workload", work.lead["metadata"]["namespace"], work.workload_name)])
        else:
            workloads = owned[work.lead["metadata"]["uid"]]
        if not all(map(is_deleted, work.members)):
            _reconcile(view, writer, work, list(workloads), reports_readiness)


def _queued_ancestor(view, obj):
    for ref in obj["metadata"].get("ownerReferences", []):
        if ref["kind"] in OPERATED and (parent := view.get(ref["kind"], obj["metadata"]["namespace"], ref["name"])):
            return _queued_ancestor(view, parent) or (parent if QUEUE in labels(parent) else None)
    return None


def _all_work(view, frameworks):
    found = list(map(Job, view.changed("Job"))) if "batch/job" in frameworks else []
    found += [OPERATED[kind](obj, view) for kind in kinds_in(frameworks) for obj in view.changed(kind)]
    groups = defaultdict(list)
    for pod in view.changed("Pod") if "pod" in frameworks else []:
        if group := labels(pod).get(GROUP_NAME):
            groups[pod["metadata"]["namespace"], group].append(pod)
        else:
            found.append(Pod(pod))
    return [*found, *(PodGroup(*pods) for pods in groups.values())]


def _reconcile(view, writer, work, workloads, reports_readiness):
    match = next(filter(work.matches, workloads), None)
    if match is None and not work.finished:
        work.stop(writer)
    for other in (workload for workload in workloads if workload is not match):
        writer.remove_finalizer(other, WORKLOAD_FINALIZER)
        writer.delete(other)
    if match:
        _adopt_members(writer, work, match)
        _follow(writer, work, match)
        if reports_readiness and "Admitted" in conditions(match) and work.ready != ("PodsReady" in conditions(match)):
            writer.set_readiness(match, work.ready)
    elif work.suspended and not (workloads or work.active or work.finished):
        writer.create(_workload_for(view, work), work.lead)


def _adopt_members(writer, work, workload):
    """A pod that has joined a group becomes an owner of its Workload too."""
    refs = workload["metadata"].get("ownerReferences", [])
    known = {ref["uid"] for ref in refs}
    if newcomers := [ref for ref in _references_to(work) if ref["uid"] not in known and isinstance(work, PodGroup)]:
        writer.patch(workload, {"metadata": {"ownerReferences": [*refs, *newcomers]}})


def _references_to(work):
    return [
        {"apiVersion": each["apiVersion"], "kind": each["kind"], "controller": not isinstance(work, PodGroup)}
        | {key: each["metadata"][key] for key in ("name", "uid")}
        for each in work.members
    ]


def _follow(writer, work, workload):
    state = conditions(workload)
    if "Finished" in state:
        writer.remove_finalizer(workload, WORKLOAD_FINALIZER)
    elif is_deleted(workload):
        work.stop(writer)
        writer.remove_finalizer(workload, WORKLOAD_FINALIZER)
    elif work.finished:
        writer.finish(workload, "Succeeded")
    elif "Evicted" in state:
        work.stop(writer)
        if "QuotaReserved" in state and not work.active:
            writer.unreserve(workload, "Pending", "Evicted")
    elif "Admitted" not in state:
        work.stop(writer)
    elif work.suspended:
        work.start(writer)


def _workload_for(view, work):
    lead, alone = work.lead, not isinstance(work, PodGroup)
    priority_class = view.get("WorkloadPriorityClass", None, labels(lead).get(PRIORITY_CLASS)) or {"value": 0}
    metadata = {
        "namespace": lead["metadata"]["namespace"],
        "name": work.workload_name,
        "labels": {"kueue.x-k8s.io/job-uid": lead["metadata"]["uid"]} if alone else {},
        "ownerReferences": _references_to(work),
        "finalizers": [WORKLOAD_FINALIZER],
    }
    spec = {"queueName": labels(lead).get(QUEUE), "podSets": work.pod_sets, "priority": priority_class["value"]}
    return {"kind": "Workload", "metadata": metadata, "spec": spec | {"maximumExecutionTimeSeconds": work.max_seconds}}
