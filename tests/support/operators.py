"""A sample of each kind that an operator runs, and what that operator would make of it. No operator runs here."""

import json
import os
from pathlib import Path

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.processes import wait_for

GPU = "nvidia.com/gpu"
LEAD, CREW = {"cpu": "1"}, {"cpu": "2", GPU: "1"}
JOB_SET, LWS, TRAINING = "jobset.sigs.k8s.io/", "leaderworkerset.sigs.k8s.io/", "training.kubeflow.org/"
STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
API_VERSIONS = {
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "TrainJob": "trainer.kubeflow.org/v1alpha1",
    "MPIJob": "kubeflow.org/v2beta1",
    "XGBoostJob": "kubeflow.org/v1",
    "PaddleJob": "kubeflow.org/v1",
    "JAXJob": "kubeflow.org/v1",
    "RayCluster": "ray.io/v1",
    "RayJob": "ray.io/v1",
    "RayService": "ray.io/v1",
    "AppWrapper": "workload.codeflare.dev/v1beta2",
    "SparkApplication": "sparkoperator.k8s.io/v1beta2",
    "LeaderWorkerSet": "leaderworkerset.x-k8s.io/v1",
}
JOB_KINDS = [kind for kind in API_VERSIONS if kind != "LeaderWorkerSet"]
_KUBEFLOW = {
    "MPIJob": ("mpiReplicaSpecs", "Launcher"),
    "XGBoostJob": ("xgbReplicaSpecs", "Master"),
    "PaddleJob": ("paddleReplicaSpecs", "Master"),
    "JAXJob": ("jaxReplicaSpecs", None),
}


def template(requests, container="main", **spec):
    return {"spec": make.pod_spec(requests, container, **spec)}


def replicated_job(name, pods, requests, step=None, container="main", **more):
    spec = {"parallelism": pods, "completions": pods, "template": template(requests, container, restartPolicy="Never")}
    return {
        "name": name,
        "replicas": 1,
        "template": {"metadata": {"labels": {STEP: step} if step else {}}, "spec": spec},
        **more,
    }


def runtime(ns, name, jobs=None, **spec):
    jobs = jobs or [replicated_job("lead", 1, LEAD), replicated_job("node", 1, CREW, "trainer", "node")]
    spec = {"mlPolicy": {"numNodes": 1, "torch": {}}, "template": {"spec": {"replicatedJobs": jobs}}, **spec}
    return {
        "apiVersion": API_VERSIONS["TrainJob"],
        "kind": "TrainingRuntime",
        "metadata": make.metadata(ns, name),
        "spec": spec,
    }


def ray_cluster(**more):
    crew = {"groupName": "Crew", "replicas": 2, "minReplicas": 0, "maxReplicas": 9, "template": template(CREW)}
    head = {"rayStartParams": {}, "template": template(LEAD)}
    return {"headGroupSpec": head, "workerGroupSpecs": [crew | {"rayStartParams": {}}], **more}


def manifest(kind, ns, name, labels=None, **spec):
    """One that is running: a lead pod of 1 CPU, and a crew of two with 2 CPUs and a GPU each."""
    usual, status = _spec_and_status(kind, name)
    metadata = make.metadata(ns, name, labels)
    return {
        "apiVersion": API_VERSIONS[kind],
        "kind": kind,
        "metadata": metadata,
        "spec": usual | spec,
        "status": status,
    }


def not_started(obj):
    """The manifest with no status, but for an AppWrapper's pod sets, which Kueue takes from there."""
    status = {"componentStatus": obj["status"]["componentStatus"]} if obj["kind"] == "AppWrapper" else None
    return obj | {"status": status}


def annotated(value, annotations):
    """The manifest with these annotations on each pod template."""
    if isinstance(value, list):
        return [annotated(each, annotations) for each in value]
    if not isinstance(value, dict):
        return value
    found = {key: annotated(each, annotations) for key, each in value.items()}
    if "containers" in (found.get("spec") or {}):
        metadata = found.get("metadata", {})
        found["metadata"] = metadata | {"annotations": metadata.get("annotations", {}) | annotations}
    return found | {"annotations": annotations} if "coreRequest" in found else found


