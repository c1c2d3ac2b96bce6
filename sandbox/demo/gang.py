"""Gang scheduling: plan, make the groups and budgets, and run again."""

from __future__ import annotations

from .. import objects as make
from ..api import Api
from ..cluster import Cluster
from .stage import confirm_no_writes, play

SYNC = ("playbooks/gang.yml", "-e", "@examples/gang/vars.yml")


def show(cluster: Cluster) -> None:
    _seed(cluster.api)
    play("Plan the PodGroups and disruption budgets", cluster.kubeconfig, *SYNC, "--check")
    play("Make them", cluster.kubeconfig, *SYNC)
    mark = cluster.audit_mark()
    play("Run it again", cluster.kubeconfig, *SYNC)
    confirm_no_writes(cluster, mark)


def _seed(api: Api) -> None:
    """Volcano's default queue, and a model server whose two shards must start together."""
    api.apply({"kind": "Queue", "metadata": {"name": "default"}, "spec": {"weight": 1}}, "sandbox")
    labels, size = {"app": "translate"}, {"cpu": "4", "nvidia.com/gpu": "1"}
    template = {"metadata": {"labels": labels}, "spec": make.pod_spec(size, schedulerName="volcano")}
    gang_of_two = {"scheduling.volcano.sh/group-min-member": "2"}
    server = api.create(
        {
            "kind": "StatefulSet",
            "metadata": make.metadata("speech", "translate", annotations=gang_of_two),
            "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template},
        }
    )
    for name in ("translate-0", "translate-1"):
        pod = make.pod("speech", name, labels, owner=server, status=None)
        api.create(pod | {"spec": template["spec"]})
