"""A run reads the Workloads of other namespaces only if it has something to do."""

from urllib.parse import urlsplit

from sandbox import objects as make
from tests.support.scene import Scene


def lists_all_workloads(cluster, run):
    mark = cluster.audit_mark()
    result = run()
    paths = {urlsplit(event["requestURI"]).path for event in cluster.requests_since(mark) if event["verb"] == "list"}
    return cluster.api.path("Workload") in paths, result


def cpus_before(result):
    return next(row["before"] for row in result["report"]["quota"] if row["resource"] == "cpu")


def test_a_check_with_nothing_to_do_stays_in_its_namespaces(cluster, api, ns, run_module):
    scene, other = Scene(cluster, ns), f"{ns}-other"
    scene.pod("ours")
    api.create(make.namespace(other))
    api.create_all([make.local_queue(other, "main", ns), make.pod(other, "theirs", requests={"cpu": "5"})])
    assert not run_module(
        "kueue_import",
        **scene.defaults,
        namespaces=[other],
        rules=[{"toLocalQueue": "main"}],
        constants=scene.constants,
    )["failed"]

    is_listed, result = lists_all_workloads(cluster, scene.succeed)
    assert (is_listed, cpus_before(result)) == (True, "5")
    # With no status from Kueue, only the other namespace's Workloads tell what the shared queue holds.
    is_listed, result = lists_all_workloads(cluster, scene.assert_settled)
    assert (is_listed, cpus_before(result)) == (True, "6")

    reserved = [{"name": ns, "resources": [{"name": "cpu", "total": "6"}]}]
    api.patch(scene.cluster_queue, {"status": {"flavorsReservation": reserved}}, "status")
    is_listed, result = lists_all_workloads(cluster, scene.assert_settled)
    assert (is_listed, cpus_before(result)) == (False, "6")
