"""What the demo's scenes share: a seeded cluster, and a way to run a playbook for an audience."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..api import Api
from ..cluster import Cluster
from ..commands import ROOT, sealed_environment, tool
from .seed import seed as with_queues

STATE = ROOT / ".sandbox"


@contextmanager
def seeded_cluster(name: str, kueue: str = "v1beta2", seed: Callable[[Api], None] = with_queues) -> Iterator[Cluster]:
    STATE.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=STATE))
    try:
        with Cluster(folder, name, kueue=kueue) as cluster:
            seed(cluster.api)
            yield cluster
    finally:
        shutil.rmtree(folder)


def play(title: str, kubeconfig: Path | None, *arguments: str) -> None:
    print(f"\n\n### {title}\n$ ansible-playbook {shlex.join(arguments)}", flush=True)
    command = [tool("ansible-playbook"), *arguments]
    subprocess.run(command, cwd=ROOT, env=sealed_environment(kubeconfig), stdin=subprocess.DEVNULL, check=True)


def confirm_no_writes(cluster: Cluster, mark: int) -> None:
    if writes := cluster.writes_since(mark):
        raise SystemExit(f"The second run wrote to {cluster.name}: {writes}")
    print(f"The audit log of {cluster.name} shows no write.", flush=True)
