"""A busy GPU cluster with three teams and no queues."""

from __future__ import annotations

from .. import objects as make
from ..api import Api, Json
from .seed import GPU, size

TYPE = "cloud.google.com/gke-accelerator"
A100, L4 = "nvidia-tesla-a100", "nvidia-l4"
TEAMS = ("search", "speech", "vision")


def seed(api: Api) -> None:
    api.create_all(make.namespace(team) for team in TEAMS)
    nodes = [
        *(_node(f"a100-{n}", {TYPE: A100}, size(8) | {"cpu": "48"}) for n in (1, 2)),
        *(_node(f"l4-{n}", {TYPE: L4}, size(4) | {"cpu": "24"}) for n in (1, 2, 3)),
        _node("cpu-1", {}, {"cpu": "16", "memory": "64Gi"}),
    ]
    api.create_all(nodes)
    names = [node["metadata"]["name"] for node in nodes]
    api.create_all(make.pod("kube-system", f"logs-{name}", requests={"cpu": "500m"}, node=name) for name in names)

    resnet = api.create(make.training_job("PyTorchJob", "vision", "resnet", {"Master": 1, "Worker": 3}, None, size(2)))
    for n, role in enumerate(("master", "worker", "worker", "worker")):
        labels = {"training.kubeflow.org/replica-type": role}
        api.create(make.pod("vision", f"resnet-{n}", labels, requests=size(2), node=f"a100-{n % 2 + 1}", owner=resnet))
    api.create(make.pod("vision", "notebook", node="cpu-1"))
    api.create_all(make.pod("speech", f"fine-tune-{n}", requests=size(2), node=f"a100-{n}") for n in (1, 2))
    api.create(make.pod("speech", "evaluate", requests=size(1), node="l4-1"))
    ranker = api.create(make.controller("Deployment", "search", "ranker", replicas=3))
    replica_set = make.controller("ReplicaSet", "search", "ranker-1", replicas=3)
    replica_set["metadata"]["ownerReferences"] = make.owned_by(ranker)
    owner = api.create(replica_set)
    api.create_all(
        make.pod("search", f"ranker-1-{n}", requests=size(1), node=f"l4-{n}", owner=owner) for n in (1, 2, 3)
    )


def _node(name: str, labels: Json, room: Json) -> Json:
    room = room | {"pods": "110", "ephemeral-storage": "100Gi"}
    memory = {"memory": f"{32 * int(room[GPU])}Gi"} if GPU in room else {}
    return make.node(name, labels) | {"status": {"capacity": room | memory, "allocatable": room | memory}}
