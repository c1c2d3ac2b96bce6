"""A small GPU cluster with two teams, as it might look on the day that Kueue is installed."""

from __future__ import annotations

import json

from .. import objects as make
from ..api import Api, Json

GPU = "nvidia.com/gpu"


def size(gpus: int) -> Json:
    return {"cpu": str(4 * gpus), "memory": f"{16 * gpus}Gi", GPU: str(gpus)}


def seed(api: Api) -> None:
    api.create_all(
        [
            *(make.namespace(name, {"batch": "true"}) for name in ("vision", "speech")),
            *(_node(f"{gpu}-{n}", gpu) for gpu in ("a100", "t4") for n in (1, 2)),
            *(make.flavor(gpu, {"accelerator": gpu}) for gpu in ("a100", "t4")),
            make.cluster_queue("research", {"a100": size(12), "t4": size(4)}),
            make.cluster_queue("production", {"t4": size(4)}),
        ]
    )
    queues = [
        ("vision", "training", "research"),
        ("speech", "training", "research"),
        ("speech", "serving", "production"),
    ]
    api.create_all(make.local_queue(*queue) for queue in queues)
    configure_kueue(api)
    _seed_vision(api)
    _seed_speech(api)


def _node(name: str, accelerator: str) -> Json:
    room = size(8) | {"cpu": "48", "pods": "110"}
    return make.node(name, {"accelerator": accelerator}) | {"status": {"capacity": room, "allocatable": room}}


def configure_kueue(api: Api) -> None:
    configuration = {"integrations": {"frameworks": ["pod", "batch/job", "kubeflow.org/pytorchjob"]}}
    api.create(make.namespace("kueue-system"))
    api.create(
        {
            "kind": "ConfigMap",
            "metadata": make.metadata("kueue-system", "kueue-manager-config"),
            "data": {"controller_manager_config.yaml": json.dumps(configuration)},
        }
    )


def _seed_vision(api: Api) -> None:
    training = {"workload": "training"}
    resnet = api.create(
        make.training_job("PyTorchJob", "vision", "resnet", {"Master": 1, "Worker": 3}, training, size(2))
    )
    for n, (role, index) in enumerate([("master", 0), ("worker", 0), ("worker", 1), ("worker", 2)]):
        labels = {
            "training.kubeflow.org/job-name": "resnet",
            "training.kubeflow.org/operator-name": "pytorchjob-controller",
            "training.kubeflow.org/replica-type": role,
        }
        name = f"resnet-{role}-{index}"
        api.create(make.pod("vision", name, labels, requests=size(2), node=f"a100-{n % 2 + 1}", owner=resnet))
    api.create_all(
        [
            *(make.pod("vision", f"sweep-{n}", training, requests=size(1), node="t4-1") for n in range(3)),
            make.pod("vision", "sweep-done", training, requests=size(1), node="t4-1", status={"phase": "Succeeded"}),
            make.pod("vision", "sweep-waiting", training, requests=size(1), node=None, status=None),
            make.pod("vision", "notebook-0", {"workload": "notebook"}, node="t4-2"),
        ]
    )


def _seed_speech(api: Api) -> None:
    tune = api.create(make.job("speech", "fine-tune", {"workload": "training"}, pods=2, requests=size(1)))
    api.create_all(
        [
            *(make.pod("speech", f"fine-tune-{n}", requests=size(1), node="a100-2", owner=tune) for n in range(2)),
            make.pod("speech", "evaluate", {"workload": "training"}, requests=size(2), node="t4-2"),
            *(
                make.pod("speech", f"transcribe-{n}", {"workload": "inference"}, requests=size(1), node="t4-2")
                for n in range(2)
            ),
        ]
    )
