"""A scene whose new work is routed, and in which that can be made to run or to wait."""

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.controller_scene import ControllerScene
from tests.support.routing import ROUTED, route
from tests.support.safety import QUEUE, conditions
from tests.support.scene import BACKOUT, ROOMY

# Work with this label is routed to a queue that has no quota.
WAITS = {"waits": "yes"}
_NO_SCHEDULING = {"node": None, "status": None}


class BackoutScene(ControllerScene):
    def route(self, queue="main", **args):
        """Send new work to this queue or, if it is to wait, to `full`. Either way it gets a priority class."""
        api, full = self.api, f"{self.ns}-full"
        api.create(make.cluster_queue(full, {self.ns: dict.fromkeys(ROOMY, "0")}))
        self.await_active(api.create(make.local_queue(self.ns, "full", full)))
        [priority_class] = self.priority(5).values()
        rules = [
            {"match": {"labels": WAITS}, "toLocalQueue": "full", "toPriorityClass": priority_class},
            {"toLocalQueue": queue, "toPriorityClass": priority_class},
        ]
        route(self, rules=rules, **args)

    def new_pod(self, name, labels=None, **options):
        """One that Kueue gates as it is created."""
        return self.pod(name, labels, **_NO_SCHEDULING, **options)

    def run_when_admitted(self, pod):
        wait_for(lambda: not self.gates_of(pod), "Kueue to admit a pod")
        return self.api.patch(pod, {"status": make.RUNNING}, "status")

    def gates_of(self, pod):
        return [gate["name"] for gate in self.api.fresh(pod)["spec"].get("schedulingGates", [])]

    def workload_of(self, obj):
        def owned():
            workloads = self.api.items("Workload", self.ns)
            uid = obj["metadata"]["uid"]
            return next((w for w in workloads if any(r["uid"] == uid for r in w["metadata"]["ownerReferences"])), None)

        return wait_for(owned, f"the Workload of {obj['metadata']['name']}")

    def waiting(self, obj):
        """Returns it once Kueue has made its Workload."""
        assert "Admitted" not in conditions(self.workload_of(obj))
        return obj

    def assert_only_queued(self, *staying):
        """Nothing but these has a queue, a mark of routing, a gate or finalizer of Kueue's, or a Workload."""
        uids = {obj["metadata"]["uid"] for obj in staying}
        for obj in (obj for kind in self._kinds() for obj in self.api.items(kind, self.ns)):
            metadata = obj["metadata"]
            if metadata["uid"] not in uids and "deletionTimestamp" not in metadata:
                found = [*metadata.get("labels", {}), *metadata.get("annotations", {}), *metadata.get("finalizers", [])]
                found += [gate["name"] for gate in obj["spec"].get("schedulingGates", [])]
                ours = {QUEUE, ROUTED, "scheduling.batchops.io/leaving"}
                kueues = {f"kueue.x-k8s.io/{name}" for name in ("managed", "admission", "topology", "priority-class")}
                assert (ours | kueues).isdisjoint(found), metadata["name"]
        owners = {w["metadata"]["ownerReferences"][0]["uid"] for w in self.api.items("Workload", self.ns)}
        assert owners == uids
        assert set(self.policies().values()) == {"None"}
        self.assert_settled(**BACKOUT)


def codes(result):
    """The reason's code of each object that a run has left."""
    return {entry["name"]: entry["code"] for entry in result["report"]["objects"] if entry["outcome"] == "skipped"}
