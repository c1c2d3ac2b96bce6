"""Clusters with no queues, as four kinds of provider label and taint them, with work that runs on them."""

import random
from collections import Counter
from dataclasses import dataclass

from sandbox import objects as make
from tests.support.scene import GPU

_GKE, _ZONE, _INSTANCE = "cloud.google.com/gke-", "topology.kubernetes.io/zone", "node.kubernetes.io/instance-type"
_AKS_SPOT = "kubernetes.azure.com/scalesetpriority"
# For each: the labels of a model and of a node pool, and those of on-demand and of spot nodes.
PROVIDERS = {
    "GKE": (
        f"{_GKE}accelerator",
        f"{_GKE}nodepool",
        {f"{_GKE}provisioning": "standard"},
        {f"{_GKE}provisioning": "spot", f"{_GKE}spot": "true"},
    ),
    "EKS": (
        "karpenter.k8s.aws/instance-gpu-name",
        "karpenter.sh/nodepool",
        {"karpenter.sh/capacity-type": "on-demand"},
        {"karpenter.sh/capacity-type": "spot"},
    ),
    "AKS": (_INSTANCE, "kubernetes.azure.com/agentpool", {}, {_AKS_SPOT: "spot"}),
    "bare metal": ("nvidia.com/gpu.product", "example.com/rack", {}, {}),
}
_UNITS = {"memory": "Gi"}


@dataclass
class Work:
    kind: str
    namespace: str
    name: str
    # In whole CPUs, GiB and GPUs.
    size: dict
    pod_spec: dict
    # The node of each pod. Those of a CronJob do not run now, but could run there.
    nodes: list

    def manifest(self):
        template = {"metadata": {"labels": {"app": self.name}}, "spec": self.pod_spec}
        if self.kind == "Deployment":
            return make.controller(self.kind, self.namespace, self.name, replicas=len(self.nodes), template=template)
        if self.kind == "Job":
            return self.as_job(self.name)
        job = {"spec": self.as_job(self.name)["spec"]}
        return make.controller(self.kind, self.namespace, self.name, jobTemplate=job, suspend=True)

    def as_job(self, name, labels=None):
        template = {"metadata": {"labels": {"app": name}}, "spec": self.pod_spec | {"restartPolicy": "Never"}}
        return make.job(self.namespace, name, labels, pods=len(self.nodes), template=template) | {"status": None}


class SeededCluster:
    def __init__(self, seed, most_nodes=200):
        self._random, self._prefix = random.Random(seed), f"s{seed}"
        self._model, self._pool, self._on_demand, self._spot = list(PROVIDERS.values())[seed % len(PROVIDERS)]
        self.nodes, self.sizes, self.work, self._used = [], {}, [], Counter()
        count = {0: 1, 1: most_nodes}.get(seed % 25) or round(most_nodes ** self._random.uniform(0.2, 0.9))
        self._taints_gpus = self._random.random() < 0.7
        pools = [self._new_pool(index) for index in range(self._random.randint(2, 5))]
        for index in range(count):
            self._add_node(index, *pools[index % len(pools)])
        self.namespaces = [f"{self._prefix}-{team}" for team in "abc"[: self._random.randint(1, 3)]]
        for index in range(self._random.randint(3, 8)):
            self._add_work(index)

    def _new_pool(self, index):
        pick = self._random
        is_spot = pick.random() < 0.3
        labels = {self._pool: f"pool-{index}"} | (self._spot if is_spot else self._on_demand)
        taints = [(_AKS_SPOT, "spot")] if _AKS_SPOT in labels else []
        size = {"cpu": pick.choice([4, 16, 64])}
        if index and pick.random() < 0.7:
            model, gpus = pick.choice([("t4", 1), ("l4", 2), ("l4", 4), ("a100", 8), ("h100", 8)])
            labels[self._model], size = model, {"cpu": 12 * gpus, GPU: gpus}
            taints += [(GPU, "present")] if self._taints_gpus else []
        if pick.random() < 0.15:
            taints.append(("dedicated", f"pool-{index}"))
        return labels, taints, size | {"memory": 4 * size["cpu"]}

    def _add_node(self, index, labels, taints, size):
        name = f"{self._prefix}-node-{index}"
        room = _quantities(size) | {"pods": "250"}
        labels = labels | {_ZONE: self._random.choice("xy"), "kubernetes.io/hostname": name}
        spec = {"taints": [{"key": key, "value": value, "effect": "NoSchedule"} for key, value in taints]}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        self.nodes.append(make.node(name, labels) | {"spec": spec, "status": status})
        self.sizes[name] = size

    def _add_work(self, index):
        """Work that suits some node, on whichever nodes have room for it."""
        pick = self._random
        node, kind = pick.choice(self.nodes), pick.choice(["Deployment", "Job", "Job", "CronJob"])
        room, labels = self.sizes[node["metadata"]["name"]], node["metadata"]["labels"]
        size = {"cpu": 1 if kind == "Deployment" else pick.choice([1, 2, room["cpu"] // 2])}
        if GPU in room:
            size[GPU] = 1 if kind == "Deployment" else pick.choice([1, room[GPU]])
        size["memory"] = 2 * size["cpu"]
        keys = [key for key in (self._model, self._pool, _ZONE, *self._spot) if key in labels and pick.random() < 0.25]
        spelt_out = [each["key"] for each in node["spec"]["taints"] if each["key"] != GPU or pick.random() < 0.5]
        spec = make.pod_spec(
            _quantities(size),
            nodeSelector={key: labels[key] for key in keys},
            tolerations=[{"key": key, "operator": "Exists"} for key in spelt_out],
        )
        work = Work(kind, pick.choice(self.namespaces), f"work-{index}", size, spec, [])
        used = self._used.copy()
        for _pod in range(pick.choice([1, 2, 4])):
            free = [n for n in self.nodes_for(work) if all(used[n, r] + size[r] <= self.sizes[n][r] for r in size)]
            if free:
                work.nodes.append(pick.choice(free))
                used.update({(work.nodes[-1], resource): amount for resource, amount in size.items()})
        if work.nodes:
            self.work.append(work)
            self._used = self._used if kind == "CronJob" else used

    def node_of_a_new_pool(self):
        labels = {self._pool: "pool-new", self._model: "b200"} | self._on_demand
        self._add_node("new", labels, [(GPU, "present")], {"cpu": 96, "memory": 384, GPU: 8})
        return self.nodes[-1]

    def nodes_for(self, work, *selectors):
        """The nodes that can run a pod of the work with these further node selectors. It shares no product code."""
        wanted = [each for selector in (work.pod_spec["nodeSelector"], *selectors) for each in selector.items()]
        tolerated = {each["key"] for each in work.pod_spec["tolerations"]} | work.size.keys()
        return [
            node["metadata"]["name"]
            for node in self.nodes
            if all(node["metadata"]["labels"].get(key) == value for key, value in wanted)
            if all(taint["key"] in tolerated for taint in node["spec"]["taints"])
            if all(self.sizes[node["metadata"]["name"]].get(name, 0) >= n for name, n in work.size.items())
        ]

    def room_for(self, work, *selectors):
        """How many pods of the work those nodes hold when they are empty."""
        nodes = self.nodes_for(work, *selectors)
        return sum(min(self.sizes[node][name] // n for name, n in work.size.items()) for node in nodes)


def _quantities(size):
    return {name: f"{amount}{_UNITS.get(name, '')}" for name, amount in size.items()}
