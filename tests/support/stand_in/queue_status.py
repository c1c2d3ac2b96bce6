"""The status of LocalQueues and ClusterQueues. Their counts come from the cache of Workloads, however stale that is."""

from collections import defaultdict

from tests.support.safety import conditions

from . import quota
from .caches import key_of
from .scheduler import is_pending
from .workloads import policy
from .writer import condition


def reconcile(view, writer):
    reserving, pending = defaultdict(list), defaultdict(list)
    for workload in view.all("Workload"):
        queue, cluster_queue = view.queues_of(workload)
        if admission := quota.reservation(workload):
            for key in (queue and key_of(queue), (None, admission["clusterQueue"])):
                reserving[key].append(workload)
        elif is_pending(workload) and queue and policy(queue) == "None":
            for each in filter(None, (queue, cluster_queue)):
                pending[key_of(each)].append(workload)
    for queue in (*view.all("LocalQueue"), *view.all("ClusterQueue")):
        holders = reserving[key_of(queue)]
        counts = {
            "pendingWorkloads": len(pending[key_of(queue)]),
            "reservingWorkloads": len(holders),
            "admittedWorkloads": sum("Admitted" in conditions(workload) for workload in holders),
        }
        reason, generation, status = _reason(view, queue), queue["metadata"]["generation"], queue.get("status", {})
        said = [(each["reason"], each.get("observedGeneration")) for each in status.get("conditions", [])]
        if said != [(reason, generation)] or any(status.get(name, 0) != count for name, count in counts.items()):
            active = condition("Active", reason == "Ready", reason) | {"observedGeneration": generation}
            writer.patch(queue, {"status": counts | {"conditions": [active]}}, "status")


def _reason(view, queue):
    if policy(queue) != "None":
        return "Stopped"
    if queue["kind"] == "ClusterQueue":
        return "Ready"
    cluster_queue = view.get("ClusterQueue", None, queue["spec"]["clusterQueue"])
    if cluster_queue is None:
        return "ClusterQueueDoesNotExist"
    return "Ready" if "Active" in conditions(cluster_queue) else "ClusterQueueIsInactive"
