"""The cluster on which twins live, one pair after another."""

from sandbox import objects as make
from tests.support.scene import GPU
from tests.support.twins.journal import Journal

HOST, POOL = "kubernetes.io/hostname", {"example.com/pool": "twins"}
NODES = ("n0", "n1", "n2")
TOPOLOGY = "hosts"


class Site:
    """Gives a manager's cluster three roomy nodes, and Kubernetes' own scheduler and CronJob controller."""

    def __init__(self, kueue):
        self.kueue, self.cluster, self.api = kueue, kueue.cluster, kueue.cluster.api
        room = {"cpu": "999", "memory": "999Gi", "pods": "999", GPU: "99"}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        self.api.create_all(make.node(name, POOL | {HOST: name}) | {"status": status} for name in NODES)
        self.api.create({"kind": "Topology", "metadata": {"name": TOPOLOGY}, "spec": {"levels": [{"nodeLabel": HOST}]}})
        kueue.kubelet.node, kueue.kubelet.runs_all = None, True
        self.cluster.start_scheduler()
        self.cluster.start_controller_manager("cronjob")
        self.journal = Journal(self.api)
