"""How the cluster's Kueue is set up, from its ConfigMap, its Deployment and its webhooks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ...kinds.releases import known_release
from ...kube.client import Client, Selection
from ...kube.errors import ForbiddenError, RefusedError
from ...kube.objects import Json, dig, name_of
from ...kube.resources import CONFIG_MAPS, DEPLOYMENTS, JOBS, Resource
from ..api import marks
from ..api.settings import CONFIGURATION_KEY, WORKLOAD_HOOK, Settings, parse_settings
from ..api.versions import parse_version, tag_of
from .discovery import if_allowed

WEBHOOK_CONFIGURATIONS = Resource(
    "admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", False
)


_WEBHOOK_SUFFIX = "validating-webhook-configuration"
_GATE = re.compile(r"[=, ]([A-Z]\w+)=((?i:true|false))")


def read_webhook_configurations(client: Client) -> list[Json]:
    """List the ValidatingWebhookConfigurations. Empty if that is forbidden, since an import can do without."""
    return if_allowed(lambda: client.list_all(Selection(WEBHOOK_CONFIGURATIONS))) or []


def configuration_places(namespace: str, webhook_configurations: Iterable[Json]) -> list[tuple[str, str]]:
    """The namespaces and names that Kueue's ConfigMap may have, the likeliest first."""
    places = [(namespace, "kueue-manager-config")]
    # Helm gives all of Kueue's objects one prefix, and its webhook says where it runs.
    for configuration in webhook_configurations:
        for hook in configuration.get("webhooks") or []:
            if hook["name"] == WORKLOAD_HOOK:
                name = name_of(configuration).removesuffix(_WEBHOOK_SUFFIX) + "manager-config"
                places.insert(0, (dig(hook, "clientConfig", "service", "namespace") or namespace, name))
    return places


def read_settings(client: Client, namespace: str, webhook_configurations: Iterable[Json]) -> Settings:
    """Read Kueue's ConfigMap. If it is missing or may not be read, return the defaults with the reason."""
    places = configuration_places(namespace, webhook_configurations)
    forbidden = False
    for place in dict.fromkeys(places):
        try:
            text = dig(client.get(CONFIG_MAPS, *place), "data", CONFIGURATION_KEY)
        except ForbiddenError:
            forbidden = True
            continue
        if text is not None:
            return parse_settings(text, place[0])
    problem = "may not be read" if forbidden else "was not found"
    return Settings(f"Kueue's ConfigMap {'/'.join(places[0])} {problem}", namespace=places[0][0])


def with_manager(client: Client, settings: Settings) -> Settings:
    """Return the settings with the version and gates that the manager's Deployment states, if it may be read."""
    selection = Selection(DEPLOYMENTS, settings.namespace, "control-plane=controller-manager")
    if (deployments := if_allowed(lambda: client.list_all(selection))) is None:
        return settings
    managers = []
    for deployment in deployments:
        for container in deployment["spec"]["template"]["spec"]["containers"]:
            if container["name"] == "manager" and "kueue" in f"{name_of(deployment)} {container.get('image')}":
                managers.append(container)
    tags = [tag_of(each.get("image", "")) for each in managers]
    versions = list(filter(None, map(parse_version, tags)))
    arguments = " ".join(argument for each in managers for argument in each.get("args") or [])
    gates = {name: value.lower() == "true" for name, value in _GATE.findall(arguments)}
    if not settings.version:
        # During an upgrade, either manager may be the one that looks.
        releases = set(map(known_release, tags))
        settings = replace(settings, release=releases.pop() if len(releases) == 1 else None)
    return replace(settings, version=settings.version or min(versions, default=None), gates=settings.gates | gates)


def new_job(client: Client, namespace: str) -> Json | None:
    """Create a Job as a dry run, to see what the running Kueue does, whatever its ConfigMap says. None if refused."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "probe"}]}
    # It must name no queue, to show what becomes of such Jobs. A route leaves alone whatever has a mark of Kueue's, and
    # Kueue reads this one only on pods.
    metadata = {"namespace": namespace, "generateName": "batchops-probe-", "annotations": {marks.ROLE_HASH: "probe"}}
    job = {"apiVersion": JOBS.api_version, "kind": JOBS.kind, "metadata": metadata, "spec": {"template": {"spec": pod}}}
    try:
        return client.create(JOBS, job, dry_run=True)
    except RefusedError:
        return None
