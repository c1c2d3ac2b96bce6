"""AppWrappers: any objects, queued as one. Kueue reads their pod templates through AppWrapper's own library."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..kube.errors import Failure
from ..kube.objects import Json, annotations_of, dig, is_terminating, is_true, labels_of, name_of
from ..kube.quantity import parse_amounts, parse_quantity
from ..kube.reasons import Reason
from ..kube.resources import Resource
from .abilities import Copyable, Derived, Wrapper
from .base import NOTHING, Referred, ReplicaType
from .reasons import KindRefusal

_STEP = re.compile(r"\.([^.\[]+)|\[([0-9]{1,9})\]")
_TOPOLOGY = "workload.codeflare.dev.appwrapper/tas-"
_RANK_LABELS = {
    "podIndexLabel": f"{_TOPOLOGY}pod-index-label",
    "subGroupIndexLabel": f"{_TOPOLOGY}sub-group-index-label",
}
_SUB_GROUP_COUNT = f"{_TOPOLOGY}sub-group-count"
_CONTAINERS = ("initContainers", "containers")
_POD_FIELDS = (
    *("nodeSelector", "nodeName", "affinity", "tolerations", "topologySpreadConstraints", "schedulerName"),
    *("restartPolicy", "dnsPolicy", "securityContext", "priorityClassName", "preemptionPolicy", "overhead"),
)
_POD_DEFAULTS: Json = {
    "restartPolicy": "Always",
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "preemptionPolicy": "PreemptLowerPriority",
}
# Not restartPolicy, so a sidecar counts as an init container.
_CONTAINER_FIELDS = (
    *("name", "image", "command", "args", "securityContext"),
    *("imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"),
)


class AppWrapper(Derived, Copyable, Wrapper):
    resource = Resource("workload.codeflare.dev", "v1beta2", "appwrappers", "AppWrapper")
    framework = "workload.codeflare.dev/appwrapper"
    has_child_jobs = True
    ready_condition = "PodsReady"

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return [
            ReplicaType(f"{name_of(obj)}-{index}", "", entry.get("replicas", 1), _as_kueue_sees(template))
            for index, (_, _, entry, template) in enumerate(_pod_templates(obj))
        ]

    def ranks(self, obj: Json, pod_set: str, referred: Referred = NOTHING) -> Json:
        """The topologyRequest fields for ranks, which the operator notes on each pod set whose kind it knows."""
        _, _, entry, _ = list(_pod_templates(obj))[int(pod_set.rpartition("-")[2])]
        noted = entry.get("annotations") or {}
        ranks: Json = {field: noted[key] for field, key in _RANK_LABELS.items() if key in noted}
        if re.fullmatch(r"[+-]?[0-9]{1,9}", noted.get(_SUB_GROUP_COUNT, "")):
            ranks["subGroupCount"] = int(noted[_SUB_GROUP_COUNT])
        return ranks

    def wrapped(self, obj: Json) -> list[tuple[str, str, Json, str]]:
        return [
            (f"{name_of(obj)}-{index}", status.get("name", ""), inner, entry["path"].removeprefix("template."))
            for index, (inner, status, entry, _) in enumerate(_pod_templates(obj))
        ]

    def is_finished(self, obj: Json) -> bool:
        phase = dig(obj, "status", "phase")
        return bool(phase == "Succeeded" or (phase == "Failed" and not is_true(obj, "ResourcesDeployed")))

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj) or dig(obj, "status", "phase") in ("Failed", "Terminating")

    def refusal(self, obj: Json, referred: Referred = NOTHING) -> Reason | None:
        if len(_statuses(obj)) != len(_components(obj)):
            return KindRefusal.POD_SETS_NOT_LISTED()
        specs = (each.template["spec"] for each in self.replica_types(obj))
        try:
            for spec in specs:
                for container in (*spec.get("initContainers", []), *spec.get("containers", [])):
                    for amounts in container["resources"].values():
                        parse_amounts(amounts)
        except Failure as failure:
            return KindRefusal.UNREADABLE_TEMPLATE(cause=failure.reason)
        return super().refusal(obj, referred)


def _components(obj: Json) -> list[Json]:
    return dig(obj, "spec", "components") or []


def _statuses(obj: Json) -> list[Json]:
    return dig(obj, "status", "componentStatus") or []


def _pod_templates(obj: Json) -> Iterator[tuple[Json, Json, Json, Json]]:
    """Yield (component's manifest, component's status, pod set entry, pod template) for each pod set.

    A path that leads to no template is passed over, as Kueue does.
    """
    for component, status in zip(_components(obj), _statuses(obj), strict=False):
        for entry in status.get("podSets") or []:
            template = _at(component, entry["path"])
            if isinstance(dig(template, "spec"), dict):
                yield component["template"], status, entry, template


def _at(value: Any, path: str) -> Any:
    """What a path such as template.spec.jobs[0].template leads to, if anything."""
    for key, index in _STEP.findall(f".{path}"):
        if key:
            value = dig(value, key)
        else:
            value = value[int(index)] if isinstance(value, list) and int(index) < len(value) else None
    return value


def _as_kueue_sees(template: Json) -> Json:
    """The pod template with only the fields that AppWrapper's library keeps, and with its defaults."""
    spec = _POD_DEFAULTS | {key: template["spec"][key] for key in _POD_FIELDS if template["spec"].get(key)}
    # The library sets the default, and drops any other value.
    if template["spec"].get("terminationGracePeriodSeconds") is None:
        spec["terminationGracePeriodSeconds"] = 30
    for key in _CONTAINERS:
        if containers := template["spec"].get(key):
            spec[key] = [_container(each) for each in containers]
    metadata = {"labels": _texts(labels_of(template)), "annotations": _texts(annotations_of(template))}
    return {"metadata": metadata, "spec": spec}


def _container(given: Json) -> Json:
    defaults = {
        "imagePullPolicy": "Always" if _is_latest(given.get("image") or "") else "IfNotPresent",
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
    }
    resources = {}
    for section in ("requests", "limits"):
        if amounts := dig(given, "resources", section):
            resources[section] = {name: _to_millis(value) for name, value in amounts.items()}
    kept = {key: given[key] for key in _CONTAINER_FIELDS if given.get(key) not in (None, "")}
    return defaults | kept | {"resources": resources}


def _is_latest(image: str) -> bool:
    """Whether the image has the tag `latest`, or has neither a tag nor a digest."""
    name, digest, _ = image.partition("@")
    folder, _, last = name.rpartition("/")
    repository, colon, tag = last.partition(":")
    # A name that does not parse has no tag. Only a registry's host may have capitals.
    host, _, path = folder.partition("/")
    has_registry = "." in host or ":" in host or host == "localhost"
    checked = (path if has_registry else folder) + repository
    if not re.fullmatch(r"[a-z0-9._/-]+", checked):
        return False
    return tag == "latest" if colon else not digest


def _to_millis(value: Any) -> Any:
    """Round a quantity up to thousandths, as text. A template may hold a bare 0.5, which a Workload may not."""
    try:
        millis = parse_quantity(value) * 1000
    except Failure:
        return value  # `refusal` tells of it
    return value if isinstance(value, str) and millis.denominator == 1 else f"{-(-millis // 1)}m"


def _texts(values: Json) -> dict[str, str]:
    return {key: value for key, value in values.items() if isinstance(value, str)}


APP_WRAPPER = AppWrapper()
