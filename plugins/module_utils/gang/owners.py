"""The kinds of owner that we understand, and when one has no more use for its group or budget."""

from __future__ import annotations

from ..kube.client import Client
from ..kube.errors import ApiError
from ..kube.objects import Json, dig, is_terminating, is_true, uid_of
from ..kube.resources import DAEMON_SETS, JOBS, PODS, REPLICA_SETS, STATEFUL_SETS, Resource

# Each of Kubeflow's kinds, and the field of its spec that holds its replica types.
REPLICA_FIELDS = {
    "PyTorchJob": "pytorchReplicaSpecs",
    "TFJob": "tfReplicaSpecs",
    "MPIJob": "mpiReplicaSpecs",
    "XGBoostJob": "xgbReplicaSpecs",
    "PaddleJob": "paddleReplicaSpecs",
    "JAXJob": "jaxReplicaSpecs",
}
KUBEFLOW = {kind: Resource("kubeflow.org", "v1", f"{kind.lower()}s", kind) for kind in REPLICA_FIELDS}
JOB_KINDS = {**KUBEFLOW, JOBS.kind: JOBS}
# The MPI operator's, which has rules of its own. The training operator serves the same kind in v1.
MPI_OPERATOR = Resource("kubeflow.org", "v2beta1", "mpijobs", "MPIJob")

# All the pods of one of these come from one template.
ONE_TEMPLATE = (JOBS, REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS)

_KNOWN = {(each.api_version, each.kind): each for each in (*KUBEFLOW.values(), MPI_OPERATOR, *ONE_TEMPLATE, PODS)}


def resource_of(reference: Json) -> Resource | None:
    return _KNOWN.get((reference.get("apiVersion", ""), reference.get("kind", "")))


def may_go_unread(resource: Resource, error: ApiError) -> bool:
    """Roles written for release 1.0, which read only v1, may lack a kind that is served in another version."""
    return error.forbidden and resource.version != "v1"


def why_idle(owner: Json) -> str:
    """Why this owner will start no more pods as it stands; empty if it may."""
    if owner["kind"] in JOB_KINDS:
        if any(is_true(owner, ending) for ending in ("Succeeded", "Complete", "Failed")):
            return "The job has finished."
        if dig(owner, "spec", "suspend") or dig(owner, "spec", "runPolicy", "suspend"):
            return "The job is suspended."
    return "The owner is scaled to zero." if dig(owner, "spec", "replicas") == 0 else ""


def is_idle_or_gone(client: Client, namespace: str, reference: Json) -> bool:
    """Ask the server afresh: a job may have been resumed since it was listed."""
    resource = resource_of(reference)
    if resource is None:
        return False
    owner = client.get(resource, namespace, reference["name"])
    if owner is None or uid_of(owner) != reference["uid"]:
        return True
    return bool(why_idle(owner)) and not is_terminating(owner)
