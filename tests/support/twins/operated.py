"""The owners of pods that operators run. `size` is the number of workers, and `programs` are the operators."""

from sandbox.api import RefusedError
from sandbox.processes import wait_for
from tests.support.operators import LWS, STEP, is_suspended, runtime
from tests.support.safety import conditions, labels
from tests.support.twins.owners import Owner


class Operated(Owner):
    programs = ()
    # The number of its pods that are not workers.
    leads = 1

    def wanted(self):
        return self.leads + self.size

    def is_at_rest(self, twin):
        obj = twin.get(self)
        return not is_suspended(obj) and self.says_it_is_ready(obj)

    def says_it_is_ready(self, obj):
        raise NotImplementedError

    def job(self, pods, container="main"):
        template = self.template(container, restartPolicy="Never")
        counts = {"parallelism": pods, "completions": pods, "backoffLimit": 99}
        return {"spec": counts | {"podReplacementPolicy": "Failed", "template": template}}


class JobSet(Operated):
    kind, programs = "JobSet", ("jobset",)

    def spec(self, twin):
        jobs = {"lead": self.job(1), "crew": self.job(self.size)}
        return {"replicatedJobs": [{"name": name, "template": job} for name, job in jobs.items()]}

    def says_it_is_ready(self, obj):
        return [each["ready"] for each in obj.get("status", {}).get("replicatedJobsStatus", [])] == [1, 1]


class TrainJob(Operated):
    kind, programs, leads = "TrainJob", ("jobset", "trainer"), 0

    def runtime(self, twin):
        nodes = self.job(1, "node") | {"metadata": {"labels": {STEP: "trainer"}}}
        return runtime(twin.ns, self.name, [{"name": "node", "template": nodes}])

    def create(self, twin):
        if not twin.api.get("TrainingRuntime", twin.ns, self.name):
            twin.api.create(self.runtime(twin))
        # Trainer's webhook looks for the runtime in its cache.
        wait_for(lambda: self._try_to_create(twin), "Trainer to see the runtime")

    def _try_to_create(self, twin):
        try:
            super().create(twin)
        except RefusedError as error:
            if "not found" not in str(error):
                raise
        return twin.get(self)

    def spec(self, twin):
        return {"runtimeRef": {"name": self.name, "kind": "TrainingRuntime"}, "trainer": {"numNodes": self.size}}

    def says_it_is_ready(self, obj):
        return [each["ready"] for each in obj.get("status", {}).get("jobsStatus", [])] == [1]


class Kubeflow(Operated):
    field = container = None
    lead, restart_policy = "Master", "OnFailure"

    def spec(self, twin):
        counts = {self.lead: self.leads, "Worker": self.size}
        role = {"restartPolicy": self.restart_policy, "template": self.template(self.container)}
        return {self.field: {name: role | {"replicas": count} for name, count in counts.items() if count}}

    def says_it_is_ready(self, obj):
        return "Running" in conditions(obj)


class Training(Kubeflow):
    programs = ("training-operator",)

    def lose(self, twin, pod):
        """This operator restarts a pod that has failed. One that it sees terminating can make it fail the job."""
        killed = {"name": self.container, "state": {"terminated": {"exitCode": 137}}}
        twin.api.patch(pod, {"status": {"phase": "Failed", "containerStatuses": [killed]}}, "status")


class PyTorchJob(Training):
    kind, field, container = "PyTorchJob", "pytorchReplicaSpecs", "pytorch"


class ElasticPyTorchJob(PyTorchJob):
    leads, is_imported = 0, False

    def spec(self, twin):
        return super().spec(twin) | {"elasticPolicy": {"rdzvBackend": "c10d", "minReplicas": 1, "maxReplicas": 9}}


class TFJob(Training):
    kind, field, container, lead = "TFJob", "tfReplicaSpecs", "tensorflow", "Chief"


class XGBoostJob(Training):
    kind, field, container = "XGBoostJob", "xgbReplicaSpecs", "xgboost"
    # With any other, a failed pod fails the job.
    restart_policy = "ExitCode"


class PaddleJob(Training):
    kind, field, container = "PaddleJob", "paddleReplicaSpecs", "paddle"


class JAXJob(Training):
    kind, field, container, leads = "JAXJob", "jaxReplicaSpecs", "jax", 0


class MPIJob(Kubeflow):
    kind, field, container, lead, programs = "MPIJob", "mpiReplicaSpecs", "main", "Launcher", ("mpi-operator",)


class RayCluster(Operated):
    kind, programs = "RayCluster", ("kuberay",)

    def spec(self, twin):
        pods = {"rayStartParams": {}, "template": self.template()}
        crew = {"groupName": "crew", "replicas": self.size, "minReplicas": 0, "maxReplicas": 9}
        return {"headGroupSpec": pods, "workerGroupSpecs": [crew | pods]}

    def says_it_is_ready(self, obj):
        status = obj.get("status", {})
        return (status.get("state"), status.get("readyWorkerReplicas")) == ("ready", self.size)


class RayJob(RayCluster):
    kind, leads = "RayJob", 2

    def spec(self, twin):
        own = {"entrypoint": "run", "shutdownAfterJobFinishes": True}
        return own | {
            "rayClusterSpec": super().spec(twin),
            "submitterPodTemplate": self.template(restartPolicy="Never"),
        }

    def says_it_is_ready(self, obj):
        status = obj.get("status", {})
        cluster = {"status": status.get("rayClusterStatus", {})}
        return status.get("jobDeploymentStatus") == "Running" and super().says_it_is_ready(cluster)


class RayService(RayCluster):
    kind, is_imported = "RayService", False

    def spec(self, twin):
        serve = "applications: [{name: app, import_path: app.model}]"
        return {"serveConfigV2": serve, "rayClusterDeletionDelaySeconds": 0, "rayClusterConfig": super().spec(twin)}

    def is_at_rest(self, twin):
        images = {pod["spec"]["containers"][0]["image"] for pod in twin.pods(self)}
        return images == {self.image} and super().is_at_rest(twin)

    def says_it_is_ready(self, obj):
        return conditions(obj) & {"Ready", "UpgradeInProgress"} == {"Ready"}


class AppWrapper(Operated):
    kind, programs, leads = "AppWrapper", ("appwrapper",), 0

    def spec(self, twin):
        job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": self.name}} | self.job(self.size)
        return {"components": [{"template": job}]}

    def says_it_is_ready(self, obj):
        return "PodsReady" in conditions(obj)


class LeaderWorkerSet(Operated):
    """`size` is the number of its groups."""

    kind, programs = "LeaderWorkerSet", ("lws",)
    GROUP_SIZE = 3

    def __init__(self, name, restart_policy):
        super().__init__(name)
        self._restart_policy = restart_policy

    def spec(self, twin):
        templates = {"leaderTemplate": self.template("leader"), "workerTemplate": self.template()}
        group = {"size": self.GROUP_SIZE, "restartPolicy": self._restart_policy}
        return {"replicas": self.size, "leaderWorkerTemplate": group | templates}

    def wanted(self):
        return self.size * self.GROUP_SIZE

    def lost_with(self, twin, pods):
        groups = {labels(pod)[f"{LWS}group-index"] for pod in pods}
        return [pod for pod in twin.pods(self) if labels(pod)[f"{LWS}group-index"] in groups]

    def is_at_rest(self, twin):
        images = {pod["spec"]["containers"][0]["image"] for pod in twin.pods(self)}
        return images == {self.image} and super().is_at_rest(twin)

    def says_it_is_ready(self, obj):
        return {obj.get("status", {}).get(field) for field in ("readyReplicas", "updatedReplicas")} == {self.size}
