"""Kubeflow Trainer's TrainJobs. Kueue derives their pod sets from the runtime, and never looks at the real JobSet.

Up to v0.19.2, Kueue lets `resourcesPerNode` replace the runtime's resources. Its main branch merges the two, and its
builds can pass for v0.19.2. So at that version, a job for which this matters needs Kueue's confirmation.

These are skipped: Flux and TorchTune jobs; `runtimePatches` that change containers; a runtime that is missing, or that
sets a variable, port or mount that Trainer sets too.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

from ..kube.objects import Json, dig, labels_of, namespace_of
from ..kube.reasons import Reason
from ..kube.resources import Resource
from .abilities import Derived, Prepared, Referring
from .base import NOTHING, Reference, Referred
from .jobset import JobSet, replicated_jobs
from .reasons import KindRefusal
from .releases import Release

_GROUP = "trainer.kubeflow.org"
RUNTIME = Resource(_GROUP, "v1alpha1", "trainingruntimes", "TrainingRuntime")
CLUSTER_RUNTIME = Resource(_GROUP, "v1alpha1", "clustertrainingruntimes", "ClusterTrainingRuntime", namespaced=False)
_STEP = f"{_GROUP}/trainjob-ancestor-step"
_NODE = "node"
_INITIALIZERS = {"dataset-initializer": "dataset", "model-initializer": "model"}
_KUEUE_PATCH: Json = {"manager": "kueue.x-k8s.io/manager", "trainingRuntimeSpec": {"template": {"spec": {}}}}
_PORT = 29500
# What Trainer's plugins set, by policy. If the runtime sets one too, theirs leaks into Kueue's pod sets.
_VARIABLES = {
    "torch": ("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK", "PET_MASTER_ADDR", "PET_MASTER_PORT"),
    "jax": ("JAX_NUM_PROCESSES", "JAX_PROCESS_ID", "JAX_COORDINATOR_ADDRESS"),
    "xgboost": ("DMLC_TRACKER_URI", "DMLC_TRACKER_PORT", "DMLC_TASK_ID", "DMLC_NUM_WORKER"),
    "mpi": (
        "OMPI_MCA_orte_default_hostfile",
        "OMPI_MCA_orte_keep_fqdn_hostnames",
        "OMPI_MCA_orte_set_default_slots",
        "OMPI_MCA_plm_rsh_args",
    ),
}


@dataclass(frozen=True)
class TrainJob(JobSet, Referring, Derived, Prepared):
    # Trainer v2.3 lays resourcesPerNode over the runtime's resources. Before, it took their place.
    merges_resources: bool = True

    resource = Resource(_GROUP, "v1alpha1", "trainjobs", "TrainJob")
    framework = f"{_GROUP}/trainjob"
    operator_hook = f"validator.trainjob.{_GROUP}"
    final_conditions = ("Complete", "Failed")
    status_field = "jobsStatus"
    template_path = ""

    def in_release(self, release: Release) -> Self | None:
        # Earlier releases resume a job through a field that Trainer has since dropped.
        return replace(self, merges_resources=False) if release >= (0, 17, 0) else None

    def references(self, obj: Json) -> list[Reference]:
        reference = obj["spec"]["runtimeRef"]
        if reference.get("kind") == RUNTIME.kind:
            return [(RUNTIME, namespace_of(obj), reference["name"])]
        return [(CLUSTER_RUNTIME, "", reference["name"])]

    def job_set(self, obj: Json, referred: Referred) -> Json:
        runtime = self._runtime(obj, referred)
        job_set: Json = deepcopy(runtime.get("template") or {})
        for entry in replicated_jobs(job_set):
            spec = entry.setdefault("template", {}).setdefault("spec", {})
            for patch in _patches(obj):
                if patch["name"] == entry["name"]:
                    spec["template"] = _overlaid(spec.get("template"), dig(patch, "template", "spec", "template") or {})
            spec["parallelism"] = spec["completions"] = _pod_count(entry, obj, runtime.get("mlPolicy"))
            self._configure(entry, obj, runtime.get("mlPolicy"))
        return job_set

    def has_own_groups(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return bool(self._runtime(obj, referred).get("podGroupPolicy"))

    def refusal(self, obj: Json, referred: Referred = NOTHING) -> Reason | None:
        [(resource, _, name)] = self.references(obj)
        if not self._runtime(obj, referred):
            return KindRefusal.RUNTIME_MISSING(kind=resource.kind, name=name)
        if obj["spec"].get("podTemplateOverrides") or obj["spec"].get("podSpecOverrides"):
            return KindRefusal.OLD_OVERRIDES()
        return super().refusal(obj, referred)

    def underivable(self, obj: Json, referred: Referred = NOTHING) -> str:
        runtime = self._runtime(obj, referred)
        policy, jobs = runtime.get("mlPolicy") or {}, replicated_jobs(runtime.get("template") or {})
        if "flux" in policy or dig(obj, "spec", "trainer", "command") == ["tune", "run"]:
            return "Trainer rewrites the command of a Flux or TorchTune job"
        names = {entry["name"] for entry in jobs}
        if any(_containers(patch) or patch["name"] not in names for patch in _patches(obj)):
            return "its runtimePatches change containers, or name a job that the runtime lacks"
        for entry in jobs:
            for container in _containers(entry):
                if clash := _clash(container, policy):
                    return f"its runtime sets {clash}, and so does Trainer"
        return ""

    def preparation(self, obj: Json) -> Json:
        # Kueue adds this when a job is created. Without it, an evicted job keeps its quota and never resumes.
        patches = obj["spec"].get("runtimePatches") or []
        if any(patch.get("manager") == _KUEUE_PATCH["manager"] for patch in patches):
            return {}
        return {"spec": {"runtimePatches": [*patches, _KUEUE_PATCH]}}

    def idle_copy(self, obj: Json, *, suspended: bool = True) -> Json:
        spec = super().idle_copy(obj, suspended=suspended)
        # Kueue adds its own, and a second would be refused.
        others = [patch for patch in spec.get("runtimePatches") or [] if patch["manager"] != _KUEUE_PATCH["manager"]]
        return spec | {"runtimePatches": others}

    def _runtime(self, obj: Json, referred: Referred) -> Json:
        return dig(referred.get(self.references(obj)[0]), "spec") or {}

    def _configure(self, entry: Json, obj: Json, policy: Json | None) -> None:
        """Give one of the runtime's jobs what the TrainJob says about it."""
        step, trainer = labels_of(entry["template"]).get(_STEP), obj["spec"].get("trainer") or {}
        containers = {each["name"]: each for each in dig(_pod_spec(entry), "containers") or []}
        if step == "trainer" or step in _INITIALIZERS:
            entry["replicas"] = 1
        if step in _INITIALIZERS and step in containers:
            _initialize(containers[step], dig(obj, "spec", "initializer", _INITIALIZERS[step]) or {})
        trains = step == "trainer" or (entry["name"] == _NODE and dig(policy, "mpi", "runLauncherAsNode"))
        if not trains or _NODE not in containers:
            return
        node, given = containers[_NODE], trainer.get("resourcesPerNode")
        if step == "trainer":
            node |= {key: trainer[key] for key in ("image", "command", "args") if key in trainer}
        _set_variables(node, trainer.get("env") or [])
        if self.merges_resources and given is not None and policy is not None:
            node["resources"] = _amounts(_overlaid(node.get("resources"), given))
        elif not self.merges_resources and _amounts(given or {}):
            node["resources"] = _amounts(given or {})