def conditions(*types):
    common = {"status": "True", "reason": "Test", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    return {"conditions": [{"type": each, **common} for each in types]}


def _job_statuses(*names, count=1):
    return [
        {"name": name, "ready": count, "active": count, "succeeded": 0, "failed": 0, "suspended": 0} for name in names
    ]


def _spec_and_status(kind, name):
    if kind in _KUBEFLOW:
        field, lead = _KUBEFLOW[kind]
        types = {"Worker": {"replicas": 2, "template": template(CREW)}}
        types |= {lead: {"replicas": 1, "template": template(LEAD)}} if lead else {}
        return {field: types}, conditions("Running") | {"replicaStatuses": {"Worker": {"active": 2}}}
    work = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": f"{name}-crew"}}
    components = [
        ({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"{name}-lead"}} | template(LEAD), "template", 1),
        (work | {"spec": replicated_job("", 2, CREW)["template"]["spec"]}, "template.spec.template", 2),
    ]
    wrapped = [
        ({key: obj[key] for key in ("apiVersion", "kind")} | obj["metadata"], obj, [{"path": path, "replicas": count}])
        for obj, path, count in components
    ]
    spark = {"type": "Scala", "mode": "cluster", "sparkVersion": "4.0.0", "mainApplicationFile": "local:///app.jar"}
    executor = {"instances": 2, "coreRequest": "2", "gpu": {"name": GPU, "quantity": 1}}
    group = {"size": 3, "leaderTemplate": template(LEAD), "workerTemplate": template(CREW)}
    return {
        "JobSet": (
            {"replicatedJobs": [replicated_job("lead", 1, LEAD), replicated_job("crew", 2, CREW)]},
            {"replicatedJobsStatus": _job_statuses("lead", "crew")},
        ),
        "TrainJob": (
            {"runtimeRef": {"name": name, "kind": "TrainingRuntime"}, "trainer": {"numNodes": 2}},
            {"jobsStatus": _job_statuses("lead", "node")},
        ),
        "RayCluster": (ray_cluster(), {"state": "ready"}),
        "RayJob": (
            {"entrypoint": "run", "shutdownAfterJobFinishes": True, "rayClusterSpec": ray_cluster()},
            {"jobDeploymentStatus": "Running", "rayClusterName": f"{name}-c", "rayClusterStatus": {"state": "ready"}},
        ),
        "RayService": (
            {"rayClusterConfig": ray_cluster()},
            conditions("Ready") | {"activeServiceStatus": {"rayClusterName": f"{name}-c"}},
        ),
        "AppWrapper": (
            {"components": [{"template": obj, "podSets": pod_sets} for _, obj, pod_sets in wrapped]},
            conditions("QuotaReserved", "ResourcesDeployed", "PodsReady")
            | {"phase": "Running", "componentStatus": [named | {"podSets": sets} for named, _, sets in wrapped]},
        ),
        "SparkApplication": (
            spark | {"driver": {"coreRequest": "1"}, "executor": executor},
            {
                "applicationState": {"state": "RUNNING"},
                "driverInfo": {},
                "executorState": {"a": "RUNNING", "b": "RUNNING"},
            },
        ),
        "LeaderWorkerSet": ({"replicas": 2, "leaderWorkerTemplate": group}, {"readyReplicas": 2}),
    }[kind]


def kueues_cases(ns):
    """Running jobs, what each `needs`, and what Kueue's main branch has been seen to charge; if the file is named."""
    path = os.environ.get("BATCHOPS_KIND_CASES")
    cases = json.loads(Path(path).read_text())["cases"] if path else []
    for case in cases:
        case["object"]["status"] = case["running_status"]
        for obj in (case["object"], *(each for each in case["needs"] if each["kind"] == "TrainingRuntime")):
            obj["metadata"]["namespace"] = ns
    return cases


def stopped_status(kind):
    """A patch that says that the pods of a suspended one have gone."""
    return {
        "JobSet": {"replicatedJobsStatus": _job_statuses("lead", "crew", count=0)},
        "TrainJob": {"jobsStatus": _job_statuses("lead", "node", count=0)},
        "RayCluster": {"state": "suspended"},
        "RayJob": {"jobDeploymentStatus": "Suspended"},
        "RayService": {"conditions": []},
        "AppWrapper": {"phase": "Suspended", "conditions": []},
        "SparkApplication": {"applicationState": {"state": "SUSPENDED"}},
    }.get(kind, {"conditions": [], "replicaStatuses": {"Worker": {"active": 0}}})


def is_suspended(obj):
    spec = obj["spec"]
    return any(each.get("suspend") for each in (spec, spec.get("runPolicy", {}), spec.get("rayClusterConfig", {})))


