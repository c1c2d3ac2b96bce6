"""A real Kueue manager and its webhooks, beside a sandbox with Kubernetes' own controllers and a pretend kubelet."""

import json
import os
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import urllib3

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.cluster import CONTROLLERS, Cluster
from sandbox.processes import Server, free_port, wait_for
from tests.support.kueue_stand_in import hook

ALL_KINDS = ["batch/job", "pod", "kubeflow.org/pytorchjob", "kubeflow.org/tfjob"]
_METRICS_CERTIFICATE = Path("/etc/kueue/metrics/certs/tls.crt")
_HOOKED = [
    ("", "v1", "pod"),
    ("batch", "v1", "job"),
    ("kubeflow.org", "v1", "pytorchjob"),
    ("kubeflow.org", "v1", "tfjob"),
    ("kueue.x-k8s.io", "v1beta2", "workload"),
    ("kueue.x-k8s.io", "v1beta2", "clusterqueue"),
]


@contextmanager
def real_kueue(folder):
    if not (os.environ.get("KUEUE_BIN") and os.environ.get("BATCHOPS_CRDS")):
        pytest.skip("KUEUE_BIN and BATCHOPS_CRDS are not both set")
    assert _METRICS_CERTIFICATE.exists(), f"Kueue will not start without {_METRICS_CERTIFICATE} and its tls.key"
    with Cluster(folder) as cluster, Kubelet(cluster.api) as kubelet:
        cluster.start_controller_manager("job", "garbagecollector")
        manager = Manager(cluster, kubelet)
        try:
            yield manager
        finally:
            manager.stop()


class Manager:
    def __init__(self, cluster, kubelet):
        self.cluster, self.kubelet, self._api = cluster, kubelet, cluster.api
        self._server = self._settings = None
        self._port, self._health_port = free_port(), free_port()
        self._api.create(make.namespace("kueue-system"))
        for action, kind in (("mutate", "Mutating"), ("validate", "Validating")):
            hooks = [self._hook(action, *hooked) for hooked in _HOOKED]
            metadata = {"name": f"kueue-{kind.lower()}-webhook-configuration"}
            self._api.create({"kind": f"{kind}WebhookConfiguration", "metadata": metadata, "webhooks": hooks})

    def _hook(self, action, group, version, kind):
        url = f"https://127.0.0.1:{self._port}/{action}-{group.replace('.', '-')}-{version}-{kind}"
        operations = ["CREATE"] if action == "mutate" else ["CREATE", "UPDATE"]
        plural = "workloads workloads/status" if (action, kind) == ("validate", "workload") else f"{kind}s"
        return hook(f"{action[0]}{kind}.kb.io", url, self.cluster.ca_file, group, plural, operations)

    def run(self, frameworks=ALL_KINDS, **settings):
        """Have it running with these settings, restarting it if need be."""
        settings = {"integrations": {"frameworks": frameworks}, **settings}
        if settings == self._settings:
            return
        self.stop()
        folder, self._settings = self.cluster.folder, settings
        text = json.dumps(
            {
                "apiVersion": "config.kueue.x-k8s.io/v1beta2",
                "kind": "Configuration",
                "health": {"healthProbeBindAddress": f"127.0.0.1:{self._health_port}"},
                "metrics": {"bindAddress": "0"},
                "webhook": {"host": "127.0.0.1", "port": self._port, "certDir": str(folder)},
                "leaderElection": {"leaderElect": False},
                "internalCertManagement": {"enable": False},
                "featureGates": {"VisibilityOnDemand": False},
                "clientConnection": {"qps": 300, "burst": 500},
                "controller": {"groupKindConcurrency": {"Job.batch": 5, "Pod": 5, "Workload.kueue.x-k8s.io": 10}},
                **settings,
            }
        )
        (folder / "kueue.json").write_text(text)
        metadata = make.metadata("kueue-system", "kueue-manager-config")
        self._api.apply(
            {"kind": "ConfigMap", "metadata": metadata, "data": {"controller_manager_config.yaml": text}}, "test"
        )
        kubeconfig = self.cluster.write_kubeconfig("kueue.kubeconfig", self.cluster.tokens[CONTROLLERS])
        command = [os.environ["KUEUE_BIN"], f"--config={folder / 'kueue.json'}"]
        self._server = Server(command, folder / "kueue.log", {"KUBECONFIG": str(kubeconfig)})
        wait_for(self._is_ready, "Kueue", 120)
        self.catch_up()

    def catch_up(self):
        """Until its controllers have answered a new object."""
        queue = self._api.create(make.local_queue("kueue-system", f"ping-{free_port()}", "none"))
        wait_for(lambda: self._api.fresh(queue).get("status", {}).get("conditions"), "Kueue's controllers")
        self._api.delete(queue)

    def stop(self):
        if self._server:
            self._server.stop()

    def _is_ready(self):
        self._server.require_alive()
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"http://127.0.0.1:{self._health_port}/readyz", retries=False).status == 200


class Kubelet(threading.Thread):
    """Binds the pods of Jobs to `node`, runs them, and lets terminating pods go. It notes every pod that is deleted."""

    def __init__(self, api):
        super().__init__(daemon=True)
        self.node = "node"
        self.deleted = set()
        self._api = api

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        """The watch ends with the API server."""

    def run(self):
        with suppress(urllib3.exceptions.HTTPError):
            for event in self._api.watch("Pod", None, seconds=7200):
                with suppress(RefusedError):
                    self._tend(event["type"], event["object"])

    def _tend(self, event, pod):
        metadata, spec = pod["metadata"], pod["spec"]
        if event == "DELETED" or metadata.get("deletionTimestamp"):
            self.deleted.add((metadata["namespace"], metadata["name"]))
            if event != "DELETED" and metadata.get("deletionGracePeriodSeconds"):
                self._api.patch(pod, {"status": {"phase": "Failed"}}, "status")
                self._api.delete(pod)
        elif metadata.get("generateName") and pod["status"]["phase"] == "Pending" and not spec.get("schedulingGates"):
            if not spec.get("nodeName"):
                path = self._api.path("Pod", metadata["namespace"], metadata["name"]) + "/binding"
                self._api.request("POST", path, {"metadata": {"name": metadata["name"]}, "target": {"name": self.node}})
            self._api.patch(pod, {"status": make.RUNNING}, "status")
