"""The floor: three plain writes a pod from a thread pool, with no check and no wait. Never run it on a real cluster."""

from __future__ import annotations

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandbox.api import Api, Json

_KUEUE = "kueue.x-k8s.io/v1beta2"


def _admitted(pod: Json) -> Json:
    usage = pod["spec"]["containers"][0]["resources"]["requests"]
    assignment = {"name": "main", "count": 1, "flavors": dict.fromkeys(usage, "gpu"), "resourceUsage": usage}
    true = {"status": "True", "reason": "Imported", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    return {
        "admission": {"clusterQueue": "all", "podSetAssignments": [assignment]},
        "conditions": [{"type": kind, **true} for kind in ("QuotaReserved", "Admitted", "PodsReady")],
    }


def connect(kubeconfig: Path) -> Api:
    config = json.loads(kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    return Api(cluster["server"], Path(cluster["certificate-authority"]), config["users"][0]["user"]["token"])


def main(kubeconfig: Path, workers: int) -> None:
    api = connect(kubeconfig)

    def write(pod: Json) -> None:
        namespace, name, uid = (pod["metadata"][key] for key in ("namespace", "name", "uid"))
        queue, path = pod["metadata"]["labels"]["queue"], f"/apis/{_KUEUE}/namespaces/{namespace}/workloads"
        identity = {"apiVersion": _KUEUE, "kind": "Workload", "metadata": {"name": name}}
        owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid, "controller": True}
        metadata = {"name": name, "labels": {"kueue.x-k8s.io/job-uid": uid}, "ownerReferences": [owner]}
        pod_sets = [{"name": "main", "count": 1, "template": {"spec": pod["spec"]}}]
        api.request("POST", path, identity | {"metadata": metadata, "spec": {"queueName": queue, "podSets": pod_sets}})
        apply = f"{path}/{name}/status?force=true&fieldManager=kueue-admission"
        api.request("PATCH", apply, identity | {"status": _admitted(pod)}, "application/apply-patch+yaml")
        labels = {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": queue, "kueue.x-k8s.io/managed": "true"}}}
        api.request("PATCH", f"/api/v1/namespaces/{namespace}/pods/{name}", labels, "application/merge-patch+json")

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(write, api.request("GET", "/api/v1/pods")["items"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
