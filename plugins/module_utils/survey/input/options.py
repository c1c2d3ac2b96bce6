"""The options of kueue_survey_info."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from ...kube.errors import Failure
from ...kube.names import is_system_namespace, require_label_key
from ...kube.objects import Json

SURVEY_ARGS: Json = {
    "team_label": {"type": "str"},
    "min_coverage": {"type": "dict", "default": {}},
    "proposal_dir": {"type": "str"},
    "kueue_namespace": {"type": "str", "default": "kueue-system"},
    "kueue_version": {"type": "raw"},
}
_SYSTEM_NAMES = ("kueue-system", "volcano-system")
# By their usual names. None that may run users' work, such as kubeflow or argo, belongs here.
_ADD_ONS = (
    *("argocd", "flux-system", "cert-manager", "external-dns", "external-secrets", "gatekeeper-system", "kyverno"),
    *("gpu-operator", "nvidia-gpu-operator", "nvidia-device-plugin", "nvidia-network-operator"),
    *("calico-system", "tigera-operator", "ingress-nginx", "istio-system", "monitoring", "amazon-cloudwatch"),
    *("karpenter", "keda", "node-feature-discovery", "jobset-system", "lws-system"),
)


@dataclass(frozen=True, slots=True)
class SurveyOptions:
    team_label: str = ""
    # Percent by resource.
    min_coverage: dict[str, float] = field(default_factory=dict)
    proposal_dir: str = ""


def survey_options(params: Json) -> SurveyOptions:
    if params["team_label"]:
        require_label_key(params["team_label"], "team_label")
    least = {str(resource): _percent(resource, value) for resource, value in (params["min_coverage"] or {}).items()}
    return SurveyOptions(params["team_label"] or "", least, params["proposal_dir"] or "")


def is_system(namespace: str, kueue_namespace: str) -> bool:
    return is_system_namespace(namespace) or namespace in (*_SYSTEM_NAMES, *_ADD_ONS, kueue_namespace)


def _percent(resource: str, value: object) -> float:
    with suppress(ValueError):
        percent = float(str(value).strip().removesuffix("%"))
        if 0 <= percent <= 100:
            return percent
    raise Failure(f"min_coverage has {value!r} for {resource}. Give a percentage from 0 to 100, such as 95.")
