"""What the other tests rely on in a server that has just started."""

from sandbox import objects as make
from sandbox.cluster import Cluster


def test_a_watch_waits_for_a_restarted_server_to_fill_its_cache(tmp_path):
    with Cluster(tmp_path, other_crds=False) as cluster:
        cluster.api.create(make.local_queue("default", "main", "none"))
        cluster.restart_api_server()
        event = next(cluster.api.watch("LocalQueue", "default", seconds=30))
    assert (event["type"], event["object"]["metadata"]["name"]) == ("ADDED", "main")
