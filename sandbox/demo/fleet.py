"""A small fleet, driven by the example GitOps repository: a rollout, and a check for drift."""

from __future__ import annotations

import json
import os
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .. import objects as make
from ..api import Json
from ..cluster import Cluster
from ..commands import ROOT
from .seed import size
from .stage import STATE, confirm_no_writes, play, seeded_cluster

# Each cluster's Kueue API version, and how many pods it has beyond the seed's.
FLEET = {"staging": ("v1beta2", 0), "prod-eu": ("v1beta2", 2), "prod-us": ("v1beta1", 5)}
REPORTS = STATE / "reports"

_TIME = "%Y-%m-%dT%H:%M:%SZ"


def show() -> None:
    print(f"\n\nStarting a fleet: {', '.join(FLEET)}. Its inventory is examples/gitops.", flush=True)
    with ExitStack() as stack:
        clusters = [stack.enter_context(seeded_cluster(name, kueue)) for name, (kueue, _) in FLEET.items()]
        for cluster in clusters:
            _vary(cluster)
        kubeconfig = Path(os.pathsep.join(str(cluster.kubeconfig) for cluster in clusters))

        play("Plan on a fleet of three, and roll out in waves", kubeconfig, *_rollout("rollout"))
        marks = [cluster.audit_mark() for cluster in clusters]
        play("Check for drift", kubeconfig, *_rollout("drift"), "--check", "-e", "batchops_fail_on_drift=true")
        for cluster, mark in zip(clusters, marks, strict=True):
            confirm_no_writes(cluster, mark)
    print(f"\nOpen the rollout's report: {(REPORTS / 'rollout' / 'index.html').as_uri()}", flush=True)


def _vary(cluster: Cluster) -> None:
    """Only the last cluster ends up over its quota."""
    api = cluster.api
    api.apply({"kind": "Queue", "metadata": {"name": "default"}, "spec": {"weight": 1}}, "sandbox")
    quotas = make.resource_group({"a100": size(12), "t4": size(8)})
    api.patch(make.cluster_queue("research"), {"spec": {"resourceGroups": [quotas]}})
    api.create(_admitted_workload())
    api.create_all(
        make.pod("vision", f"distil-{n}", {"workload": "training"}, requests=size(1), node=f"a100-{n % 2 + 1}")
        for n in range(FLEET[cluster.name][1])
    )


def _admitted_workload() -> Json:
    """Work that came through its queue, so that some quota is in use before the import."""
    usage = size(2)
    assignment = {"name": "main", "count": 1, "flavors": dict.fromkeys(usage, "t4"), "resourceUsage": usage}
    since = {"status": "True", "message": "", "lastTransitionTime": f"{datetime.now(UTC):{_TIME}}"}
    return {
        "kind": "Workload",
        "metadata": make.metadata("speech", "align"),
        "spec": {
            "queueName": "training",
            "podSets": [{"name": "main", "count": 1, "template": {"spec": make.pod_spec(usage)}}],
        },
        "status": {
            "admission": {"clusterQueue": "research", "podSetAssignments": [assignment]},
            "conditions": [{"type": name, "reason": name, **since} for name in ("QuotaReserved", "Admitted")],
        },
    }


def _rollout(reports: str) -> list[str]:
    variables = {
        # The example's cut-over time is older than these clusters.
        "kueue_import_created_before": f"{datetime.now(UTC) + timedelta(minutes=1):{_TIME}}",
        "batchops_report_dir": str((REPORTS / reports).relative_to(ROOT)),
    }
    return ["playbooks/rollout.yml", "-i", "examples/gitops/inventory", "-e", json.dumps(variables)]
