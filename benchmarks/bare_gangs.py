"""The floor for gang.yml: a PodGroup and a budget for each job, with no check. Never run it on a real cluster."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandbox.api import Json

from .bare_loop import connect


def main(kubeconfig: Path, workers: int) -> None:
    api = connect(kubeconfig)

    def write(job: Json) -> None:
        namespace, name, uid = (job["metadata"][key] for key in ("namespace", "name", "uid"))
        owner = {"apiVersion": job["apiVersion"], "kind": job["kind"], "name": name, "uid": uid, "controller": True}
        group = {"minMember": 4, "minResources": {"cpu": "4"}, "queue": "default"}
        budget = {"minAvailable": 4, "selector": {"matchLabels": {"training.kubeflow.org/job-name": name}}}
        for api_version, kind, spec in (
            ("scheduling.volcano.sh/v1beta1", "PodGroup", group),
            ("policy/v1", "PodDisruptionBudget", budget),
        ):
            obj = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "ownerReferences": [owner]}}
            api.request("POST", f"/apis/{api_version}/namespaces/{namespace}/{kind.lower()}s", obj | {"spec": spec})

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(write, api.request("GET", "/apis/kubeflow.org/v1/pytorchjobs")["items"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
