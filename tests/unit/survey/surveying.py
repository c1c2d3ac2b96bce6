"""Surveys of a cluster on paper."""

from ansible_collections.batchops.scheduling.plugins.module_utils.kube.nodes import read_node
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.snapshot import read_work
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.input.options import reading_options
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.cluster import Cluster
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.devices import Claims
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.running import running_pods
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.shapes import shapes_of
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.teams import stated_shares
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.declaration import manifests_of
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.mapping import import_params
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.proposal import propose

from sandbox import objects as make
from tests.support.paper import Paper
from tests.support.scene import GPU
from tests.unit.queues.paper import planned, refusals

GKE, PRODUCT = "cloud.google.com/gke-accelerator", "nvidia.com/gpu.product"
L4, A100, H100 = ({GKE: name} for name in ("l4", "a100", "h100"))
GPU_TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}
_QUEUE_KINDS = ("ResourceFlavor", "ClusterQueue", "LocalQueue")


def blank_paper(*namespaces):
    """With no flavor and no queue."""
    paper = Paper()
    paper.objects.clear()
    paper.namespaces |= {name: {"kubernetes.io/metadata.name": name} for name in namespaces}
    return paper


def node(paper, name, labels=None, gpus=0, taints=(), room=None):
    room = {"cpu": "10", "memory": "10Gi", GPU: str(gpus)} | (room or {})
    return paper.add(make.node(name, labels) | {"spec": {"taints": list(taints)}, "status": {"allocatable": room}})


def run(paper, manifest, nodes):
    """Add a Job or a Deployment with a pod on each of these nodes."""
    owner = paper.add(manifest)
    namespace, name, template = owner["metadata"]["namespace"], owner["metadata"]["name"], owner["spec"]["template"]
    if owner["kind"] == "Deployment":
        owner = paper.owned({"kind": "ReplicaSet", "metadata": make.metadata(namespace, name)}, owner)
    else:
        owner["status"] = {"active": len(nodes), "ready": len(nodes)}
    for index, where in enumerate(nodes):
        labels = template.get("metadata", {}).get("labels")
        paper.add(make.pod(namespace, f"{name}-{index}", labels, node=where, owner=owner, **template["spec"]))


def job(paper, namespace, name, requests, nodes, **spec):
    template = {"spec": make.pod_spec(requests, restartPolicy="Never", **spec)}
    run(paper, make.job(namespace, name, pods=len(nodes), template=template), nodes)


def service(paper, namespace, name, requests, nodes, labels=None, **spec):
    template = {"metadata": {"labels": labels or {}}, "spec": make.pod_spec(requests)}
    run(paper, make.controller("Deployment", namespace, name, replicas=len(nodes), template=template, **spec), nodes)


def surveyed(paper, team_label="", kueue_version="v0.19.2", claims=None):
    options, claims = reading_options({"kueue_version": kueue_version}, team_label), claims or Claims()
    snapshot = paper.snapshot(options)
    nodes = sorted(map(read_node, paper.all("Node")), key=lambda each: each.name)
    pods = running_pods(snapshot, options, claims)
    shapes = shapes_of(snapshot, pods, claims, team_label)
    shares = stated_shares((shape.place for shape in shapes), paper.all("ResourceQuota"), paper.all("Queue"), {})
    return Cluster(snapshot, nodes, pods, shapes, claims, shares=shares)


class Survey:
    def __init__(self, paper, team_label="", **options):
        self.paper, self.cluster = paper, surveyed(paper, team_label, **options)
        self.proposal = propose(self.cluster)
        self.manifests = manifests_of(self.proposal, self.cluster)
        self.params = {"rules": []} | import_params(self.proposal, self.cluster, team_label)

    def specs(self, kind):
        return {obj["metadata"]["name"]: obj.get("spec", {}) for _, obj in self.manifests if obj["kind"] == kind}

    def labels(self):
        return {name: spec.get("nodeLabels", {}) for name, spec in self.specs("ResourceFlavor").items()}

    def comment(self, name):
        return next(
            text for text, obj in self.manifests if (obj["kind"], obj["metadata"]["name"]) == ("ClusterQueue", name)
        )

    def quota(self, resource, field="nominalQuota"):
        """By ClusterQueue and flavor."""
        found = {}
        for name, spec in self.specs("ClusterQueue").items():
            flavors = [flavor for group in spec["resourceGroups"] for flavor in group["flavors"]]
            entries = ((f["name"], r) for f in flavors for r in f["resources"] if r["name"] == resource)
            found[name] = {flavor: entry[field] for flavor, entry in entries if field in entry}
        return found

    def refused(self):
        """What the gate of kueue_queues would refuse of the proposal."""
        live = [obj for obj in self.paper.objects if obj["kind"] in _QUEUE_KINDS]
        work = tuple(filter(None, map(read_work, self.paper.all("Workload"))))
        known = {"namespaces": self.paper.namespaces}
        return refusals(planned(live, [obj for _, obj in self.manifests], work, known=known))

    def apply(self):
        def key(obj):
            return obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]

        declared = {key(obj) for _, obj in self.manifests}
        self.paper.objects[:] = [obj for obj in self.paper.objects if key(obj) not in declared]
        for _, manifest in self.manifests:
            self.paper.add(manifest)
        return self

    def roll_out(self):
        self.apply().paper.import_all(**self.params)
