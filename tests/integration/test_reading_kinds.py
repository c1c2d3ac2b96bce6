"""What kinds/read asks of a real API server."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.abilities import Queueable, Referring
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.base import NOTHING, ReplicaType
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.owners import Ref
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.read.jobs import read_served, scan_jobs
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.read.owners import list_metadata, read_owners
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import KINDS
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.client import Client
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.connection import Connection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import ApiError
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.objects import dig, namespace_of
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.resources import Resource

from sandbox import objects as make
from sandbox.crds import compact_crd
from sandbox.proxy import refusal
from tests.integration.gang.scene import mpi_job, start_mpi

RUNTIMES = {
    "Runtime": Resource("runs.example.com", "v1", "runtimes", "Runtime"),
    "ClusterRuntime": Resource("runs.example.com", "v1", "clusterruntimes", "ClusterRuntime", namespaced=False),
}


class Training(Referring, Queueable):
    """A job whose pod template is in a runtime, as a TrainJob's is."""

    resource = Resource("runs.example.com", "v1", "trainings", "Training")

    def references(self, obj):
        resource = RUNTIMES[obj["spec"]["kind"]]
        return [(resource, namespace_of(obj) if resource.namespaced else "", obj["spec"]["name"])]

    def replica_types(self, obj, referred=NOTHING):
        runtime = referred.get(self.references(obj)[0])
        return [ReplicaType("Node", "", obj["spec"]["nodes"], runtime["spec"]["template"])] if runtime else []

    def is_ready(self, obj):
        return dig(obj, "status", "phase") == "Running"

    def is_finished(self, obj):
        return dig(obj, "status", "phase") == "Complete"


def connect(kubeconfig):
    return Client(Connection({"kubeconfig": str(kubeconfig)}))


def test_a_kind_gets_what_its_jobs_refer_to_for_one_list_each(api, cluster, ns):
    kind = Training()
    resources = (kind.resource, *RUNTIMES.values())
    cluster.install_crds(compact_crd(each.api_version, each.kind, namespaced=each.namespaced) for each in resources)
    for name, place in (("Runtime", ns), ("ClusterRuntime", None)):
        spec = {"template": {"spec": make.pod_spec(priorityClassName=name)}}
        api.create({"kind": name, "metadata": make.metadata(place, ns), "spec": spec})
    named = [("Runtime", ns), ("ClusterRuntime", ns), ("ClusterRuntime", ns), ("Runtime", "missing")]
    for n, (name, runtime) in enumerate(named):
        spec = {"kind": name, "name": runtime, "nodes": n + 1}
        api.create({"kind": "Training", "metadata": make.metadata(ns, f"job-{n}"), "spec": spec})

    def digest(obj, referred):
        return [(each["name"], each["count"]) for each in kind.pod_sets(obj, referred)], kind.priority_class(
            obj, referred
        )

    mark = cluster.audit_mark()
    assert scan_jobs(connect(cluster.kubeconfig), kind, [ns], digest) == [
        ([("node", 1)], "Runtime"),
        ([("node", 2)], "ClusterRuntime"),
        ([("node", 3)], "ClusterRuntime"),
        ([], ""),
    ]
    assert [event["verb"] for event in cluster.requests_since(mark)] == ["list"] * 3


def test_each_kind_is_served_once(cluster):
    served, unknown = read_served(connect(cluster.kubeconfig), KINDS)
    assert [kind.name for kind in served] == list(dict.fromkeys(kind.name for kind in KINDS))
    assert (next(kind.resource.version for kind in served if kind.name == "MPIJob"), unknown) == ("v2beta1", {})


def test_a_pod_is_traced_to_an_owner_outside_its_groups_preferred_version(api, ns, proxy):
    manifest = mpi_job(ns)
    manifest["metadata"]["labels"] = {"team": "a"}
    job = start_mpi(api, manifest)
    controller = Ref.above(api.get("Pod", ns, "launcher"))

    def read(forbidden):
        proxy.intercept = lambda call: refusal(403) if f"/{forbidden}?" in call.path else call.forward()
        return read_owners(connect(proxy.kubeconfig), [(ns, controller)], {}, list_metadata)

    owners = read("nothing")
    assert [ref.kind for ref in owners.chain(controller)] == ["Job", "MPIJob"]
    assert owners.by_uid[job["metadata"]["uid"]].labels == {"team": "a"}
    assert read("mpijobs").unreadable == {"MPIJob"}
    with pytest.raises(ApiError, match="list jobs"):
        read("jobs")
