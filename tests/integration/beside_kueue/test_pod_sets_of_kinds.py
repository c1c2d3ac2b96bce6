"""Our pod sets against those that the manager gives a new job. Any field may be compared by a later Kueue."""

import os

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.abilities import Derived, Referring
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.registry import KINDS, kind_for
from ansible_collections.batchops.scheduling.plugins.module_utils.kinds.releases import known_release
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import parse_amounts
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.operated import Context, read_pod_sets

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.operators import CREW, GPU, LEAD, annotated, manifest, ray_cluster, replicated_job, runtime, template
from tests.support.real_kueue import RealManager
from tests.support.safety import QUEUE

ENV = [
    {"name": "A", "value": "new"},
    {"name": "B", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
    {"name": "C", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b", "optional": True}}},
    {"name": "D", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
]
SIDECAR = {"name": "logs", "image": "logs", "restartPolicy": "Always", "ports": [{"containerPort": 80}], "env": ENV}
PREFERRED = {"kueue.x-k8s.io/podset-preferred-topology": "kubernetes.io/hostname"}


def intricate(ns):
    """Jobs that use each rule, with their runtimes."""
    tolerant = ray_cluster(gcsFaultToleranceOptions={"redisAddress": "redis:6379"})
    tolerant["headGroupSpec"]["template"] = template({"cpu": "100m"})
    tolerant["workerGroupSpecs"][0]["numOfHosts"] = 2
    yield manifest("RayJob", ns, "sidecar", submissionMode="SidecarMode", rayClusterSpec=tolerant), None
    yield manifest("RayJob", ns, "own-submitter", submitterPodTemplate=template(CREW)), None
    yield manifest("RayService", ns, "tolerant", rayClusterConfig=tolerant), None
    yield manifest("MPIJob", ns, "uncounted", mpiReplicaSpecs={"Worker": {"template": template(CREW)}}), None

    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("data", "spark-local-dir-1", "unknown")]
    driver = {"memory": "2gb", "memoryLimit": "3Gi", "coreLimit": "2", "volumeMounts": mounts}
    driver |= {"sidecars": [SIDECAR, SIDECAR], "initContainers": [SIDECAR | {"name": "init"}]}
    yield (
        manifest("SparkApplication", ns, "full", driver=driver, volumes=[{"name": m["name"]} for m in mounts[:2]]),
        None,
    )

    wrapper = manifest("AppWrapper", ns, "odd")
    images = ("app", "Team/App", "host.io:5000/app", "app@sha256:" + "0" * 64, "app:latest@sha256:" + "0" * 64)
    wrapper["spec"]["components"][0]["template"]["spec"]["initContainers"] = [
        SIDECAR | {"name": f"c{n}", "image": image, "args": ["a"], "resources": {"limits": {"cpu": "1500u", GPU: 1}}}
        for n, image in enumerate(images)
    ]
    noted = {"pod-index-label": "example.com/rank", "sub-group-index-label": "example.com/job", "sub-group-count": "2"}
    for holder in (wrapper["spec"]["components"][1], wrapper["status"]["componentStatus"][1]):
        holder["podSets"][0]["annotations"] = {
            f"workload.codeflare.dev.appwrapper/tas-{k}": v for k, v in noted.items()
        }
    yield wrapper, None

    node = replicated_job("node", 1, CREW, "trainer", "node")
    node["template"]["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "A", "value": "old"}]
    model = replicated_job("model", 1, LEAD, "model-initializer", "model-initializer")
    trainer = {"numNodes": 3, "image": "mine", "command": ["run"], "env": ENV}
    trainer["resourcesPerNode"] = {"requests": {"memory": "8Gi"}}
    initializer = {"model": {"storageUri": "hf://model", "env": ENV, "secretRef": {"name": "key"}}}
    mpi = [replicated_job("launcher", 1, LEAD, "trainer", "node"), replicated_job("node", 2, CREW, container="node")]
    for name, jobs, policy in (
        ("torch", [model, node], {"torch": {}}),
        ("jax", [node], {"jax": {}}),
        ("xgboost", [node], {"xgboost": {}}),
        ("plain", [node], None),
        ("mpi", mpi, {"mpi": {}}),
        ("launcher-trains", mpi, {"mpi": {"runLauncherAsNode": True}}),
    ):
        yield (
            manifest("TrainJob", ns, name, trainer=trainer, initializer=initializer),
            runtime(ns, name, jobs, mlPolicy=policy),
        )


def of_default_kinds(ns):
    yield make.pod(ns, "usual", node=None)
    yield make.job(ns, "usual", pods=2)
    yield make.training_job("PyTorchJob", ns, "usual", {"Master": 1, "Worker": 2})
    yield make.training_job("TFJob", ns, "usual", {"PS": 1, "Worker": 2})


def compared(value, key=""):
    """As Kueue compares: amounts by value, and what is empty as if it were missing."""
    if key in ("requests", "limits"):
        return parse_amounts(value)
    if isinstance(value, dict):
        fields = {name: compared(each, name) for name, each in value.items() if (name, each) != ("divisor", "0")}
        return {name: each for name, each in fields.items() if each not in ({}, [])}
    return list(map(compared, value)) if isinstance(value, list) else value


def essence(pod_sets):
    """What every release of Kueue compares, and all that the stand-in derives."""
    keys = ("initContainers", "containers")
    return [
        (each["name"], each["count"], [compared(each["template"]["spec"].get(key, [])) for key in keys])
        for each in pod_sets
    ]


def as_stored(scene, kind, job, context):
    """Our pod sets of the job, as the API server would store them."""
    pod_sets = []
    for each in read_pod_sets(kind, job, context):
        pod_sets.append(each.unpack() | ({"topologyRequest": each.topology_request} if each.topology_request else {}))
    workload = {"kind": "Workload", "metadata": {"name": "ours"}, "spec": {"queueName": "nowhere", "podSets": pod_sets}}
    workload["apiVersion"] = scene.api.api_version("Workload")
    return scene.api.request("POST", scene.api.path("Workload", scene.ns) + "?dryRun=All", workload)["spec"]["podSets"]


@pytest.fixture
def kueue(manager):
    manager.run_with_all_kinds()
    return manager


@pytest.mark.parametrize("annotations", [{}, PREFERRED], ids=["flat", "topology"])
def test_ours_equal_the_managers(scene, kueue, annotations):
    api, ns, release = scene.api, scene.ns, known_release(kueue.version)
    cases = [
        (manifest(kind, ns, "usual"), runtime(ns, "usual") if kind == "TrainJob" else None) for kind in kueue.operated
    ]
    if isinstance(kueue, RealManager):
        cases += [case for case in intricate(ns) if case[0]["kind"] in kueue.operated]
        cases += [(each | {"apiVersion": api.api_version(each["kind"])}, None) for each in of_default_kinds(ns)]
    cases = [(annotated(obj, annotations), annotated(each, annotations)) for obj, each in cases]
    runtimes = {each["metadata"]["name"]: api.create(each) for _, each in cases if each}
    kueue.catch_up()
    for obj, _ in cases:
        obj["metadata"]["labels"] = {QUEUE: "nowhere"}
    jobs = api.create_all(obj | {"status": None} for obj, _ in cases)

    for job, (written, _) in zip(jobs, cases, strict=True):
        selector = f"kueue.x-k8s.io/job-uid={job['metadata']['uid']}"
        [workload] = wait_for(lambda s=selector: api.items("Workload", ns, s), f"the Workload of a {job['kind']}")
        kind = kind_for(job["apiVersion"], job["kind"], KINDS)
        rules = [kind.in_release(release) if release and isinstance(kind, Derived) else kind]
        # Unless the version is given, the manager may be a build of Kueue's main branch.
        rules += [] if os.environ.get("KUEUE_VERSION") else [kind]
        referred = {kind.references(job)[0]: runtimes[job["metadata"]["name"]]} if isinstance(kind, Referring) else {}
        job |= {"status": written["status"]}
        ours = [as_stored(scene, kind, job, Context(referred, rules=each)) for each in rules]
        likest = next((each for each in ours if essence(each) == essence(workload["spec"]["podSets"])), ours[0])
        view = compared if isinstance(kueue, RealManager) else essence
        assert view(likest) == view(workload["spec"]["podSets"]), (job["kind"], job["metadata"]["name"])
