"""A cluster whose queues are full, with much work waiting. Run as a program, it lists that work and does no more."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from sandbox import objects as make
from sandbox.api import Api, Json

GPU = "nvidia.com/gpu"
_HELD = {"status": "True", "reason": "Seeded", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}


def seed_waiting(api: Api, namespaces: list[str], count: int) -> None:
    """One ClusterQueue for each namespace, all in one cohort. The work has four sizes and three priorities."""
    quota = {"gpu": {"cpu": "64", GPU: "8"}}
    preemption = {"withinClusterQueue": "LowerPriority"}
    api.create_all(make.cluster_queue(name, quota, cohortName="teams", preemption=preemption) for name in namespaces)
    api.create_all(make.local_queue(name, "team", name) for name in namespaces)
    api.create_all(nth_workload(namespaces, n) for n in range(2 * len(namespaces) + count))


def nth_workload(namespaces: list[str], n: int) -> Json:
    """The first two of each namespace fill its queue, and the others wait."""
    namespace, turn = namespaces[n % len(namespaces)], n // len(namespaces)
    return (
        _running(namespace, f"running-{n}")
        if turn < 2
        else _workload(namespace, f"waiting-{n}", 2 ** (turn % 4), turn % 3)
    )


def _workload(namespace: str, name: str, gpus: int, priority: int) -> Json:
    pod_set = {"name": "main", "count": 1, "template": {"spec": make.pod_spec({"cpu": "4", GPU: str(gpus)})}}
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name, "controller": True}
    spec = {"queueName": "team", "priority": priority, "podSets": [pod_set]}
    return {"kind": "Workload", "metadata": make.metadata(namespace, name, ownerReferences=[owner]), "spec": spec}


def _running(namespace: str, name: str) -> Json:
    usage = {"cpu": "4", GPU: "4"}
    assignment = {"name": "main", "count": 1, "flavors": dict.fromkeys(usage, "gpu"), "resourceUsage": usage}
    status = {
        "admission": {"clusterQueue": namespace, "podSetAssignments": [assignment]},
        "conditions": [{"type": each, **_HELD} for each in ("QuotaReserved", "Admitted", "PodsReady")],
    }
    return _workload(namespace, name, 4, 9) | {"status": status}


def list_workloads(kubeconfig: Path) -> None:
    """In pages of 500, as kubectl does."""
    config = json.loads(kubeconfig.read_bytes())
    cluster = config["clusters"][0]["cluster"]
    api = Api(cluster["server"], Path(cluster["certificate-authority"]), config["users"][0]["user"]["token"])
    token = ""
    while token := api.request("GET", f"{api.path('Workload')}?limit=500&continue={token}")["metadata"].get("continue"):
        pass


if __name__ == "__main__":
    list_workloads(Path(sys.argv[1]))