def is_trainer(entry: Json) -> bool:
    """Whether this job of a runtime is the one that a TrainJob's `trainer` describes."""
    return labels_of(entry["template"]).get(_STEP) == "trainer"


def _pod_count(entry: Json, obj: Json, policy: Json | None) -> int:
    """How many pods one of the runtime's jobs runs for this TrainJob."""
    trains, nodes = is_trainer(entry), dig(obj, "spec", "trainer", "numNodes")
    mpi = dig(policy, "mpi")
    takes_num_nodes = trains if mpi is None else entry["name"] == _NODE
    if nodes is not None and takes_num_nodes:
        return int(max(nodes - 1, 1) if dig(mpi, "runLauncherAsNode") else nodes)
    stated = policy.get("numNodes") if trains and policy is not None else entry["template"]["spec"].get("parallelism")
    return int(stated or 1)


def _initialize(container: Json, source: Json) -> None:
    uri = [{"name": "STORAGE_URI", "value": source["storageUri"]}] if "storageUri" in source else []
    _set_variables(container, [*uri, *source.get("env", [])])
    if "secretRef" in source:
        container["envFrom"] = [*container.get("envFrom", []), {"secretRef": source["secretRef"]}]


def _set_variables(container: Json, variables: list[Json]) -> None:
    for variable in deepcopy(variables):
        # Trainer copies a variable field by field, and forgets these.
        if "valueFrom" in variable:
            variable.pop("value", None)
            variable["valueFrom"].pop("fileKeyRef", None)
            variable["valueFrom"].get("fieldRef", {}).pop("apiVersion", None)
        env = container.setdefault("env", [])
        place = next((index for index, each in enumerate(env) if each["name"] == variable["name"]), len(env))
        env[place : place + 1] = [variable]


def _clash(container: Json, policy: Json) -> str:
    """Name the first variable, mount or port of the container that Trainer sets too; empty if there is none."""
    reserved = {name for plugin, names in _VARIABLES.items() if plugin in policy for name in names}
    found = [f"the variable {each['name']}" for each in container.get("env", []) if each["name"] in reserved]
    if container["name"] == _NODE and "mpi" in policy:
        paths = ("/etc/mpi", policy["mpi"].get("sshAuthMountPath", "/root/.ssh"))
        found += [f"a mount at {m['mountPath']}" for m in container.get("volumeMounts", []) if m["mountPath"] in paths]
    elif container["name"] == _NODE and reserved:
        # Trainer's port has no name, and takes the place of another that has none.
        ports = container.get("ports", [])
        found += ["a port" for each in ports if each["containerPort"] == _PORT or "name" not in each]
    return found[0] if found else ""


def _patches(obj: Json) -> list[Json]:
    """The replicated jobs in all of a TrainJob's runtimePatches."""
    templates = (dig(patch, "trainingRuntimeSpec", "template") for patch in obj["spec"].get("runtimePatches") or [])
    return [entry for template in templates for entry in replicated_jobs(template)]


def _pod_spec(entry: Json) -> Json:
    return dig(entry, "template", "spec", "template", "spec") or {}


def _containers(entry: Json) -> list[Json]:
    return [each for key in ("initContainers", "containers") for each in _pod_spec(entry).get(key) or []]


def _amounts(resources: Json) -> Json:
    return {key: resources[key] for key in ("requests", "limits") if key in resources}


def _overlaid(base: Json | None, patch: Json) -> Json:
    """Merge a patch into a copy of `base`. Containers are left out, since a patch never changes their resources."""
    merged = dict(base or {})
    for key in patch.keys() - {"containers", "initContainers"}:
        merged[key] = _overlaid(merged.get(key), patch[key]) if isinstance(patch[key], dict) else patch[key]
    return merged


TRAIN_JOB = TrainJob()
