"""The kinds that operators run. It knows the pod sets of plain ones; for any other it stops the job, as Kueue might."""

from tests.support.operators import is_suspended
from tests.support.safety import conditions

from .work import Job

_SUBMITTER = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
_KUEUE_PATCH = "kueue.x-k8s.io/manager"


def _pod_set(name, count, template):
    return {"name": name.lower(), "count": count, "template": {"spec": template["spec"]}}


class Operated(Job):
    suspend_in = ()  # under spec
    suspended = property(lambda self: is_suspended(self.lead))
    finished = property(lambda self: bool(conditions(self.lead) & {"Complete", "Completed", "Succeeded", "Failed"}))
    ready = property(lambda self: self.active)
    spec = property(lambda self: self.lead["spec"])
    status = property(lambda self: self.lead.get("status", {}))

    def __init__(self, obj, view=None):
        super().__init__(obj)
        self._view = view

    def forbidden(self):
        """What the webhook holds against it, once it has a queue."""
        return []

    def suspension(self, value):
        patch = {"suspend": value}
        for key in ("spec", *self.suspend_in)[::-1]:
            patch = {key: patch}
        return patch

    def start(self, writer):
        writer.patch(self.lead, self.suspension(False))

    def stop(self, writer):
        if not self.suspended:
            writer.patch(self.lead, self.suspension(True))


class JobSet(Operated):
    active = property(lambda self: any(each["active"] for each in self.status.get("replicatedJobsStatus", [])))
    jobs = property(lambda self: self.spec["replicatedJobs"])

    @property
    def pod_sets(self):
        specs = ((each, each["template"]["spec"]) for each in self.jobs)
        return [_pod_set(each["name"], each["replicas"] * self._count(each), spec["template"]) for each, spec in specs]

    def _count(self, entry):
        return min(entry["template"]["spec"][key] for key in ("parallelism", "completions"))


class TrainJob(JobSet):
    active = property(lambda self: any(each["active"] for each in self.status.get("jobsStatus", [])))

    @property
    def jobs(self):
        runtime = self._view.get("TrainingRuntime", self.lead["metadata"]["namespace"], self.spec["runtimeRef"]["name"])
        return runtime["spec"]["template"]["spec"]["replicatedJobs"] if runtime else []

    def _count(self, entry):
        return self.spec["trainer"]["numNodes"] if entry["name"] == "node" else super()._count(entry)

    def start(self, writer):
        if any(patch["manager"] == _KUEUE_PATCH for patch in self.spec.get("runtimePatches", [])):
            super().start(writer)


class Kubeflow(Operated):
    suspend_in = ("runPolicy",)
    active = property(lambda self: any(each.get("active") for each in self.status.get("replicaStatuses", {}).values()))

    @property
    def pod_sets(self):
        [types] = (value for key, value in self.spec.items() if key.endswith("ReplicaSpecs"))
        return [_pod_set(name, entry.get("replicas", 1), entry["template"]) for name, entry in sorted(types.items())]


class RayCluster(Operated):
    active = property(lambda self: self.status.get("state") == "ready")
    cluster = property(lambda self: self.spec)

    @property
    def pod_sets(self):
        groups = self.cluster["workerGroupSpecs"]
        workers = [_pod_set(g["groupName"], g["replicas"] * g.get("numOfHosts", 1), g["template"]) for g in groups]
        return [_pod_set("head", 1, self.cluster["headGroupSpec"]["template"]), *workers]

    def forbidden(self):
        return ["spec.enableInTreeAutoscaling: Invalid value: true"] * bool(self.cluster.get("enableInTreeAutoscaling"))


class RayJob(RayCluster):
    active = property(lambda self: self.status.get("jobDeploymentStatus", "Suspended") != "Suspended")
    finished = property(lambda self: self.status.get("jobDeploymentStatus") in ("Complete", "Failed"))
    cluster = property(lambda self: self.spec["rayClusterSpec"])

    @property
    def pod_sets(self):
        head, *workers = super().pod_sets
        image = head["template"]["spec"]["containers"][0]["image"]
        submitter = {"containers": [{"name": "ray-job-submitter", "image": image, "resources": _SUBMITTER}]}
        return [head, *workers, _pod_set("submitter", 1, {"spec": submitter})]

    def forbidden(self):
        lingers = not self.spec.get("shutdownAfterJobFinishes")
        return super().forbidden() + ["spec.shutdownAfterJobFinishes: Invalid value: false"] * lingers


class RayService(RayCluster):
    suspend_in = ("rayClusterConfig",)
    active = property(lambda self: "Ready" in conditions(self.lead))
    cluster = property(lambda self: self.spec["rayClusterConfig"])


class AppWrapper(Operated):
    active = property(lambda self: "QuotaReserved" in conditions(self.lead))
    finished = property(lambda self: self.status.get("phase") == "Succeeded")

    @property
    def pod_sets(self):
        defaults = {
            "imagePullPolicy": "IfNotPresent",
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
        }
        found = []
        for component in self.spec["components"]:
            for entry in component["podSets"]:
                template = component
                for key in entry["path"].split("."):
                    template = template[key]
                containers = [
                    defaults | each | {"resources": {key: value for key, value in each["resources"].items() if value}}
                    for each in template["spec"]["containers"]
                ]
                name = f"{self.lead['metadata']['name']}-{len(found)}"
                found.append(_pod_set(name, entry["replicas"], {"spec": {"containers": containers}}))
        return found


class SparkApplication(Operated):
    active = property(lambda self: self.status.get("applicationState", {}).get("state") == "RUNNING")
    finished = property(lambda self: self.status.get("applicationState", {}).get("state") in ("COMPLETED", "FAILED"))

    @property
    def pod_sets(self):
        found = []
        for role in ("driver", "executor"):
            given = self.spec[role]
            limits = {"limits": {given["gpu"]["name"]: str(given["gpu"]["quantity"])}} if "gpu" in given else {}
            container = {
                "name": f"spark-kubernetes-{role}",
                "resources": {"requests": {"cpu": given["coreRequest"]}} | limits,
            }
            found.append(_pod_set(role, given.get("instances", 1), {"spec": {"containers": [container]}}))
        return found

    def forbidden(self):
        return ["spec.mode: Invalid value: only Cluster mode is supported"] * (self.spec.get("mode") != "cluster")


OPERATED = {
    each.__name__: each for each in (JobSet, TrainJob, RayCluster, RayJob, RayService, AppWrapper, SparkApplication)
}
OPERATED |= dict.fromkeys(("MPIJob", "XGBoostJob", "PaddleJob", "JAXJob"), Kubeflow)


def kinds_in(frameworks):
    return [kind for kind in OPERATED if any(each.endswith(f"/{kind.lower()}") for each in frameworks)]
