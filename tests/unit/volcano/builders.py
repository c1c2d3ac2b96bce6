"""Volcano's objects as plain JSON, for the tables and for a cluster alike."""

from sandbox import objects as make

JOB_TYPE = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job"}


def on(trigger, action, **more):
    """A policy for an event, several events or an exit code."""
    key = {str: "event", list: "events", int: "exitCode"}[type(trigger)]
    return {key: trigger, "action": action, **more}


def task(name="worker", replicas=2, *policies, **more):
    template = {"spec": make.pod_spec(restartPolicy="Never")}
    return {"name": name, "replicas": replicas, "policies": list(policies), "template": template, **more}


def job(*policies, ns="ml", name="train", phase="Running", tasks=None, labels=None, status=None, **spec):
    tasks = [task()] if tasks is None else tasks
    spec = {"minAvailable": sum(entry["replicas"] for entry in tasks), "maxRetry": 3, "queue": "default", **spec}
    return {
        **JOB_TYPE,
        "metadata": make.metadata(ns, name, labels, uid=f"uid-{name}"),
        "spec": {**spec, "tasks": tasks, "policies": list(policies)},
        "status": phase and {"state": {"phase": phase}, "minAvailable": spec["minAvailable"], **(status or {})},
    }


def pod_status(phase, *exit_codes, restarts=0, init_restarts=0):
    def container(name, count, state):
        return {"name": name, "image": "app", "imageID": "", "ready": False, "restartCount": count, "state": state}

    states = [{"terminated": {"exitCode": code}} for code in exit_codes] or [{"running": {}}]
    containers = [container(f"c{index}" if index else "main", restarts, state) for index, state in enumerate(states)]
    init = {"initContainerStatuses": [container("init", init_restarts, {})]} if init_restarts else {}
    return {"phase": phase, "containerStatuses": containers, **init}


def pod(owner, index=0, phase="Running", *exit_codes, task="worker", version=0, node="node", marks=None, **counts):
    namespace, name = owner["metadata"]["namespace"], owner["metadata"]["name"]
    labels = {"volcano.sh/job-name": name, "volcano.sh/task-spec": task}
    annotations = {**labels, "volcano.sh/job-version": str(version), **(marks or {})}
    status = pod_status(phase, *exit_codes, **counts)
    built = make.pod(
        namespace, f"{name}-{task}-{index}", labels, node=node, owner=owner, annotations=annotations, status=status
    )
    return with_metadata(built, uid=f"uid-{name}-{task}-{index}")


def pod_group(owner, phase):
    meta = owner["metadata"]
    name = f"{meta['name']}-{meta['uid']}"
    return {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": make.metadata(meta["namespace"], name, ownerReferences=make.owned_by(owner), uid=f"uid-{name}"),
        "spec": {"minMember": 1},
        "status": {"phase": phase},
    }


def command(owner, action, name="by-hand"):
    return {
        "apiVersion": "bus.volcano.sh/v1alpha1",
        "kind": "Command",
        "metadata": make.metadata(owner["metadata"]["namespace"], name, uid=f"uid-{name}"),
        "action": action,
        "target": make.owned_by(owner)[0],
    }


def with_metadata(obj, **metadata):
    return {**obj, "metadata": {**obj["metadata"], **metadata}}
