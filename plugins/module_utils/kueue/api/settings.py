"""The parts of Kueue's own configuration that bear on an import."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...kinds.releases import Release
from ...kube.errors import Failure
from ...kube.libraries import yaml_library
from ...kube.objects import Json, dig
from ...kube.selectors import Requirement, Selector
from .versions import (
    GATES,
    NEWEST_KNOWN,
    RECOVERY_TIMEOUT_BY_DEFAULT,
    RENAMED_GATES,
    SERVES_V1BETA2,
    WAITS_FOR_PODS_BY_DEFAULT,
    Version,
)

WORKLOAD_HOOK = "vworkload.kb.io"

CONFIGURATION_KEY = "controller_manager_config.yaml"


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
    # The entry of deviceClassMappings for each DeviceClass.
    device_mappings: dict[str, Json] = field(default_factory=dict)
    # The section waitForPodsReady, if there is one.
    pods_ready: Json | None = None
    fair_sharing: bool = False
    # The feature gates that are set by name.
    gates: dict[str, bool] = field(default_factory=dict)
    namespace: str = ""
    version: Version | None = None
    # The version, if it is exactly that of a release whose rules are known.
    release: Release | None = None
    api_version: str = "v1beta2"

    def manages_namespace(self, labels: dict[str, str] | None) -> bool:
        """Whether managedJobsNamespaceSelector selects a namespace with these labels. True if they are unknown."""
        return labels is None or self.managed_namespaces.matches(labels)

    def watches_namespace(self, labels: dict[str, str] | None) -> bool:
        """Whether Kueue manages labelled work in a namespace with these labels. Older releases do everywhere."""
        return self.manages_namespace(labels) or not self.gate("ManagedJobsNamespaceSelectorAlwaysRespected")

    def is_at_least(self, version: Version) -> bool | None:
        """Whether Kueue has this version or a later one. None if that cannot be told."""
        if self.version:
            return self.version >= version
        if self.api_version == "v1beta1":
            return False if version >= SERVES_V1BETA2 else None
        return True if version <= SERVES_V1BETA2 else None

    @property
    def is_newer_than_known(self) -> bool:
        return bool(self.version and self.version[:2] > NEWEST_KNOWN[:2])

    @property
    def may_evict_unready(self) -> bool:
        """Whether Kueue may evict work that was ready once, and then is not for too long."""
        if self.gates.get("DisableWaitForPodsReady"):
            return False
        if self.unknown:
            return True
        if self.pods_ready is None:
            return self.is_at_least(WAITS_FOR_PODS_BY_DEFAULT) is not False
        if "recoveryTimeout" in self.pods_ready:
            return bool(re.search("[1-9]", str(self.pods_ready["recoveryTimeout"])))  # zero turns it off
        return self.is_at_least(RECOVERY_TIMEOUT_BY_DEFAULT) is not False

    def gate(self, name: str) -> bool | None:
        """Whether this feature gate is on, by name or by default. None if that cannot be told."""
        return self.gates.get(name, self.is_at_least(GATES[name]))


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
            device_mappings=_device_mappings(document),
            gates={
                RENAMED_GATES.get(name, name): value is True
                for name, value in (document.get("featureGates") or {}).items()
            },
            pods_ready=_pods_ready(document),
            fair_sharing=_section(document, "fairSharing") is not None,
            namespace=kueue_namespace,
        )
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise Failure(
            f"Kueue's configuration in {kueue_namespace} is not valid. Correct its {CONFIGURATION_KEY}."
        ) from None


def _device_mappings(document: Json) -> dict[str, Json]:
    mappings = {}
    for entry in dig(document, "resources", "deviceClassMappings") or ():
        for device_class in entry.get("deviceClassNames") or ():
            mappings[device_class] = {"name": entry["name"], "sources": entry.get("sources")}
    return mappings


def _section(document: Json, name: str) -> Json | None:
    """A section that switches something on, or None. In v1beta1 it counts only with `enable`."""
    section = document.get(name)
    if section is None or (str(document.get("apiVersion")).endswith("v1beta1") and not section.get("enable")):
        return None
    return dict(section)


def _pods_ready(document: Json) -> Json | None:
    """The section waitForPodsReady, or None. It blocks admission by default only where it has `enable`."""
    section = _section(document, "waitForPodsReady")
    return None if section is None else {"blockAdmission": "enable" in section} | section


def hooks_of(configurations: Iterable[Json]) -> list[Json]:
    return [hook for configuration in configurations for hook in configuration.get("webhooks") or []]
