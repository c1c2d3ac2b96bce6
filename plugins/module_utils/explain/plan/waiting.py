"""The findings on work that is in the cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial

from ...kube.nodes import why_no_node
from ...kube.pod_resources import pod_requests
from ...task.report import Verdict
from ..model.applicant import Applicant, Ask
from ..model.cluster import Cluster, PendingPod
from ..model.explanation import Explanation, Finding
from ..reasons import Explained
from .lines import Lines


def explain_waiting(
    cluster: Cluster, namespaces: Collection[str], names: Collection[str]
) -> Iterator[tuple[Finding, set[str]]]:
    """The findings on the work in these namespaces that has not started, each with those of `names` that it goes by.

    If there are names, only work with one of them is explained, and also if it has started.
    """
    pods: dict[str, list[PendingPod]] = defaultdict(list)
    for pod in cluster.pending_pods:
        for ref in pod.lineage:
            pods[ref.uid].append(pod)
    for applicant, finding in (*Lines(cluster).of_waiting(), *_with_quota(cluster, pods)):
        if applicant.subject.namespace not in namespaces:
            continue
        if names:
            above = (ref.name for uid in applicant.owners for pod in pods.get(uid, ()) for ref in pod.lineage)
            parents = (cluster.parents[uid] for uid in applicant.owners if uid in cluster.parents)
            if matched := {applicant.name, applicant.subject.name, *above, *parents}.intersection(names):
                yield finding, matched
        elif finding.explanation.reason.code is not Explained.ADMITTED:
            yield finding, set()


def _with_quota(cluster: Cluster, pods: Mapping[str, list[PendingPod]]) -> Iterator[tuple[Applicant, Finding]]:
    """A finding for each Workload that has its quota. `pods` has those without a node, by each owner's UID."""
    on_nodes = cache(partial(_on_nodes, cluster))
    for applicant in cluster.applicants:
        if applicant.reservation is None:
            continue
        refused = (pod for uid in applicant.owners for pod in pods.get(uid, ()) if pod.unschedulable)
        if not applicant.active:
            explanation = Explanation(Verdict.NEVER, Explained.DEACTIVATED())
        elif applicant.reservation.evicted:
            explanation = Explanation(Verdict.WAITS, Explained.EVICTED())
        elif applicant.check:
            explanation = Explanation(Verdict.UNKNOWN, Explained.AWAITS_CHECK(check=applicant.check))
        elif pod := next(refused, None):
            explanation = on_nodes(pod.ask, pod.unschedulable)
        else:
            explanation = Explanation(Verdict.STARTS, Explained.ADMITTED(queue=applicant.reservation.cluster_queue))
        yield applicant, Finding(applicant.subject, explanation, applicant.message)


def _on_nodes(cluster: Cluster, ask: Ask, message: str) -> Explanation:
    """Why the scheduler has found no node for a pod of admitted work. `message` is its own account."""
    spec, devices = ask.pod_spec, cluster.catalog.devices.backing or ()
    requests = {name: amount for name, amount in pod_requests(spec).items() if name not in devices}
    if cluster.nodes is not None and (cause := why_no_node(cluster.nodes, spec, requests)):
        return Explanation(Verdict.STUCK, Explained.NO_NODE(cause=cause))
    return Explanation(Verdict.STUCK, Explained.NO_ROOM_ON_NODES(message=message))
