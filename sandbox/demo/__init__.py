"""`make demo` and `make sandbox`."""

from __future__ import annotations

import shlex
import signal
import time

from ..cluster import Cluster
from . import fleet, gang, migration, unqueued, waiting
from .seed import configure_kueue
from .stage import seeded_cluster


def show() -> None:
    print(
        "Starting a throwaway API server, with three teams' GPU work and no queues.\n"
        "It has no kubelet and no controller, and your own clusters are not touched.",
        flush=True,
    )
    migration.show()
    with seeded_cluster("demo") as cluster:
        gang.show(cluster)
    fleet.show()


def stay_up() -> None:
    """The tutorial's cluster. Once it has routes, a team submits a job that has to wait."""
    with seeded_cluster("sandbox", seed=unqueued.seed) as cluster:
        configure_kueue(cluster.api)
        _announce(cluster, "ansible-playbook playbooks/survey.yml -e kueue_survey_proposal_dir=proposal")
        while not (cluster.api.get("LocalQueue", "search", "main") and _has_routes(cluster)):
            time.sleep(1)
        waiting.submit(cluster.api)
        print("Team search has submitted the Job rerank.", flush=True)
        signal.pause()


def stay_up_with_queues() -> None:
    with seeded_cluster("sandbox") as cluster:
        _announce(cluster, "ansible-playbook import.yml -e @examples/import/vars.yml")
        signal.pause()


def _has_routes(cluster: Cluster) -> bool:
    return bool(cluster.api.items("MutatingAdmissionPolicyBinding"))


def _announce(cluster: Cluster, command: str) -> None:
    print(
        f"The sandbox is up at {cluster.server}. In another terminal:\n\n"
        f"  export KUBECONFIG={shlex.quote(str(cluster.kubeconfig))}\n"
        "  . .venv/bin/activate\n"
        f"  {command}\n\n"
        "Ctrl-C stops it.",
        flush=True,
    )
