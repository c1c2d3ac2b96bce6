"""Runs the real operators in the folder OPERATORS_DIR, with their webhooks.

The folder holds programs named `jobset`, `lws`, `trainer`, `training-operator`, `mpi-operator`, `kuberay` and
`appwrapper`. Each runs that project's controllers and webhooks on the cluster of KUBECONFIG. The projects' own builds
listen on every address, and lack these flags:

    --webhook-port    serve the webhooks there, on 127.0.0.1, and listen nowhere else
    --cert-dir        take tls.crt and tls.key from there
    --dashboard-port  send every request for a Ray cluster to that port of 127.0.0.1, where the test answers
"""

import os
from contextlib import suppress
from pathlib import Path

import pytest
import urllib3

from sandbox import objects as make
from sandbox.cluster import CONTROLLERS
from sandbox.processes import Server, free_port, wait_for
from tests.support.kueue_stand_in import hook
from tests.support.operators import JOB_SET, LWS
from tests.support.twins.ray_dashboard import ray_dashboard

_CREATE, _WRITE = ("CREATE",), ("CREATE", "UPDATE")
_TRAINER, _LWS, _WRAPPER = (
    "trainer.kubeflow.org/v1alpha1",
    "leaderworkerset.x-k8s.io/v1",
    "workload.codeflare.dev/v1beta2",
)
# Each program's webhooks: name, action, API version, kind and operations. Some have the same names as Kueue's.
_HOOKS = {
    "jobset": [
        ("mjobset.kb.io", "mutate", "jobset.x-k8s.io/v1alpha2", "jobset", _CREATE),
        ("vjobset.kb.io", "validate", "jobset.x-k8s.io/v1alpha2", "jobset", _WRITE),
        ("mpod.kb.io", "mutate", "/v1", "pod", _CREATE),
        ("vpod.kb.io", "validate", "/v1", "pod", _CREATE),
    ],
    "lws": [
        ("mleaderworkerset.kb.io", "mutate", _LWS, "leaderworkerset", _WRITE),
        ("vleaderworkerset.kb.io", "validate", _LWS, "leaderworkerset", _WRITE),
        ("mpod.kb.io", "mutate", "/v1", "pod", _CREATE),
        ("vpod.kb.io", "validate", "/v1", "pod", _WRITE),
    ],
    "trainer": [
        ("defaulter.trainjob.trainer.kubeflow.org", "mutate", _TRAINER, "trainjob", _WRITE),
        ("validator.trainjob.trainer.kubeflow.org", "validate", _TRAINER, "trainjob", _WRITE),
    ],
    "training-operator": [
        (f"validator.{kind}.training-operator.kubeflow.org", "validate", "kubeflow.org/v1", kind, _WRITE)
        for kind in ("pytorchjob", "tfjob", "xgboostjob", "paddlejob", "jaxjob")
    ],
    "mpi-operator": [],
    "kuberay": [],
    "appwrapper": [
        ("mappwrapper.kb.io", "mutate", _WRAPPER, "appwrapper", _CREATE),
        ("vappwrapper.kb.io", "validate", _WRAPPER, "appwrapper", _WRITE),
    ],
}
# The label of the pods that a program's webhooks see.
_POD_LABELS = {"jobset": f"{JOB_SET}jobset-name", "lws": f"{LWS}name"}


def operators_folder():
    if not os.environ.get("OPERATORS_DIR"):
        pytest.skip("OPERATORS_DIR is not set")
    return Path(os.environ["OPERATORS_DIR"])


class Operators:
    """Each program runs from when it is first required until `stack` closes."""

    def __init__(self, site, stack):
        self._cluster, self._stack, self._started = site.cluster, stack, set()
        self._kubeconfig = site.cluster.write_kubeconfig("operators.kubeconfig", site.cluster.tokens[CONTROLLERS])
        self._dashboard_port = stack.enter_context(ray_dashboard())
        # A RayService is ready only while its Service has endpoints. The address is one that is kept for examples.
        site.kueue.kubelet.running = make.RUNNING | {"podIP": "192.0.2.1", "podIPs": [{"ip": "192.0.2.1"}]}
        site.cluster.start_controller_manager("endpointslice")

    def require(self, *programs):
        """Starts those that do not run yet. The test skips if one is not in the folder."""
        for program in programs:
            if not (operators_folder() / program).exists():
                pytest.skip(f"OPERATORS_DIR has no {program}")
            if program not in self._started:
                self._start(program)
                self._started.add(program)

    def _start(self, program):
        cluster, port = self._cluster, free_port()
        flags = [f"--webhook-port={port}", f"--cert-dir={cluster.folder}", f"--dashboard-port={self._dashboard_port}"]
        environment = {"KUBECONFIG": str(self._kubeconfig)}
        server = Server([operators_folder() / program, *flags], cluster.folder / f"{program}.log", environment)
        self._stack.callback(server.stop)
        for action, kind in (("mutate", "Mutating"), ("validate", "Validating")):
            if hooks := [self._hook(program, port, *each) for each in _HOOKS[program] if each[1] == action]:
                wait_for(lambda hooks=hooks: self._answers(server, hooks[-1]["clientConfig"]["url"]), program)
                metadata = {"name": f"{program}-{kind.lower()}-webhook-configuration"}
                cluster.api.create({"kind": f"{kind}WebhookConfiguration", "metadata": metadata, "webhooks": hooks})

    def _hook(self, program, port, name, action, api_version, kind, operations):
        group, version = api_version.split("/")
        url = f"https://127.0.0.1:{port}/{action}-{group.replace('.', '-')}-{version}-{kind}"
        terms = [{"key": _POD_LABELS[program], "operator": "Exists"}] if kind == "pod" else []
        return hook(
            name, url, self._cluster.ca_file, group, f"{kind}s", operations, objectSelector={"matchExpressions": terms}
        )

    def _answers(self, server, url):
        server.require_alive()
        with (
            suppress(urllib3.exceptions.HTTPError),
            urllib3.PoolManager(ca_certs=str(self._cluster.ca_file), retries=False) as pool,
        ):
            return pool.request("GET", url).status != 404
