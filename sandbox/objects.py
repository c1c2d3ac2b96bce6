"""Builders for the objects that the demo, the tests and the benchmark put on a cluster."""

from __future__ import annotations

from .api import Json

RUNNING: Json = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def metadata(namespace: str | None, name: str, labels: Json | None = None, **more: object) -> Json:
    return {"name": name, "labels": labels or {}, **({"namespace": namespace} if namespace else {}), **more}


def namespace(name: str, labels: Json | None = None) -> Json:
    return {"kind": "Namespace", "metadata": metadata(None, name, labels)}


def node(name: str, labels: Json | None = None) -> Json:
    return {"kind": "Node", "metadata": metadata(None, name, labels)}


def owned_by(owner: Json) -> list[Json]:
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "controller": True}]


def pod_spec(requests: Json | None = None, container: str = "main", **more: object) -> Json:
    requests = {"cpu": "1"} if requests is None else requests
    # An extended resource needs a limit equal to its request.
    resources = {"requests": requests, "limits": {name: value for name, value in requests.items() if "/" in name}}
    return {"containers": [{"name": container, "image": "example.com/app:1", "resources": resources}], **more}


def pod(
    namespace: str,
    name: str,
    labels: Json | None = None,
    *,
    requests: Json | None = None,
    node: str | None = "node",
    owner: Json | None = None,
    annotations: Json | None = None,
    status: Json | None = RUNNING,
    **spec: object,
) -> Json:
    owners = owned_by(owner) if owner else []
    return {
        "kind": "Pod",
        "metadata": metadata(namespace, name, labels, annotations=annotations or {}, ownerReferences=owners),
        "spec": pod_spec(requests, nodeName=node) | spec,
        "status": status,
    }


def job(
    namespace: str,
    name: str,
    labels: Json | None = None,
    *,
    pods: int = 1,
    requests: Json | None = None,
    **spec: object,
) -> Json:
    template = {"spec": pod_spec(requests, restartPolicy="Never")}
    return {
        "kind": "Job",
        "metadata": metadata(namespace, name, labels),
        "spec": {"parallelism": pods, "completions": pods, "template": template, **spec},
        "status": {"active": pods, "ready": pods},
    }


def training_job(
    kind: str,
    namespace: str,
    name: str,
    replicas: dict[str, int],
    labels: Json | None = None,
    requests: Json | None = None,
) -> Json:
    """A running PyTorchJob or TFJob."""
    field, container = {"PyTorchJob": ("pytorchReplicaSpecs", "pytorch"), "TFJob": ("tfReplicaSpecs", "tensorflow")}[
        kind
    ]
    specs = {
        role: {"replicas": count, "template": {"spec": pod_spec(requests, container)}}
        for role, count in replicas.items()
    }
    return {
        "kind": kind,
        "metadata": metadata(namespace, name, labels),
        "spec": {field: specs},
        "status": {"conditions": [{"type": "Running", "status": "True"}]},
    }


def flavor(name: str, node_labels: Json | None = None, **spec: object) -> Json:
    selects = {"nodeLabels": node_labels} if node_labels else {}
    return {"kind": "ResourceFlavor", "metadata": metadata(None, name), "spec": {**selects, **spec}}


def resource_group(quotas: dict[str, dict[str, str]]) -> Json:
    """From the quota of each resource for each flavor."""
    flavors = [
        {"name": name, "resources": [{"name": resource, "nominalQuota": amount} for resource, amount in quota.items()]}
        for name, quota in quotas.items()
    ]
    return {"coveredResources": list(next(iter(quotas.values()))), "flavors": flavors}


def cluster_queue(name: str, *groups: dict[str, dict[str, str]], **spec: object) -> Json:
    spec = {"namespaceSelector": {}, "resourceGroups": [resource_group(group) for group in groups], **spec}
    return {"kind": "ClusterQueue", "metadata": metadata(None, name), "spec": spec}


def local_queue(namespace: str, name: str, cluster_queue: str, **spec: object) -> Json:
    return {
        "kind": "LocalQueue",
        "metadata": metadata(namespace, name),
        "spec": {"clusterQueue": cluster_queue, **spec},
    }


def controller(kind: str, namespace: str, name: str, labels: Json | None = None, **spec: object) -> Json:
    """A Deployment, StatefulSet, ReplicaSet or CronJob."""
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec()}
    of_pods = {"selector": {"matchLabels": {"app": name}}, "template": template}
    of_jobs = {"schedule": "0 0 * * *", "jobTemplate": {"spec": job("", "")["spec"]}}
    own = of_jobs if kind == "CronJob" else of_pods
    return {"kind": kind, "metadata": metadata(namespace, name, labels), "spec": {**own, **spec}}
