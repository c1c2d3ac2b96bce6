"""A cluster on paper, explained as the module would."""

import itertools

from ansible_collections.batchops.scheduling.plugins.module_utils.explain.manifests import read_submissions
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.model.applicant import read_applicant
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.model.cluster import Cluster
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.plan.submitted import Submissions
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.plan.waiting import explain_waiting
from ansible_collections.batchops.scheduling.plugins.module_utils.explain.view import OUTCOMES, report_findings
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.nodes import read_node
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.local_queues import LocalQueue
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.settings import Settings
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.snapshot import Catalog
from ansible_collections.batchops.scheduling.plugins.module_utils.task.report import Report
from ansible_collections.batchops.scheduling.plugins.module_utils.task.yaml_text import from_plain

from sandbox import objects as make
from tests.support.safety import QUEUE

NOW, GPU = 1_800_000_000, "nvidia.com/gpu"
FRAMEWORKS = frozenset(
    (
        "batch/job",
        "pod",
        "deployment",
        "statefulset",
        "kubeflow.org/pytorchjob",
        "ray.io/rayjob",
        "leaderworkerset.x-k8s.io/leaderworkerset",
    )
)
_seconds = itertools.count()


def condition(name, status="True", **more):
    return {"type": name, "status": status, "lastTransitionTime": "2026-01-01T00:00:00Z", **more}


def queue(name="a", gpus=8, limits=None, **spec):
    """A ClusterQueue with GPUs of the flavor h100, and a LocalQueue of the same name in the namespace ns."""
    cluster_queue = make.cluster_queue(name, {"h100": {GPU: str(gpus)}}, **spec)
    cluster_queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0] |= limits or {}
    return [cluster_queue, make.local_queue("ns", name, name)]


def waiting(name, gpus, queue="a", priority=0, status=None, **spec):
    """Each is newer than the one that was made before it."""
    pod_sets = [{"name": "main", "count": 1, "template": {"spec": make.pod_spec({GPU: str(gpus)})}}]
    second = next(_seconds)
    created = f"2026-01-01T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z"
    metadata = make.metadata(
        "ns", f"job-{name}", creationTimestamp=created, ownerReferences=[{"kind": "Job", "name": name, "uid": name}]
    )
    spec = {"queueName": queue, "priority": priority, "podSets": pod_sets, **spec}
    return {"kind": "Workload", "metadata": metadata, "spec": spec, "status": status or {}}


def running(name, gpus, queue="a", priority=0, conditions=("QuotaReserved", "Admitted"), **status):
    assignment = {"name": "main", "flavors": {GPU: "h100"}, "resourceUsage": {GPU: str(gpus)}}
    admission = {"clusterQueue": queue, "podSetAssignments": [assignment]}
    return waiting(
        name, gpus, queue, priority, {"admission": admission, "conditions": list(map(condition, conditions)), **status}
    )


def job(gpus, queue="a", labels=None, **pod):
    labels = ({QUEUE: queue} if queue else {}) | (labels or {})
    spec = {"template": {"spec": make.pod_spec({GPU: str(gpus)}, **pod)}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": make.metadata("ns", "new", labels), "spec": spec}


def cluster_of(*objects, settings=None, limit_ranges=(), **fields):
    by_kind = {"ResourceFlavor": {"h100": make.flavor("h100", {"gpu": "h100"})}}
    for obj in objects:
        obj["metadata"] = {"uid": obj["metadata"]["name"], "creationTimestamp": "2026-01-01T00:00:00Z"} | obj[
            "metadata"
        ]
        by_kind.setdefault(obj["kind"], {})[obj["metadata"]["name"]] = obj
    catalog = Catalog(
        *(by_kind.get(kind, {}) for kind in ("ClusterQueue", "ResourceFlavor", "Cohort", "AdmissionCheck")),
        workload_priority_classes=by_kind.get("WorkloadPriorityClass", {}),
        limit_ranges={"ns": list(limit_ranges)},
    )
    local_queues = {each.key: each for each in map(LocalQueue, by_kind.get("LocalQueue", {}).values())}
    applicants = list(filter(None, (read_applicant(each, NOW) for each in by_kind.get("Workload", {}).values())))
    nodes = list(map(read_node, by_kind["Node"].values())) if "Node" in by_kind else None
    settings = Settings(**{"frameworks": FRAMEWORKS, **(settings or {})})
    return Cluster(NOW, {"ns": {}}, local_queues, applicants, catalog, settings, nodes=nodes, **fields)


def report_of(findings, is_submitted):
    report = Report(False, OUTCOMES)
    report_findings(report, findings, is_submitted=is_submitted)
    return report


def explained(cluster, names=()):
    """The report on the work that waits."""
    findings = [finding for finding, _names in explain_waiting(cluster, ["ns"], names)]
    return report_of(findings, True)


def entries(cluster, names=()):
    return {entry["name"]: entry for entry in explained(cluster, names).as_json()["objects"]}


def judged(cluster, *manifests):
    """The entry for one manifest, or for the pods of one group."""
    [submission], _ignored = read_submissions(from_plain(list(manifests), "objects").value, "")
    return report_of([Submissions(cluster).explain(submission)], False).as_json()["objects"][0]
