"""`make demo` and `make sandbox`."""

from __future__ import annotations

import shlex
import signal

from . import fleet, gang, migration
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
    with seeded_cluster("sandbox") as cluster:
        print(
            f"The sandbox is up at {cluster.server}. In another terminal:\n\n"
            f"  export KUBECONFIG={shlex.quote(str(cluster.kubeconfig))}\n"
            "  . .venv/bin/activate\n"
            "  ansible-playbook import.yml -e @examples/import/vars.yml\n\n"
            "Ctrl-C stops it.",
            flush=True,
        )
        signal.pause()
