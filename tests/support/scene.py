"""A namespace with a queue, and short ways to import into it and to look at the result."""

import json
import os
import signal

from sandbox import objects as make
from tests.support.module_process import ModuleProcess
from tests.support.safety import HOLD, IMPORTED, MANAGED, QUEUE, is_admitted, labels

GPU = "nvidia.com/gpu"
ROOMY = {"cpu": "1000", "memory": "1000Gi", GPU: "100"}
GROUP_NAME, GROUP_TOTAL = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"
# The queues here are new, and no Kueue will come to notice them or their labels.
NO_WAITS = {"kueue.api.local_queues.UNNOTICED_SECONDS": -5, "kueue.apply.protocol.retirement.LONGEST_LAG_SECONDS": 0}
# For any method that starts a run.
BACKOUT = {"module": "kueue_backout"}
_OF_AN_IMPORT_ALONE = ("rules", "kinds", "accept_risks", "future_work")


class Scene:
    """The namespace, its ClusterQueue and its flavor share one name. The LocalQueue is `main`."""

    def __init__(self, cluster, ns, constants=NO_WAITS, quota=ROOMY, **cluster_queue):
        self.cluster, self.api, self.ns, self.constants = cluster, cluster.api, ns, constants
        self.api.create(make.flavor(ns))
        self.cluster_queue = self.api.create(make.cluster_queue(ns, {ns: quota}, **cluster_queue))
        self.queue = self.api.create(make.local_queue(ns, "main", ns))
        self.defaults = {"kubeconfig": str(cluster.kubeconfig), "dry_run": False, "kueue_namespace": ns}

    def start(self, *, module="kueue_import", check=False, diff=False, constants=None, **args):
        mapping = {} if {"queue_label", "mapping_file"} & args.keys() else {"rules": [{"toLocalQueue": "main"}]}
        args = {**mapping, **self.defaults, "namespaces": [self.ns], **args}
        if module == "kueue_backout":
            args = {name: value for name, value in args.items() if name not in _OF_AN_IMPORT_ALONE}
        return ModuleProcess(module, args, check=check, diff=diff, constants=self.constants | (constants or {}))

    def run(self, **args):
        return self.start(**args).result()

    def succeed(self, **args):
        result = self.run(**args)
        assert not result["failed"], result["msg"]
        return result

    def refuse(self, message, **args):
        """The run must fail with this in its message, and write nothing."""
        mark = self.cluster.audit_mark()
        result = self.run(**args)
        assert result["failed"], result["text"]
        assert message in result["msg"]
        assert not result["changed"]
        assert self.cluster.writes_since(mark) == []
        return result

    def assert_settled(self, **args):
        mark = self.cluster.audit_mark()
        result = self.succeed(**args)
        assert not result["changed"]
        assert self.cluster.writes_since(mark) == []
        return result

    def run_with(self, proxy, on_write, **args):
        """`on_write(call, process)` is called after each write has landed, and before the module hears of it."""
        started = []

        def intercept(call):
            reply = call.forward()
            if call.is_write:
                on_write(call, started[0])
            return reply

        proxy.intercept = intercept
        started.append(self.start(kubeconfig=str(proxy.kubeconfig), **args))
        return started[0].result()

    def signal_at(self, proxy, nth_write, number=signal.SIGKILL, counts=lambda _: True, **args):
        seen = []

        def on_write(call, process):
            seen.extend([call] * counts(call))
            if counts(call) and len(seen) == nth_write:
                os.kill(process.pid, number)

        return self.run_with(proxy, on_write, **args)

    def age_heartbeats(self):
        for queue in self.api.items("LocalQueue", self.ns):
            if HOLD in queue["metadata"].get("annotations", {}):
                self.api.patch(queue, {"metadata": {"annotations": {f"{HOLD}-heartbeat": "2020-01-01T00:00:00Z"}}})

    def pod(self, name, labels=None, **options):
        return self.api.create(make.pod(self.ns, name, labels, **options))

    def pods(self, count, prefix="p", labels=None, **options):
        return self.api.create_all(make.pod(self.ns, f"{prefix}{n}", labels, **options) for n in range(count))

    def job(self, name, labels=None, **options):
        return self.api.create(make.job(self.ns, name, labels, **options))

    def group(self, name, cpus, total=None, **options):
        marks = {"annotations": {GROUP_TOTAL: str(total or len(cpus))}, **options}
        return [
            self.pod(f"{name}-{n}", {GROUP_NAME: name}, requests={"cpu": cpu}, **marks) for n, cpu in enumerate(cpus)
        ]

    def workload(self, name, owner=None, queue="main", spec=None, **fields):
        pod_sets = [{"name": "main", "count": 1, "template": {"spec": spec or make.pod_spec()}}]
        metadata = make.metadata(self.ns, name, ownerReferences=make.owned_by(owner) if owner else [])
        return self.api.create(
            {"kind": "Workload", "metadata": metadata, "spec": {"queueName": queue, "podSets": pod_sets, **fields}}
        )

    def configure_kueue(self, **configuration):
        data = {"controller_manager_config.yaml": json.dumps(configuration)}
        self.api.apply(
            {"kind": "ConfigMap", "metadata": make.metadata(self.ns, "kueue-manager-config"), "data": data}, "test"
        )

    def set_condition(self, obj, name, reason="Test"):
        current = self.api.fresh(obj).get("status", {}).get("conditions", [])
        added = {
            "type": name,
            "status": "True",
            "reason": reason,
            "message": "",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        }
        return self.api.patch(obj, {"status": {"conditions": [*current, added]}}, "status")

    def finish(self, pod):
        self.api.patch(pod, {"status": {"phase": "Succeeded"}}, "status")

    def workloads(self):
        """Ours, by the name of their first owner."""
        ours = self.api.items("Workload", self.ns, IMPORTED)
        return {workload["metadata"]["ownerReferences"][0]["name"]: workload for workload in ours}

    def assignments(self, owner):
        return self.workloads()[owner]["status"]["admission"]["podSetAssignments"]

    def labelled(self, kind="Pod"):
        found = self.api.items(kind, self.ns, MANAGED if kind == "Pod" else QUEUE)
        return {obj["metadata"]["name"]: labels(obj)[QUEUE] for obj in found}

    def policies(self):
        """Each queue's policy, with a star while a run has it."""
        queues = self.api.items("LocalQueue", self.ns)
        return {
            q["metadata"]["name"]: q["spec"]["stopPolicy"] + "*" * (HOLD in q["metadata"].get("annotations", {}))
            for q in queues
        }

    def assert_clean(self):
        """No queue is held, and each Workload of ours is admitted and has a labelled owner."""
        assert set(self.policies().values()) == {"None"}
        labelled = {name for kind in ("Pod", "Job", "PyTorchJob", "TFJob") for name in self.labelled(kind)}
        for owner, workload in self.workloads().items():
            assert is_admitted(workload), owner
            assert owner in labelled


def outcomes(result):
    return {entry["name"]: entry["outcome"] for entry in result["report"]["objects"]}


def reasons(result):
    return {entry["name"]: entry["reason"] for entry in result["report"]["objects"]}


def warnings(result):
    return "\n".join(result["report"]["warnings"])
