"""The controller of Workloads: it evicts them from queues that drain, and says why the others cannot be scheduled."""

from tests.support.safety import conditions


def policy(queue):
    return queue["spec"].get("stopPolicy", "None")


def obstacle(view, workload):
    """What keeps it from the scheduler, if anything."""
    for kind, queue in zip(("LocalQueue", "ClusterQueue"), view.queues_of(workload), strict=True):
        if queue is None:
            return f"Its {kind} doesn't exist"
        if policy(queue) != "None":
            return f"Its {kind} is inactive"
    return "" if workload["spec"].get("active", True) else "It is deactivated"


def says(workload, message):
    return any(each.get("message") == message for each in workload.get("status", {}).get("conditions", []))


def reconcile(view, writer):
    for workload in view.changed("Workload"):
        state = conditions(workload)
        if "Finished" in state:
            continue
        if "Admitted" not in state:
            if (message := obstacle(view, workload)) and not says(workload, message):
                writer.unreserve(workload, "Inadmissible", message)
        elif "Evicted" not in state and (reason := _reason_to_evict(view, workload)):
            writer.evict(workload, reason)


def _reason_to_evict(view, workload):
    queue, cluster_queue = view.queues_of(workload)
    if queue and policy(queue) == "HoldAndDrain":
        return "LocalQueueStopped"
    # Kueue forgets which ClusterQueue a held LocalQueue leads to, so a drain of that one strikes only at the release.
    if cluster_queue and policy(cluster_queue) == "HoldAndDrain" and policy(queue) == "None":
        return "ClusterQueueStopped"
    return "" if workload["spec"].get("active", True) else "Deactivated"
