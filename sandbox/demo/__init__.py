"""`make demo` and `make sandbox`."""

from __future__ import annotations

import shlex
import signal

from . import fleet, gang, kueue_import
from .stage import seeded_cluster


def show() -> None:
    print(
        "Starting a throwaway API server, with two teams' GPU work running outside Kueue's queues.\n"
        "It has no kubelet and no controller, and your own clusters are not touched.",
        flush=True,
    )
    with seeded_cluster("demo") as cluster:
        kueue_import.show(cluster)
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
