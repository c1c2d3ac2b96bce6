"""Which cluster a host leads to, if any."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ...module_utils.kube.client import Client
from ...module_utils.kube.connection import Connection
from ...module_utils.kube.errors import ApiError, Failure
from ...module_utils.kube.objects import uid_of
from ...module_utils.kube.resources import NAMESPACES
from ...module_utils.kube.transport import Limits
from ...module_utils.task.text import printable
from .state import Cluster

# A cluster that is down must not keep the whole fleet waiting for minutes.
_LIMITS = Limits(request_timeout=15, retries=3)


def identify(cluster: Cluster, kubeconfig: Any, context: str | None) -> None:
    """Fill in the cluster's context, server and UID, or its connection error.

    Kubernetes has no cluster ID. The UID of kube-system, which cannot be deleted, is the usual stand-in.
    """
    try:
        connection = Connection({"kubeconfig": kubeconfig, "context": context})
        cluster.context, cluster.server = connection.context_name, connection.public_server
        connection.credentials()
        for warning in connection.warnings:
            Display().warning(printable(f"{cluster.host}: {warning}"))
        namespace = Client(connection, _LIMITS).get(NAMESPACES, None, "kube-system")
        cluster.uid = uid_of(namespace) if namespace else ""
    except Failure as failure:
        if not (isinstance(failure, ApiError) and failure.forbidden):
            cluster.connection_error = str(failure)
