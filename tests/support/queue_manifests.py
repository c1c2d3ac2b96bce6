"""Short ways to write Kueue's manifests. Quota is of CPUs, on the flavor `f` unless another is named."""

from sandbox import objects as make


def manifest(kind, name, spec=None, namespace=None, version="v1beta2", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    body = fields or {"spec": spec or {}}
    return {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": kind, "metadata": metadata, **body}


def groups(cpus, flavor="f", **limits):
    group = make.resource_group({flavor: {"cpu": str(cpus)}})
    group["flavors"][0]["resources"][0].update(limits)
    return [group]


def flavor(name="f", **spec):
    return manifest("ResourceFlavor", name, spec)


def cluster_queue(name, cpus=4, flavor="f", limits=None, version="v1beta2", **spec):
    spec = {"namespaceSelector": {}, "resourceGroups": groups(cpus, flavor, **(limits or {})), **spec}
    return manifest("ClusterQueue", name, spec, version=version)


def local_queue(name, cluster_queue=None, namespace="ns", **spec):
    return manifest("LocalQueue", name, {"clusterQueue": cluster_queue or name, **spec}, namespace)


def cohort(name, parent=None, cpus=None, flavor="f", **limits):
    quota = {"resourceGroups": groups(cpus, flavor, **limits)} if cpus is not None else {}
    return manifest("Cohort", name, quota | ({"parentName": parent} if parent else {}))


def priority_class(name, value):
    return manifest("WorkloadPriorityClass", name, value=value)


def admission_check(name, controller="example.com/check", config=None):
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": config}
    return manifest(
        "AdmissionCheck", name, {"controllerName": controller} | ({"parameters": parameters} if config else {})
    )


def topology(name, *levels):
    return manifest("Topology", name, {"levels": [{"nodeLabel": level} for level in levels]})


def delete_declared(api):
    """All that kueue_queues has made, which the next test would prune."""
    kinds = ("LocalQueue", "ClusterQueue", "Cohort", "AdmissionCheck", "ResourceFlavor", "Topology")
    for kind in (*kinds, "WorkloadPriorityClass"):
        for obj in api.items(kind, selector="scheduling.batchops.io/created-by=kueue_queues"):
            api.delete(obj)
