"""The main job: plan, import, and run again."""

from __future__ import annotations

from ..cluster import Cluster
from .stage import confirm_no_writes, play

PLAN = ("import.yml", "-e", "@examples/import/vars.yml")
IMPORT = (*PLAN, "-e", "kueue_import_dry_run=false")


def show(cluster: Cluster) -> None:
    play("Plan the import", cluster.kubeconfig, *PLAN)
    play("Import", cluster.kubeconfig, *IMPORT)
    mark = cluster.audit_mark()
    play("Run it again", cluster.kubeconfig, *IMPORT)
    confirm_no_writes(cluster, mark)
