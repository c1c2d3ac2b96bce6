"""The Kueue manager that KUEUE_BIN names."""

import os
from pathlib import Path

import pytest

from sandbox.crds import compact_crd, large_definitions
from tests.support.kueue_manager import Manager

_METRICS_CERTIFICATE = Path("/etc/kueue/metrics/certs/tls.crt")
_V1BETA2_PACKAGE = b"sigs.k8s.io/kueue/apis/config/v1beta2"
# The releases whose CRDs BATCHOPS_CRDS holds.
_RELEASES = {"v1beta2": "v0.19.2", "v1beta1": "v0.14.8"}
# Kueue v0.14 does not manage these, or not with the CRDs of today.
_SINCE_V1BETA2 = ("RayService", "SparkApplication", "TrainJob")
# The manager does not start without these, though no test needs their schemas.
_ALSO_WATCHED = {"MultiKueueCluster", "MultiKueueConfig", "ProvisioningRequestConfig"}


def real_kueue(folder, **cluster_options):
    if not (os.environ.get("KUEUE_BIN") and os.environ.get("BATCHOPS_CRDS")):
        pytest.skip("KUEUE_BIN and BATCHOPS_CRDS are not both set")
    assert _METRICS_CERTIFICATE.exists(), f"Kueue will not start without {_METRICS_CERTIFICATE} and its tls.key"
    # A manager has no flag that prints its version, but a Go program names the packages that it was built from.
    api_version = "v1beta2" if _V1BETA2_PACKAGE in Path(os.environ["KUEUE_BIN"]).read_bytes() else "v1beta1"
    version = os.environ.get("KUEUE_VERSION") or _RELEASES[api_version]
    return RealManager.on_new_cluster(folder, api_version, version, **cluster_options)


class RealManager(Manager):
    _has_large_crds = False

    def __init__(self, cluster, *others):
        if cluster.kueue == "v1beta1":
            self.operated = [kind for kind in self.operated if kind not in _SINCE_V1BETA2]
        installed = {crd["spec"]["names"]["kind"] for crd in cluster.api.items("CustomResourceDefinition")}
        api_version = f"kueue.x-k8s.io/{cluster.kueue}"
        cluster.install_crds(compact_crd(api_version, kind, namespaced=False) for kind in _ALSO_WATCHED - installed)
        # With this, the manager runs its provisioning checks.
        cluster.install_crds([compact_crd("autoscaling.x-k8s.io/v1", "ProvisioningRequest")])
        super().__init__(cluster, *others)

    def run_with_all_kinds(self, *others):
        if not self._has_large_crds:
            api, self._has_large_crds = self.cluster.api, True
            for crd in large_definitions():
                crd["metadata"]["resourceVersion"] = api.fresh(crd)["metadata"]["resourceVersion"]
                api.request("PUT", api.path(crd["kind"], None, crd["metadata"]["name"]), crd)
        super().run_with_all_kinds(*others)

    def catch_up(self):
        """It gives waiting work another turn a second after a change, and that work may then preempt."""
        super().catch_up()
        self._ping_with_waiting_work()
        super().catch_up()

    def program(self):
        return [os.environ["KUEUE_BIN"]], {}