class Operator:
    """Starts a sample with the children and pods that it would have. `made` has them all, the sample first."""

    def __init__(self, api, lead_node="node", crew_node="node", **pod_spec):
        self._api, self._nodes, self._pod_spec = api, {"1": lead_node, "2": crew_node}, pod_spec
        self.made = []

    def start(self, obj, *, queued=False):
        kind, metadata = obj["kind"], obj["metadata"]
        if kind == "TrainJob" and not self._api.get("TrainingRuntime", metadata["namespace"], metadata["name"]):
            self._api.create(runtime(metadata["namespace"], metadata["name"]))
        if queued:
            # Kueue makes no Workload for a job whose status has active pods.
            status, obj = obj["status"], self._create(not_started(obj))
            wait_for(lambda: not is_suspended(self._api.fresh(obj)), f"Kueue to start the {kind}")
            self.made[-1] = obj = self._api.patch(obj, {"status": status}, "status")
        else:
            obj = self._create(obj)
        getattr(self, "_kubeflow" if kind in _KUBEFLOW else f"_{kind.lower()}")(obj, metadata["name"])
        return obj

    def _create(self, obj, owner=None):
        if owner:
            obj["metadata"] |= {"namespace": owner["metadata"]["namespace"], "ownerReferences": make.owned_by(owner)}
        self.made.append(wait_for(lambda: self._try_to_create(obj), f"Kueue to see the owner of a {obj['kind']}"))
        return self.made[-1]

    def _try_to_create(self, obj):
        try:
            return self._api.create(obj)
        except RefusedError as error:
            # Kueue's webhook looks for the owner in its cache.
            if "denied the request" in str(error) and "not found" in str(error):
                return None
            raise

    def _pods(self, owner, name, labels, requests, count=1):
        options = {"requests": requests, "node": self._nodes[requests["cpu"]], **self._pod_spec}
        names = [name] if count == 1 else [f"{name}-{n}" for n in range(count)]
        return [self._create(make.pod(None, each, labels, **options), owner) for each in names]

    def _job(self, owner, name, labels, requests, count=1):
        # Kubernetes' own controller keeps out of it, so that it is the same on every test cluster.
        job = make.job(None, name, labels, pods=count, requests=requests, managedBy="example.com/nobody")
        job["spec"]["template"]["metadata"] = {"labels": labels}
        job = self._create(job | {"status": job["status"] | {"startTime": "2026-01-01T00:00:00Z"}}, owner)
        self._pods(job, name, job["spec"]["template"]["metadata"]["labels"], requests, count)

    def _jobset(self, obj, name):
        for entry in obj["spec"]["replicatedJobs"]:
            labels = {f"{JOB_SET}jobset-name": name, f"{JOB_SET}replicatedjob-name": entry["name"]}
            count = entry["template"]["spec"]["parallelism"]
            self._job(obj, f"{name}-{entry['name']}", labels, LEAD if entry["name"] == "lead" else CREW, count)

    def _trainjob(self, obj, name):
        jobs = [replicated_job("lead", 1, LEAD), replicated_job("node", 2, CREW)]
        child = manifest("JobSet", None, name, replicatedJobs=jobs) | {
            "status": {"replicatedJobsStatus": _job_statuses("lead", "node")}
        }
        self._jobset(self._create(child, obj), name)

    def _kubeflow(self, obj, name):
        field, mpi = _KUBEFLOW[obj["kind"]][0], obj["kind"] == "MPIJob"
        operator = "mpi-operator" if mpi else f"{obj['kind'].lower()}-controller"
        for role, entry in obj["spec"][field].items():
            labels = {"job-name": name, "operator-name": operator, "job-role" if mpi else "replica-type": role.lower()}
            labels = {TRAINING + key: value for key, value in labels.items()}
            run = self._job if role == "Launcher" else self._pods
            run(obj, f"{name}-{role.lower()}", labels, CREW if role == "Worker" else LEAD, entry["replicas"])

    def _raycluster(self, obj, name):
        for node_type, group, requests, count in (("head", "headgroup", LEAD, 1), ("worker", "Crew", CREW, 2)):
            labels = {"ray.io/cluster": name, "ray.io/node-type": node_type, "ray.io/group": group}
            self._pods(obj, f"{name}-{node_type}", labels, requests, count)

    def _rayservice(self, obj, name):
        # KubeRay hands the owner's labels down.
        queue = {key: value for key, value in obj["metadata"].get("labels", {}).items() if key.endswith("/queue-name")}
        self._raycluster(self._create(manifest("RayCluster", None, f"{name}-c", queue), obj), f"{name}-c")

    def _rayjob(self, obj, name):
        self._rayservice(obj, name)
        self._job(obj, f"{name}-submitter", {}, LEAD)

    def _appwrapper(self, obj, name):
        labels = {"workload.codeflare.dev/appwrapper": name}
        self._pods(obj, f"{name}-lead", labels, LEAD)
        self._job(obj, f"{name}-crew", labels, CREW, 2)

    def _sparkapplication(self, obj, name):
        labels = {"sparkoperator.k8s.io/app-name": name}
        [driver] = self._pods(obj, f"{name}-driver", labels | {"spark-role": "driver"}, LEAD)
        self._pods(driver, f"{name}-exec", labels | {"spark-role": "executor"}, CREW, 2)

    def _leaderworkerset(self, obj, name):
        leaders = self._stateful_set(obj, name)
        for index in range(obj["spec"]["replicas"]):
            labels = {f"{LWS}name": name, f"{LWS}group-index": str(index), f"{LWS}worker-index": "0"}
            [leader] = self._pods(leaders, f"{name}-{index}", labels, LEAD)
            workers = self._stateful_set(leader, f"{name}-{index}")
            for n in range(1, obj["spec"]["leaderWorkerTemplate"]["size"]):
                self._pods(workers, f"{name}-{index}-{n}", labels | {f"{LWS}worker-index": str(n)}, CREW)

    def _stateful_set(self, owner, name):
        """One that is stuck in deletion, so that Kubernetes' own controller neither makes nor disowns its pods."""
        pods = {"metadata": {"labels": {"set": name}}} | template(LEAD)
        spec = {"replicas": 0, "selector": {"matchLabels": {"set": name}}, "template": pods}
        metadata = make.metadata(None, name, finalizers=["example.com/stuck"])
        self._api.delete(self._create({"kind": "StatefulSet", "metadata": metadata, "spec": spec}, owner))
        return self.made.pop()
