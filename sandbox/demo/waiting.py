"""A job that waits, and its explanation."""

from __future__ import annotations

from .. import objects as make
from ..api import Api, Json
from ..cluster import Cluster
from .stage import play


def submit(api: Api) -> list[Json]:
    """Submit a job of 12 GPUs. No Kueue runs here, so its Workload is made by hand."""
    requests = {"cpu": "4", "nvidia.com/gpu": "4"}
    labels = {"kueue.x-k8s.io/queue-name": "main"}
    job = api.create(make.job("search", "rerank", labels, pods=3, requests=requests, suspend=True) | {"status": None})
    pod_set = {"name": "main", "count": 3, "template": job["spec"]["template"]}
    metadata = make.metadata("search", "job-rerank", ownerReferences=make.owned_by(job))
    workload = api.create(
        {"kind": "Workload", "metadata": metadata, "spec": {"queueName": "main", "podSets": [pod_set]}}
    )
    return [workload, job]


def show(cluster: Cluster) -> None:
    submitted = submit(cluster.api)
    play("Ask why a new job of 12 GPUs waits", cluster.kubeconfig, "playbooks/explain.yml")
    for obj in submitted:
        cluster.api.delete(obj)
