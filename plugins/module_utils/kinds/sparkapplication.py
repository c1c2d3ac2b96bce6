"""The Spark operator's applications. They have no pod templates; Kueue makes some up from the fields that it knows."""

from __future__ import annotations

import re

from ..kube.errors import Failure
from ..kube.objects import Json, annotations_of, dig, is_terminating, labels_of
from ..kube.quantity import parse_amounts
from ..kube.reasons import Reason
from ..kube.resources import Resource
from .abilities import Derived
from .base import NOTHING, Referred, ReplicaType
from .reasons import KindRefusal, Resizing

_JAVA_UNIT = re.compile(r"([kmgtp])b?$")
_AMOUNTS = {"requests": ("coreRequest", "memory"), "limits": ("coreLimit", "memoryLimit")}


class SparkApplication(Derived):
    resource = Resource("sparkoperator.k8s.io", "v1beta2", "sparkapplications", "SparkApplication")
    framework = "sparkoperator.k8s.io/sparkapplication"
    role_label = "spark-role"
    since = (0, 17, 0)

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        counts = {"driver": 1, "executor": _executors(obj)}
        return [ReplicaType(role, "", count, _template(obj["spec"], role)) for role, count in counts.items()]

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        states = (dig(obj, "status", "executorState") or {}).values()
        return _state(obj) == "RUNNING" and sum(each in ("RUNNING", "COMPLETED") for each in states) >= _executors(obj)

    def is_finished(self, obj: Json) -> bool:
        return _state(obj) in ("COMPLETED", "FAILED", "SUBMISSION_FAILED")

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj) or _state(obj) in ("SUCCEEDING", "FAILING")

    def resizing(self, obj: Json) -> Reason | None:
        if str(dig(obj, "spec", "sparkConf", "spark.dynamicAllocation.enabled")).lower() == "true":
            return Resizing.DYNAMIC_EXECUTORS()
        return None

    def refusal(self, obj: Json, referred: Referred = NOTHING) -> Reason | None:
        if obj["spec"].get("mode") != "cluster":
            return KindRefusal.CLIENT_MODE()
        if dig(obj, "spec", "dynamicAllocation", "enabled"):
            return KindRefusal.DYNAMIC_ALLOCATION()
        for each in self.replica_types(obj):
            try:
                for amounts in each.template["spec"]["containers"][0]["resources"].values():
                    parse_amounts(amounts)
            except Failure:
                return KindRefusal.UNREADABLE_RESOURCES(role=each.name)
        return super().refusal(obj, referred)


def _state(obj: Json) -> str:
    return dig(obj, "status", "applicationState", "state") or ""


def _executors(obj: Json) -> int:
    return dig(obj, "spec", "executor", "instances") or 0


def _template(application: Json, role: str) -> Json:
    given = application.get(role) or {}
    volumes = {each["name"]: each for each in application.get("volumes") or []}
    mounts = [
        each
        for each in given.get("volumeMounts") or []
        if each["name"] in volumes and not each["name"].startswith("spark-local-dir-")
    ]
    main = {"name": f"spark-kubernetes-{role}", "resources": _resources(given)}
    if mounts:
        main["volumeMounts"] = mounts
    spec = {
        "containers": _distinct([main, *(given.get("sidecars") or [])]),
        "initContainers": _distinct(given.get("initContainers") or []),
        "volumes": [volumes[name] for name in dict.fromkeys(each["name"] for each in mounts)],
        **{key: given.get(key) for key in ("priorityClassName", "nodeSelector", "affinity", "tolerations")},
    }
    metadata = {
        "labels": labels_of(given.get("template") or {}) | (given.get("labels") or {}),
        "annotations": annotations_of(given.get("template") or {}) | (given.get("annotations") or {}),
    }
    return {"metadata": metadata, "spec": {key: value for key, value in spec.items() if value}}


def _resources(given: Json) -> Json:
    """The resources that Kueue counts for a role. It omits `cores` and memory overhead, which the real pods ask for."""
    resources: Json = {}
    for section, (cpu, memory) in _AMOUNTS.items():
        if cpu in given:
            resources.setdefault(section, {})["cpu"] = given[cpu]
        if memory in given:
            resources.setdefault(section, {})["memory"] = _quantity(given[memory])
    if dig(given, "gpu", "name") and given["gpu"].get("quantity", 0) > 0:
        resources.setdefault("limits", {})[given["gpu"]["name"]] = str(given["gpu"]["quantity"])
    return resources


def _quantity(memory: str) -> str:
    """Turn a Java size such as 2g into a Kubernetes quantity, as Kueue does."""
    # The unit is found in any case, but taken off only in lower case: 2G becomes 2GGi, which Kueue cannot parse.
    unit = _JAVA_UNIT.search(memory.lower())
    return f"{memory.removesuffix(unit[0])}{unit[1].upper()}i" if unit else memory


def _distinct(containers: list[Json]) -> list[Json]:
    """The first container of each name and image."""
    first: dict[tuple[str, str], Json] = {}
    for each in containers:
        first.setdefault((each["name"], each.get("image", "")), each)
    return list(first.values())


SPARK_APPLICATION = SparkApplication()
