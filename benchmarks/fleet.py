"""Many clusters that are one API server, each behind a loopback port of its own."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sandbox.cluster import Cluster

from .delay import delayed

_ACCOUNT = {"kind": "ServiceAccount", "namespace": "default", "name": "fleet"}
# With the UID of kube-system, the playbooks would tell that they are all one cluster. So namespaces may only be listed.
_RULES = [
    {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]},
    {"apiGroups": [""], "resources": ["configmaps", "pods"], "verbs": ["*"]},
    {"apiGroups": ["kueue.x-k8s.io", "admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["*"]},
]


@contextmanager
def inventory_of(cluster: Cluster, hosts: int) -> Iterator[Path]:
    role = {"kind": "ClusterRole", "metadata": {"name": "fleet"}, "rules": _RULES}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "fleet"}
    binding = {"kind": "ClusterRoleBinding", "metadata": {"name": "fleet"}, "roleRef": reference}
    cluster.api.apply(role, "benchmark")
    cluster.api.apply(binding | {"subjects": [_ACCOUNT]}, "benchmark")
    token = cluster.service_account_token(_ACCOUNT["namespace"], _ACCOUNT["name"])
    with ExitStack() as stack:
        ports = [stack.enter_context(delayed(cluster.port, 0)) for _ in range(hosts)]
        members = {
            f"gpu-{n:03}": {"k8s_kubeconfig": cluster.write_kubeconfig(f"gpu-{n}", token, f"https://127.0.0.1:{port}")}
            for n, port in enumerate(ports)
        }
        # For the ping. The roles set these themselves.
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        path = cluster.folder / "fleet.yml"
        path.write_text(json.dumps({"clusters": {"hosts": members, "vars": local}}, default=str))
        yield path
