"""Volcano's real controller manager, for the tests that compare our predictions with it."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from sandbox.cluster import CONTROLLERS
from sandbox.processes import Server, wait_for

BINARY_VARIABLE = "VOLCANO_CONTROLLER_BIN"

# It logs this once the caches of its job controller are full.
_READY = "JobController is running"


def require_volcano_controller():
    """The binary's path. Call it before starting a cluster, so that a skipped test costs nothing."""
    if not (binary := os.environ.get(BINARY_VARIABLE)):
        pytest.skip(f"{BINARY_VARIABLE} does not name a Volcano controller manager")
    if not os.access(binary, os.X_OK):
        pytest.fail(f"{BINARY_VARIABLE} names {binary}, which is no program")
    return Path(binary)


@contextmanager
def volcano_controller(cluster):
    """Run it against a sandbox. It acts on every namespace, so give it a cluster that no other test shares."""
    binary = require_volcano_controller()
    cluster.api.apply({"kind": "Queue", "metadata": {"name": "default"}, "spec": {"weight": 1}}, "sandbox")
    kubeconfig = cluster.write_kubeconfig("volcano.kubeconfig", cluster.tokens[CONTROLLERS])
    log = cluster.folder / "vc-controller.log"
    log.unlink(missing_ok=True)
    options = [
        f"--kubeconfig={kubeconfig}",
        "--leader-elect=false",
        "--enable-healthz=false",
        "--healthz-address=127.0.0.1:0",
        "--kube-api-qps=200",
        "--kube-api-burst=400",
    ]
    server = Server([binary, *options], log, env={})

    def ready():
        server.require_alive()
        return _READY in log.read_text(errors="replace")

    try:
        wait_for(ready, "Volcano's controller manager")
        yield server
    finally:
        server.stop()
