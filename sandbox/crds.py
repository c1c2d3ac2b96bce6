"""The CRDs of a sandbox: compact ones of our own, or upstream's from the folder in BATCHOPS_CRDS."""

from __future__ import annotations

import os
import re
from pathlib import Path

import yaml

from .api import Json

KUEUE_FOLDERS = {"v1beta2": "kueue-v0.19", "v1beta1": "kueue-v0.14"}

_ANYTHING: Json = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
# Server-side apply merges conditions by type only if the schema says so.
_CONDITIONS: Json = {
    "type": "array",
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": ["type"],
    "items": {**_ANYTHING, "required": ["type"], "properties": {"type": {"type": "string"}}},
}


def definitions(kueue: str | None, *, others: bool = True, quick: bool = False) -> list[Json]:
    """Kueue's CRDs at this API version, and those of the operators and gang schedulers.

    With `quick`, Kubeflow's are compact too. Upstream's take most of the time of a server's start.
    """
    compact = [*(_kueue(kueue) if kueue else []), *(_others() if others else [])]
    kept = [crd for crd in compact if quick and crd["spec"]["group"] == "kubeflow.org"]
    return _upstream([crd for crd in compact if crd not in kept], kueue) + kept + (_large() if others else [])


def large_definitions() -> list[Json]:
    """Upstream's for JobSet, Trainer, Ray and their like. They are slow to install, so a sandbox starts without."""
    return _upstream(_large(), None)


def _upstream(compact: list[Json], kueue: str | None) -> list[Json]:
    by_name = {crd["metadata"]["name"]: crd for crd in compact}
    if root := os.environ.get("BATCHOPS_CRDS"):
        if not Path(root).is_dir():
            raise SystemExit(f"BATCHOPS_CRDS names {root}, which is no folder.")
        groups = {known["spec"]["group"] for known in compact}
        for path in sorted(Path(root).rglob("*.yaml")):
            if path.parent.name in set(KUEUE_FOLDERS.values()) - {KUEUE_FOLDERS.get(kueue or "")}:
                continue
            text = path.read_text()
            # The CRDs of other projects run to megabytes, which take seconds to parse.
            if groups.isdisjoint(re.findall(r"""group"?: *["']?([a-z0-9.-]+)""", text)):
                continue
            for crd in yaml.load_all(text, Loader=yaml.CSafeLoader):
                if crd and crd["spec"]["group"] in groups:
                    by_name[crd["metadata"]["name"]] = crd
    return list(by_name.values())


def _kueue(version: str) -> list[Json]:
    api_version = f"kueue.x-k8s.io/{version}"
    queue_defaults: Json = {"stopPolicy": "None"}
    return [
        compact_crd(api_version, "Workload", defaults={"active": True}),
        compact_crd(api_version, "LocalQueue", defaults=queue_defaults),
        compact_crd(api_version, "ClusterQueue", namespaced=False, defaults=queue_defaults),
        compact_crd(api_version, "ResourceFlavor", namespaced=False),
        compact_crd(api_version, "Cohort", namespaced=False),
        compact_crd(api_version, "Topology", namespaced=False),
        compact_crd(api_version, "AdmissionCheck", namespaced=False),
        compact_crd(api_version, "WorkloadPriorityClass", namespaced=False),
    ]


def _others() -> list[Json]:
    kubeflow = ("PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob")
    volcano_group: Json = {"queue": "default"}
    return [
        *(compact_crd("kubeflow.org/v1", kind) for kind in kubeflow),
        compact_crd("kubeflow.org/v2beta1", "MPIJob"),
        compact_crd("scheduling.x-k8s.io/v1alpha1", "PodGroup"),
        compact_crd("scheduling.volcano.sh/v1beta1", "PodGroup", status=False, defaults=volcano_group),
        compact_crd("scheduling.volcano.sh/v1beta1", "Queue", namespaced=False),
        compact_crd("batch.volcano.sh/v1alpha1", "Job", defaults={"maxRetry": 3}),
        compact_crd("bus.volcano.sh/v1alpha1", "Command", status=False),
    ]


def _large() -> list[Json]:
    trainer = "trainer.kubeflow.org/v1alpha1"
    return [
        compact_crd("jobset.x-k8s.io/v1alpha2", "JobSet"),
        compact_crd(trainer, "TrainJob"),
        compact_crd(trainer, "TrainingRuntime", status=False),
        compact_crd(trainer, "ClusterTrainingRuntime", namespaced=False, status=False),
        compact_crd("ray.io/v1", "RayCluster"),
        compact_crd("ray.io/v1", "RayJob", defaults={"submissionMode": "K8sJobMode"}),
        compact_crd("ray.io/v1", "RayService"),
        compact_crd("workload.codeflare.dev/v1beta2", "AppWrapper"),
        compact_crd("sparkoperator.k8s.io/v1beta2", "SparkApplication"),
        compact_crd("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", defaults={"replicas": 1}),
    ]


def compact_crd(
    api_version: str, kind: str, *, namespaced: bool = True, status: bool = True, defaults: Json | None = None
) -> Json:
    group, version = api_version.split("/")
    plural = re.sub("ys$", "ies", kind.lower() + ("es" if kind.endswith("s") else "s"))
    types = {bool: "boolean", int: "integer", str: "string"}
    spec = {name: {"type": types[type(value)], "default": value} for name, value in (defaults or {}).items()}
    properties = {
        "spec": {**_ANYTHING, "properties": spec},
        "status": {**_ANYTHING, "properties": {"conditions": _CONDITIONS} if group == "kueue.x-k8s.io" else {}},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        # A group under k8s.io, as Spark's is, must say whether Kubernetes has approved it.
        "metadata": {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": "Namespaced" if namespaced else "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}} if status else {},
                    "schema": {"openAPIV3Schema": {**_ANYTHING, "properties": properties}},
                }
            ],
        },
    }
