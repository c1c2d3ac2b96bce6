"""The options of kueue_survey_info."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace

from ...kinds.registry import ALL
from ...kube.errors import Failure
from ...kube.names import is_system_namespace, require_label_key
from ...kube.objects import Json
from ...kueue.input.options import Options, import_options, with_defaults
from ..model.teams import OPERATOR_LABELS

SURVEY_ARGS: Json = {
    "team_label": {"type": "str"},
    "min_coverage": {"type": "dict", "default": {}},
    "import_report": {"type": "dict"},
    "planned_queues": {"type": "list", "elements": "dict"},
    "planned_routes": {"type": "dict"},
    "forecast": {"type": "bool", "default": True},
    "allow_late_work": {"type": "bool", "default": False},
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
    *("kubeflow-system", "mpi-operator", "spark-operator", "kuberay-operator", "kuberay-system", "appwrapper-system"),
    *("nvidia-dra-driver-gpu", "habana-ai-operator"),
)


@dataclass(frozen=True, slots=True)
class SurveyOptions:
    team_label: str = ""
    # Percent by resource.
    min_coverage: dict[str, float] = field(default_factory=dict)
    proposal_dir: str = ""
    import_report: Json | None = None
    forecast: bool = True
    allow_late_work: bool = False


def survey_options(params: Json) -> SurveyOptions:
    if params["team_label"]:
        require_label_key(params["team_label"], "team_label")
    least = {str(resource): _percent(resource, value) for resource, value in (params["min_coverage"] or {}).items()}
    if params["import_report"] and not {"dry_run", "failed", "objects"} <= params["import_report"].keys():
        raise Failure("import_report is no report of an import. Give it the report that kueue_import returns.")
    about_the_import = {name: params[name] for name in ("import_report", "forecast", "allow_late_work")}
    return SurveyOptions(params["team_label"] or "", least, params["proposal_dir"] or "", **about_the_import)


def reading_options(shared: Json, team_label: str) -> Options:
    """The options of an import that reads every kind, its controllers, and the labels that the survey goes by."""
    options = import_options(with_defaults(shared | {"kinds": [ALL], "queue_label": team_label}))
    mapping = replace(options.mapping, owner_keys=options.mapping.owner_keys.union(OPERATOR_LABELS))
    return replace(options, mapping=mapping, reads_controllers=True)


def is_system(namespace: str, kueue_namespace: str) -> bool:
    return is_system_namespace(namespace) or namespace in (*_SYSTEM_NAMES, *_ADD_ONS, kueue_namespace)


def _percent(resource: str, value: object) -> float:
    with suppress(ValueError):
        percent = float(str(value).strip().removesuffix("%"))
        if 0 <= percent <= 100:
            return percent
    raise Failure(f"min_coverage has {value!r} for {resource}. Give a percentage from 0 to 100, such as 95.")
