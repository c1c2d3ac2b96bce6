"""How the time to plan an import grows with the cluster. It needs no server: python -m benchmarks.placement"""

from __future__ import annotations

import gc
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from statistics import median

from plugins.module_utils.kinds.job import JOB
from plugins.module_utils.kinds.owners import Owner, Owners
from plugins.module_utils.kinds.pod import POD
from plugins.module_utils.kueue.api.local_queues import LocalQueue
from plugins.module_utils.kueue.api.topology import HOSTNAME
from plugins.module_utils.kueue.input.options import HANDOVER_ARGS, Options, import_options
from plugins.module_utils.kueue.model.members import read_member
from plugins.module_utils.kueue.model.snapshot import Catalog, Snapshot, snapshot_of
from plugins.module_utils.kueue.plan.importing import plan_import
from sandbox import objects as make
from sandbox.api import Json

_GPU = {"nvidia.com/gpu": "1", "cpu": "1"}
_POOLS = 10


def _stored(obj: Json, api_version: str = "v1") -> Json:
    stamps = {"uid": obj["metadata"]["name"], "resourceVersion": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
    return obj | {"apiVersion": api_version, "metadata": obj["metadata"] | stamps}


def _work(nodes: list[str]) -> Iterator[Json]:
    """On each node a plain pod, and one rank of a Job that spans the node's whole pool."""
    annotations = {"kueue.x-k8s.io/podset-preferred-topology": "rack"}
    for pool in range(_POOLS):
        job = _stored(make.job("ns", f"job{pool}", pods=len(nodes) // _POOLS, requests=_GPU), "batch/v1")
        job["spec"]["template"]["metadata"] = {"annotations": annotations}
        yield job
        for node in nodes[pool::_POOLS]:
            yield _stored(make.pod("ns", f"plain-{node}", node=node, requests=_GPU))
            yield _stored(make.pod("ns", f"rank-{node}", node=node, requests=_GPU, owner=job, annotations=annotations))


def _snapshot(size: int, options: Options) -> Snapshot:
    """Every node fits a catch-all flavor too, so that each pod set has a choice."""
    nodes = {f"n{n}": {"pool": f"p{n % _POOLS}", "rack": f"r{n // 200}", HOSTNAME: f"n{n}"} for n in range(size)}
    flavors = {"any": make.flavor("any")}
    flavors |= {f"p{n}": make.flavor(f"p{n}", {"pool": f"p{n}"}, topologyName="racks") for n in range(_POOLS)}
    quotas = {name: dict.fromkeys(_GPU, "0" if name == "any" else str(size)) for name in flavors}
    catalog = Catalog(
        cluster_queues={"gpus": make.cluster_queue("gpus", quotas, cohortName="all")},
        flavors=flavors,
        topologies={"racks": ("rack", HOSTNAME)},
        node_labels=nodes,
    )
    members = [read_member(POD if obj["kind"] == "Pod" else JOB, obj, options) for obj in _work(list(nodes))]
    queue = LocalQueue(make.local_queue("ns", "main", "gpus"))
    snapshot = snapshot_of(datetime.now(UTC), {"ns": {}}, members, [], [queue])
    owners = Owners({member.uid: Owner(member.controller, member.labels) for member in members})
    return replace(snapshot, catalog=catalog, owners=owners)


def main() -> None:
    gc.set_threshold(50_000)  # as a module does
    params = defaultdict(lambda: None, {name: spec.get("default") for name, spec in HANDOVER_ARGS.items()})
    options = import_options(params | {"rules": [{"toLocalQueue": "main"}], "accept_risks": ["topology"]})
    print("| Nodes | Pods assigned | Seconds of CPU: median (range) |\n|---|---|---|")
    for size in (500, 5_000, 20_000):
        snapshot, times = _snapshot(size, options), []
        for _ in range(3):
            started = time.process_time()
            plan = plan_import(snapshot, options)
            times.append(time.process_time() - started)
        assigned = sum(len(step.assigned_pods) for step in plan.steps)
        print(f"| {size:,} | {assigned:,} | {median(times):.2f} ({min(times):.2f} to {max(times):.2f}) |", flush=True)


if __name__ == "__main__":
    main()
