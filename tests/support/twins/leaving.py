"""The way out: a back-out while some work runs and some waits."""

from contextlib import contextmanager

from sandbox.processes import wait_for
from tests.support.safety import QUEUE, is_admitted
from tests.support.twins.pair import PATIENCE_SECONDS


@contextmanager
def with_full_queues(pair, newcomers):
    """The queues lose their quota, and these owners are submitted and wait. The block is to back out."""
    api, twin = pair.api, pair.migrated
    with pair.step("a back-out with full queues"):
        for queue in api.items("LocalQueue", twin.ns):
            _take_quota_away(api, api.get("ClusterQueue", None, queue["spec"]["clusterQueue"]))
        pair.site.kueue.ping()
        assert twin.workloads()
        pair.owners += newcomers
        for owner in newcomers:
            for each in pair.twins:
                owner.create(each)
        wait_for(lambda: _count_waiting(twin) >= len(newcomers), "the new work to wait", PATIENCE_SECONDS)
        # A back-out leaves a RayService until KubeRay has made its cluster.
        services = sum(owner.kind == "RayService" for owner in pair.owners)
        wait_for(lambda: not services or len(api.items("RayCluster", twin.ns)) >= services, "the Ray clusters")
        yield
    kinds = {"Pod", "Job", *(owner.kind for owner in pair.owners)}
    assert [obj["metadata"]["name"] for kind in kinds for obj in api.items(kind, twin.ns, QUEUE)] == []
    assert api.items("Workload", twin.ns) == []
    assert api.items("LocalQueue", twin.ns)


def _count_waiting(twin):
    return sum(not is_admitted(workload) for workload in twin.workloads())


def _take_quota_away(api, cluster_queue):
    groups = cluster_queue["spec"]["resourceGroups"]
    for flavor in (flavor for group in groups for flavor in group["flavors"]):
        flavor["resources"] = [{"name": each["name"], "nominalQuota": "0"} for each in flavor["resources"]]
    api.patch(cluster_queue, {"spec": {"resourceGroups": groups}})
