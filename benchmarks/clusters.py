"""Seeded clusters, each started afresh from a copy of the same data for every run."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sandbox import objects as make
from sandbox.api import Api, Json
from sandbox.cluster import Cluster

from .waiting import seed_waiting

_CUSTOM_KINDS = (
    *("Workload", "LocalQueue", "ClusterQueue", "ResourceFlavor"),
    *("PyTorchJob", "TFJob", "Queue", "PodGroup.scheduling.volcano.sh"),
)


@dataclass(frozen=True)
class Layout:
    pods: int
    namespaces: int
    nodes: int = 10
    # Pods of about 8 KB, and not the smallest possible.
    realistic: bool = False
    with_owners: bool = False
    training_jobs: int = 0
    waiting: int = 0
    # Waiting Workloads in namespaces that are not selected.
    others: int = 0

    @property
    def names(self) -> list[str]:
        return [f"team-{n}" for n in range(self.namespaces)]


class Clusters:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved: dict[Layout, Path] = {}

    @contextmanager
    def fresh(self, layout: Layout) -> Iterator[Cluster]:
        if layout not in self._saved:
            with Cluster(Path(tempfile.mkdtemp(dir=self._folder))) as cluster:
                _seed(cluster.api, layout)
                time.sleep(6)  # a queue that is newer is given time to meet a Kueue manager
                self._saved[layout] = cluster.stop_and_keep_data()
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            shutil.copytree(self._saved[layout], Path(folder, "etcd"))
            with Cluster(Path(folder), kueue=None, other_crds=False) as cluster:
                # The server fills its caches on first use, which should not be charged to whoever runs first.
                for kind in _CUSTOM_KINDS:
                    cluster.api.items(kind)
                time.sleep(2)
                yield cluster


def _seed(api: Api, layout: Layout) -> None:
    api.create_all(make.node(f"node-{n}", {"pool": "gpu"}) for n in range(layout.nodes))
    api.create(make.flavor("gpu", {"pool": "gpu"}))
    api.create(make.cluster_queue("all", {"gpu": {"cpu": "1M", "memory": "1Pi"}}))
    api.create_all(make.namespace(name, {"batch": "true"}) for name in layout.names)
    api.create_all(make.local_queue(name, "main", "all") for name in layout.names)
    if layout.waiting:
        seed_waiting(api, layout.names, layout.waiting)
    if layout.others:
        elsewhere = [f"other-{n}" for n in range(20)]
        api.create_all(map(make.namespace, elsewhere))
        seed_waiting(api, elsewhere, layout.others)
    homes = [layout.names[n * layout.namespaces // layout.pods] for n in range(layout.pods)]
    owners = api.create_all(_replica_set(home, f"rs-{n}") for n, home in enumerate(homes)) if layout.with_owners else []
    api.create_all(
        make.pod(
            home,
            f"pod-{n}",
            {"queue": "main"},
            node=f"node-{n % layout.nodes}",
            owner=owners[n] if owners else None,
            containers=[_container(n, realistic=layout.realistic)],
        )
        for n, home in enumerate(homes)
    )
    api.create({"kind": "Queue", "metadata": {"name": "default"}, "spec": {"weight": 1}})
    api.create_all(
        make.training_job("PyTorchJob", layout.names[n % layout.namespaces], f"job-{n}", {"Master": 1, "Worker": 3})
        for n in range(layout.training_jobs)
    )


def _container(n: int, *, realistic: bool) -> Json:
    container: Json = make.pod_spec({"cpu": "1", "memory": "1Gi"})["containers"][0]
    env = [
        {"name": f"TRAINING_OPTION_{i}", "value": f"s3://runs/{n}/{i}/{hash((n, i)):x}/checkpoint"} for i in range(42)
    ]
    return container | ({"env": env, "args": [f"--flag-{i}={n}" for i in range(20)]} if realistic else {})


def _replica_set(namespace: str, name: str) -> Json:
    template = {"metadata": {"labels": {"app": name}}, "spec": make.pod_spec()}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"kind": "ReplicaSet", "metadata": make.metadata(namespace, name), "spec": spec}
