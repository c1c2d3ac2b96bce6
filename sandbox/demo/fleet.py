"""A small fleet, driven by the example GitOps repository: plan, roll out, and check for drift."""

from __future__ import annotations

import json
import os
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .. import objects as make
from ..cluster import Cluster
from ..commands import ROOT
from .seed import GPU
from .stage import STATE, confirm_no_writes, play, seeded_cluster

# Each cluster's Kueue API version, and how many pods it has beyond the seed's.
FLEET = {"staging": ("v1beta2", 0), "prod-eu": ("v1beta2", 2), "prod-us": ("v1beta1", 5)}
REPORTS = STATE / "reports"


def show() -> None:
    with ExitStack() as stack:
        clusters = [stack.enter_context(seeded_cluster(name, kueue)) for name, (kueue, _) in FLEET.items()]
        for cluster in clusters:
            _vary(cluster)
        kubeconfig = Path(os.pathsep.join(str(cluster.kubeconfig) for cluster in clusters))

        play("Plan on a fleet of three, as for a pull request", kubeconfig, *_rollout("plan"), "--check")
        play("Roll it out in waves, as after the merge", kubeconfig, *_rollout("rollout"))
        marks = [cluster.audit_mark() for cluster in clusters]
        play("Check for drift", kubeconfig, *_rollout("drift"), "--check", "-e", "batchops_fail_on_drift=true")
        for cluster, mark in zip(clusters, marks, strict=True):
            confirm_no_writes(cluster, mark)
    print(f"\nOpen the rollout's report: {(REPORTS / 'rollout' / 'index.html').as_uri()}", flush=True)


def _vary(cluster: Cluster) -> None:
    cluster.api.create(
        {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "default"}}
    )
    size = {"cpu": "4", "memory": "16Gi", GPU: "1"}
    cluster.api.create_all(
        make.pod("vision", f"distil-{n}", {"workload": "training"}, requests=size, node="a100-1")
        for n in range(FLEET[cluster.name][1])
    )


def _rollout(reports: str) -> list[str]:
    variables = {
        # The example's cut-over time is older than these clusters.
        "kueue_import_created_before": f"{datetime.now(UTC) + timedelta(minutes=1):%Y-%m-%dT%H:%M:%SZ}",
        "batchops_report_dir": str((REPORTS / reports).relative_to(ROOT)),
    }
    return ["playbooks/rollout.yml", "-i", "examples/gitops/inventory", "-e", json.dumps(variables)]
