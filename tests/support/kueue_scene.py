"""A scene beside a Kueue manager, real or not, and what its users would see happen to their work."""

import uuid

from sandbox import objects as make
from sandbox.cluster import PRODUCT
from sandbox.processes import wait_for
from tests.support.kueue_manager import NAMESPACE
from tests.support.operators import Operator, is_suspended, manifest
from tests.support.safety import QUEUE, conditions
from tests.support.scene import ROOMY, Scene

SENTINEL = "scheduling.batchops.io/sentinel"
PREEMPTING = {"withinClusterQueue": "LowerPriority"}


class KueueScene(Scene):
    """The pods and Jobs that it makes run, and `stopped` tells which of them no longer do as they did."""

    def __init__(self, kueue, **options):
        ns = f"t{uuid.uuid4().hex[:10]}"
        kueue.cluster.api.create(make.namespace(ns))
        super().__init__(kueue.cluster, ns, constants={}, **options)
        self.kueue, self.token, self._running = kueue, None, {}
        self.defaults |= {"webhook_exemption": True, "kueue_namespace": NAMESPACE}
        self.await_active(self.queue)

    def await_active(self, queue):
        wait_for(lambda: "Active" in conditions(self.api.fresh(queue)), "an active queue")

    def lender(self, cpus):
        """A ClusterQueue in a cohort with ours, which takes back what it lends. Returns its LocalQueue's name."""
        cohort = {"cohortName" if self.cluster.kueue == "v1beta2" else "cohort": self.ns}
        name, quota = f"{self.ns}-lender", {self.ns: ROOMY | {"cpu": cpus}}
        self.api.patch(self.cluster_queue, {"spec": cohort})
        self.api.create(make.cluster_queue(name, quota, preemption={"reclaimWithinCohort": "Any"}, **cohort))
        self.await_active(self.api.create(make.local_queue(self.ns, "lender", name)))
        return "lender"

    def pod(self, name, labels=None, **options):
        return self.note(super().pod(name, labels, **options))

    def pods(self, count, prefix="p", labels=None, **options):
        return [self.note(pod) for pod in super().pods(count, prefix, labels, **options)]

    def submit(self, name, labels=None, annotations=None, **options):
        """A Job for Kubernetes' own Job controller, which may have to wait."""
        job = make.job(self.ns, name, labels, **options) | {"status": None}
        job["metadata"]["annotations"] = annotations or {}
        job["spec"]["template"]["metadata"] = {"labels": {"from": "template"}}
        return self.api.create(job)

    def job(self, name, labels=None, annotations=None, **options):
        return self.await_running(self.submit(name, labels, annotations, **options))

    def jobs(self, count, prefix="j", labels=None, **options):
        submitted = [self.submit(f"{prefix}{n}", labels, **options) for n in range(count)]
        return [self.await_running(job) for job in submitted]

    def operated(self, kind, name, labels=None, *, queued=False, **spec):
        """A job of an operator's kind, with its children and pods."""
        operator = Operator(self.api)
        job = operator.start(manifest(kind, self.ns, name, labels, **spec), queued=queued)
        for obj in operator.made:
            self.note(obj)
        return job

    def bystanders(self, count, queue="main"):
        """Other people's Jobs, which Kueue has admitted and started."""
        return self.jobs(count, "bystander", {QUEUE: queue})

    def when_ready(self, job):
        job = self.api.fresh(job)
        return job if job["status"].get("ready") == job["spec"]["parallelism"] else None

    def priority(self, value):
        name = f"{self.ns}-{value}"
        self.api.apply({"kind": "WorkloadPriorityClass", "metadata": {"name": name}, "value": value}, "test")
        return {"kueue.x-k8s.io/priority-class": name}

    def run_through(self, proxy, intercept, **args):
        proxy.intercept = intercept
        token = self.token or self.cluster.tokens[PRODUCT]
        kubeconfig = self.cluster.write_kubeconfig(f"{self.ns}-proxied", token, proxy.url)
        return self.run(kubeconfig=str(kubeconfig), **args)

    def act_as(self, token):
        self.token = token
        self.defaults["kubeconfig"] = str(self.cluster.write_kubeconfig(self.ns, token))

    def stop_policies(self):
        return [self.api.fresh(queue)["spec"]["stopPolicy"] for queue in (self.queue, self.cluster_queue)]

    def assert_nothing_left(self):
        """No hold, and no sentinel or Workload of ours, unless it is finished or being deleted."""
        assert (self.policies()["main"], *self.stop_policies()) == ("None",) * 3
        for kind in (*self._kinds(), "Workload"):
            assert [
                o for o in self.api.items(kind, self.ns, SENTINEL) if "deletionTimestamp" not in o["metadata"]
            ] == []
        labelled = self.all_labelled()
        assert {name for name, w in self.workloads().items() if "Finished" not in conditions(w)} <= labelled

    def excuse(self, obj):
        """The test itself is about to end it."""
        self._running.pop(obj["metadata"]["uid"], None)

    def stopped(self):
        """The names of the pods that were deleted and the jobs that were suspended, once Kueue has caught up."""
        self.kueue.catch_up()
        return self.stopped_so_far()

    def stopped_so_far(self):
        now = {obj["metadata"]["uid"]: obj for kind in self._kinds() for obj in self.api.items(kind, self.ns)}

        def runs_on(uid, obj):
            if uid not in now or "deletionTimestamp" in now[uid]["metadata"]:
                return False
            # A job that was suspended and has come back is two generations on. An import may add one to a TrainJob.
            edits = now[uid]["metadata"].get("generation", 0) - obj["metadata"].get("generation", 0)
            return obj["kind"] == "Pod" or (edits <= (obj["kind"] == "TrainJob") and not is_suspended(now[uid]))

        return sorted(obj["metadata"]["name"] for uid, obj in self._running.items() if not runs_on(uid, obj))

    def await_running(self, job):
        return self.note(wait_for(lambda: self.when_ready(job), f"the pods of {job['metadata']['name']}"))

    def all_labelled(self):
        return {name for kind in self._kinds() for name in self.labelled(kind)}

    def _kinds(self):
        return {"Pod", "Job", *(obj["kind"] for obj in self._running.values())}

    def note(self, obj):
        self._running[obj["metadata"]["uid"]] = obj
        return obj


def complaints(result):
    """All that a run says is wrong. Its list of what it skipped would name every bystander, and does not count."""
    report = result["report"]
    failures = [f"{each['name']}: {each['reason']}" for each in report["objects"] if each["outcome"] == "failed"]
    return "\n".join([*(error["message"] for error in report["errors"]), *failures, *report["warnings"]])
