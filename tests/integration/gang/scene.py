"""Objects and look-ups that the gang tests share."""

from sandbox import objects as make

VOLCANO = "PodGroup.scheduling.volcano.sh"
COSCHEDULING = "PodGroup.scheduling.x-k8s.io"
BUDGET = "PodDisruptionBudget"
GROUP_NAME = "scheduling.k8s.io/group-name"
TASK_SPEC = "volcano.sh/task-spec"
MIN_MEMBER = "scheduling.volcano.sh/group-min-member"
CREATED_BY = "scheduling.batchops.io/created-by"
MPI_PODS = {"training.kubeflow.org/job-name": "mpi", "training.kubeflow.org/operator-name": "mpi-operator"}
MPI_ROLE = "training.kubeflow.org/job-role"
FINISHED = {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}


def training_job(ns, name="train", replicas=None, *, kind="PyTorchJob", labels=None, annotations=None, **policy):
    job = make.training_job(kind, ns, name, replicas or {"Master": 1, "Worker": 3}, labels)
    job["metadata"]["annotations"] = annotations or {}
    job["spec"]["runPolicy"] = {"schedulingPolicy": policy}
    return job


def pods_of(job, **options):
    """The pods that the training operator would start."""
    name = job["metadata"]["name"]
    types = next(value for key, value in job["spec"].items() if key.endswith("ReplicaSpecs"))
    return [
        make.pod(
            job["metadata"]["namespace"],
            f"{name}-{job['kind']}-{role}-{index}".lower(),
            {
                "training.kubeflow.org/job-name": name,
                "training.kubeflow.org/operator-name": f"{job['kind'].lower()}-controller",
                "training.kubeflow.org/replica-type": role.lower(),
            },
            owner=job,
            **options,
        )
        for role, entry in sorted(types.items())
        for index in range(entry["replicas"])
    ]


def mpi_job(ns, **policy):
    types = {
        name: {"replicas": count, "template": {"spec": make.pod_spec({"cpu": cpu})}}
        for name, count, cpu in (("Launcher", 1, "1"), ("Worker", 4, "2"))
    }
    spec = {"mpiReplicaSpecs": types, "runPolicy": {"schedulingPolicy": policy}}
    return {"kind": "MPIJob", "metadata": make.metadata(ns, "mpi"), "spec": spec}


def start_mpi(api, manifest):
    """As the MPI operator does: it owns the workers itself, and runs the launcher through a batch Job."""
    job, ns = api.create(manifest), manifest["metadata"]["namespace"]
    launcher = make.job(ns, "mpi-launcher")
    launcher["metadata"]["ownerReferences"] = make.owned_by(job)
    launcher = api.create(launcher)
    labels = launcher["spec"]["selector"]["matchLabels"] | MPI_PODS | {MPI_ROLE: "launcher"}
    options = {"schedulerName": "volcano"}
    workers = [make.pod(ns, f"worker-{n}", MPI_PODS | {MPI_ROLE: "worker"}, owner=job, **options) for n in range(4)]
    api.create_all([make.pod(ns, "launcher", labels, owner=launcher, **options), *workers])
    return job


def workload(ns, name, kind="ReplicaSet", annotations=None):
    template = {"metadata": {"labels": {"app": name}}, "spec": make.pod_spec(schedulerName="volcano")}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {
        "kind": kind,
        "metadata": make.metadata(ns, name, annotations=annotations or {}),
        "spec": spec | ({} if kind == "DaemonSet" else {"replicas": 2}),
    }


def volcano_pod(ns, name, owner=None, labels=None, **options):
    return make.pod(ns, name, labels, owner=owner, **{"schedulerName": "volcano", **options})


def queue(name):
    return {"kind": "Queue", "metadata": {"name": name}, "spec": {"weight": 1}}


def group_name(owner):
    return f"podgroup-{owner['metadata']['uid']}"


def by_name(api, kind, ns):
    return {obj["metadata"]["name"]: obj for obj in api.items(kind, ns)}


def links(api, ns):
    return {
        name: pod["metadata"].get("annotations", {}).get(GROUP_NAME) for name, pod in by_name(api, "Pod", ns).items()
    }


def counts(result):
    """The outcomes that occurred."""
    return {outcome: count for outcome, count in result["summary"].items() if count and outcome != "checked"}


def reasons(result):
    return {entry["name"]: entry["reason"] for entry in result["report"]["objects"]}


def warnings(result):
    return "\n".join(result["report"]["warnings"])
