"""Seeded scenes for the explanation: a cohort scene, with work that waits, faults in its queues, and a manifest."""

import random

from sandbox import objects as make
from tests.support.cohort_scenes import FLAVORS, GPU, queue_objects, seeded_scene
from tests.support.safety import QUEUE

_LONG_AGO, _FAR_AHEAD = "2020-01-01T00:00:{:02}Z", "2099-01-01T00:00:00Z"
_FAULTS = ("local_hold", "no_local_queue", "no_cluster_queue", "no_check", "pending_check")
_ROOMY = {"allocatable": {"cpu": "64", GPU: "8", "pods": "100"}}
SHARED = [
    *FLAVORS,
    *({"kind": "WorkloadPriorityClass", "metadata": {"name": f"scene-{n}"}, "value": n} for n in range(4)),
    {
        "kind": "AdmissionCheck",
        "metadata": {"name": "scene-check"},
        "spec": {"controllerName": "example.com/nobody"},
        "status": {
            "conditions": [
                {
                    "type": "Active",
                    "status": "True",
                    "reason": "Test",
                    "message": "",
                    "lastTransitionTime": _LONG_AGO.format(0),
                }
            ]
        },
    },
    *(make.node(f"scene-{pool}", {"pool": pool, "zone": "x"}) | {"status": _ROOMY} for pool in "abc"),
]


def explain_scene(seed):
    scene, rng = seeded_scene(10_000 + seed), random.Random(seed)
    scene["strict"] = [name for name in scene["queues"] if rng.random() < (0.25 if name == "q0" else 0.1)]
    scene["fault"] = rng.choice(_FAULTS) if rng.random() < 0.08 else ""
    scene["waiting"] = []
    for _ in range(rng.choice([0, 1, 1, 2])):
        pod_set = {
            "count": rng.randint(1, 4),
            "requests": {"cpu": rng.randint(1, 3)},
            "spec": scene["new"]["pod_sets"][0]["spec"],
        }
        queue, state = rng.choice(["q0", *scene["queues"]]), rng.choice(["deactivated", "backed_off", *[""] * 8])
        scene["waiting"].append({"queue": queue, "priority": rng.randint(0, 3), "pod_sets": [pod_set], "state": state})
    return scene


def queues_of(scene, ns):
    """Its Cohorts, ClusterQueues and LocalQueues. A LocalQueue has the name of its ClusterQueue."""
    name, fault = scene["name"], scene["fault"]
    objects = {obj["metadata"]["name"]: obj for obj in queue_objects(scene)}
    local = {each: make.local_queue(ns, f"{name}-{each}", f"{name}-{each}") for each in scene["queues"]}
    for each in scene["strict"]:
        objects[f"{name}-{each}"]["spec"]["queueingStrategy"] = "StrictFIFO"
    if fault.endswith("check"):
        check = "scene-check" if fault == "pending_check" else "scene-missing"
        objects[f"{name}-q0"]["spec"]["admissionChecksStrategy"] = {"admissionChecks": [{"name": check}]}
    elif fault == "local_hold":
        local["q0"]["spec"]["stopPolicy"] = "Hold"
    elif fault == "no_cluster_queue":
        local["q0"]["spec"]["clusterQueue"] = "scene-missing"
    elif fault == "no_local_queue":
        del local["q0"]
    return [*objects.values(), *local.values()]


def _pod_spec(pod_set, container="main"):
    requests = {resource: str(amount) for resource, amount in pod_set["requests"].items() if resource != "pods"}
    return make.pod_spec(requests, container, restartPolicy="Never", **pod_set["spec"])


def _workload(ns, name, queue, work):
    pod_sets = [
        {"name": f"p{index}", "count": each["count"], "template": {"spec": _pod_spec(each)}}
        for index, each in enumerate(work["pod_sets"])
    ]
    spec = {"queueName": queue, "priority": work["priority"], "podSets": pod_sets}
    return {"kind": "Workload", "metadata": make.metadata(ns, name), "spec": spec}


def _condition(name, status, second=0):
    return {
        "type": name,
        "status": status,
        "reason": "Test",
        "message": "",
        "lastTransitionTime": _LONG_AGO.format(second),
    }


def running_of(scene, ns):
    """They name no LocalQueue that exists, so none is admitted again."""
    for index, work in enumerate(scene["running"]):
        flavors = dict.fromkeys(work["usage"], work["flavor"])
        assignment = {"name": "p0", "count": 1, "flavors": flavors, "resourceUsage": work["usage"]}
        admission = {"clusterQueue": f"{scene['name']}-{work['queue']}", "podSetAssignments": [assignment]}
        types = ["QuotaReserved", "Admitted", "PodsReady", *(["Evicted"] if work["evicted"] else [])]
        status = {"admission": admission, "conditions": [_condition(name, "True", index) for name in types]}
        pod_sets = [{"count": 1, "requests": work["usage"], "spec": {}}]
        yield _workload(ns, f"{scene['name']}-r{index}", "none", work | {"pod_sets": pod_sets}) | {"status": status}


def waiting_of(scene, ns, *, back_off=True):
    for index, work in enumerate(scene["waiting"]):
        workload = _workload(ns, f"{scene['name']}-w{index}", f"{scene['name']}-{work['queue']}", work)
        workload["spec"]["active"] = work["state"] != "deactivated"
        if work["state"] == "backed_off" and back_off:
            workload["status"] = {"requeueState": {"count": 1, "requeueAt": _FAR_AHEAD}}
        yield workload


def manifest_of(scene, ns):
    """A Job that nobody runs or, for two pod sets, a PyTorchJob."""
    name, new = scene["name"], scene["new"]
    labels = {QUEUE: f"{name}-q0", "kueue.x-k8s.io/priority-class": f"scene-{new['priority']}"}
    if len(new["pod_sets"]) == 1:
        [pod_set] = new["pod_sets"]
        spec = {
            "parallelism": pod_set["count"],
            "managedBy": "example.com/nobody",
            "template": {"spec": _pod_spec(pod_set)},
        }
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": make.metadata(ns, name, labels), "spec": spec}
    roles = {
        role: {"replicas": each["count"], "template": {"spec": _pod_spec(each, "pytorch")}}
        for role, each in zip(("Master", "Worker"), new["pod_sets"], strict=True)
    }
    metadata = make.metadata(ns, name, labels)
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": metadata,
        "spec": {"pytorchReplicaSpecs": roles},
    }


def is_right(entry, kueue, evicted=()):
    """Whether an entry of the report agrees with what Kueue did. It marks no victim that is `evicted` already."""
    verdict, victims = entry["verdict"], {each["name"] for each in entry.get("victims", ())}
    if verdict == "unknown":
        return True
    if victims:
        return not kueue["flavors"] and victims - set(evicted) == set(kueue["preempted"])
    if verdict in ("starts", "stuck"):
        return kueue["admitted"] and entry["flavors"] == kueue["flavors"] and not kueue["preempted"]
    is_pending = not (kueue["flavors"] or kueue["preempted"])
    return is_pending and verdict == ("waits" if kueue["starts_when_idle"] else "never")


def evicted_in(scene):
    """The names of its running Workloads that are evicted from the start."""
    return [f"{scene['name']}-r{index}" for index, each in enumerate(scene["running"]) if each["evicted"]]
