"""The parts of Kueue's own configuration that bear on an import."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from ..kube.client import Client, Selection
from ..kube.errors import ApiError, Failure
from ..kube.libraries import yaml_library
from ..kube.objects import Json, dig, name_of
from ..kube.resources import CONFIG_MAPS, DEPLOYMENTS, Resource
from ..kube.selectors import Requirement, Selector
from .versions import GATES, SERVES_V1BETA2, Version, version_of_image

WEBHOOK_CONFIGURATIONS = Resource(
    "admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", False
)
WORKLOAD_HOOK = "vworkload.kb.io"

_CONFIGURATION_KEY = "controller_manager_config.yaml"
_WEBHOOK_SUFFIX = "validating-webhook-configuration"
_GATE = re.compile(r"[=, ]([A-Z]\w+)=((?i:true|false))")


@dataclass(frozen=True, slots=True)
class Settings:
    # Why the configuration could not be read; the fields that come from it then hold Kueue's defaults.
    unknown: str = ""
    frameworks: frozenset[str] = frozenset()
    managed_namespaces: Selector = field(default_factory=Selector)
    manages_unlabelled_jobs: bool = False
    excluded_prefixes: tuple[str, ...] = ()
    transformations: tuple[Json, ...] = ()
    ignores_uncovered: bool = False
    # The feature gates that are set by name.
    gates: dict[str, bool] = field(default_factory=dict)
    namespace: str = ""
    version: Version | None = None
    api_version: str = "v1beta2"

    def manages_namespace(self, labels: dict[str, str] | None) -> bool:
        """Whether managedJobsNamespaceSelector selects it."""
        return labels is None or self.managed_namespaces.matches(labels)

    def watches_namespace(self, labels: dict[str, str] | None) -> bool:
        """Older releases manage labelled work wherever it is."""
        return self.manages_namespace(labels) or not self.gate("ManagedJobsNamespaceSelectorAlwaysRespected")

    def is_at_least(self, version: Version) -> bool | None:
        """None if that cannot be told."""
        if self.version:
            return self.version >= version
        if self.api_version == "v1beta1":
            return False if version >= SERVES_V1BETA2 else None
        return True if version <= SERVES_V1BETA2 else None

    def gate(self, name: str) -> bool | None:
        """None if that cannot be told."""
        return self.gates.get(name, self.is_at_least(GATES[name]))


def read_webhook_configurations(client: Client) -> list[Json]:
    """All that we may see; an import can do without."""
    try:
        return client.list_all(Selection(WEBHOOK_CONFIGURATIONS))
    except ApiError as error:
        if error.forbidden:
            return []
        raise


def read_settings(client: Client, namespace: str, webhook_configurations: list[Json]) -> Settings:
    places = [(namespace, "kueue-manager-config")]
    # Helm gives all of Kueue's objects one prefix, and its webhook says where it runs.
    for configuration in webhook_configurations:
        for hook in configuration.get("webhooks") or []:
            if hook["name"] == WORKLOAD_HOOK:
                name = name_of(configuration).removesuffix(_WEBHOOK_SUFFIX) + "manager-config"
                places.insert(0, (dig(hook, "clientConfig", "service", "namespace") or namespace, name))
    forbidden = False
    for place in dict.fromkeys(places):
        try:
            text = dig(client.get(CONFIG_MAPS, *place), "data", _CONFIGURATION_KEY)
        except ApiError as error:
            if not error.forbidden:
                raise
            forbidden = True
            continue
        if text is not None:
            return parse_settings(text, place[0])
    problem = "may not be read" if forbidden else "was not found"
    return Settings(f"Kueue's ConfigMap {'/'.join(places[0])} {problem}", namespace=places[0][0])


def with_manager(client: Client, settings: Settings) -> Settings:
    """With the version and the gates that the manager's Deployment states, if it may be read."""
    try:
        deployments = client.list_all(Selection(DEPLOYMENTS, settings.namespace, "control-plane=controller-manager"))
    except ApiError as error:
        if not error.forbidden:
            raise
        return settings
    managers = [
        container
        for deployment in deployments
        for container in deployment["spec"]["template"]["spec"]["containers"]
        if container["name"] == "manager" and "kueue" in f"{name_of(deployment)} {container.get('image')}"
    ]
    versions = [version for each in managers if (version := version_of_image(each.get("image", "")))]
    arguments = " ".join(argument for each in managers for argument in each.get("args") or [])
    gates = {name: value.lower() == "true" for name, value in _GATE.findall(arguments)}
    return replace(settings, version=settings.version or min(versions, default=None), gates=settings.gates | gates)


def parse_settings(text: str, kueue_namespace: str) -> Settings:
    yaml = yaml_library()
    try:
        document = yaml.safe_load(text) or {}
        selector = document.get("managedJobsNamespaceSelector")
        by_default = Selector((Requirement("kubernetes.io/metadata.name", "NotIn", ("kube-system", kueue_namespace)),))
        return Settings(
            frameworks=frozenset(dig(document, "integrations", "frameworks") or ["batch/job"]),
            managed_namespaces=by_default if selector is None else Selector.from_api(selector),
            manages_unlabelled_jobs=bool(document.get("manageJobsWithoutQueueName")),
            excluded_prefixes=tuple(dig(document, "resources", "excludeResourcePrefixes") or ()),
            transformations=tuple(
                entry for entry in dig(document, "resources", "transformations") or () if entry["input"]
            ),
            ignores_uncovered=dig(document, "resources", "quotaCheckStrategy") == "IgnoreUndeclared",
            gates={name: value is True for name, value in (document.get("featureGates") or {}).items()},
            namespace=kueue_namespace,
        )
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise Failure(
            f"Kueue's configuration in {kueue_namespace} is not valid. Correct its {_CONFIGURATION_KEY}."
        ) from None
