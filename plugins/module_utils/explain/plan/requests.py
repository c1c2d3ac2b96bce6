"""From what work asks for to what Kueue would charge it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from fractions import Fraction

from ...kube.objects import Json, dig
from ...kube.pod_resources import pod_requests, stated
from ...kube.quantity import Amounts, format_quantity, larger, parse_amounts, times
from ...kueue.admission.state import PodSetRequest
from ...kueue.api.cluster_queues import covered_resources
from ...kueue.api.usage import requests_of
from ...kueue.api.versions import PREFERS_LIMIT_TO_DEFAULT
from ...kueue.plan.charging.demand import pod_usage
from ..model.applicant import Applicant, Ask
from ..model.cluster import Cluster


def requests_for(applicant: Applicant, ask: Ask, cluster: Cluster) -> Amounts:
    """What one pod requests once it has its defaults."""
    catalog = cluster.catalog
    # The API server gives a pod its defaults in the order that later releases of Kueue follow for a template.
    version = PREFERS_LIMIT_TO_DEFAULT if applicant.is_pod else cluster.settings.version
    limit_ranges = catalog.limit_ranges.get(applicant.subject.namespace, ())
    return requests_of(ask.pod_spec, limit_ranges, catalog.overheads, version)


def pod_set_request(applicant: Applicant, ask: Ask, cluster_queue: Json, cluster: Cluster) -> PodSetRequest:
    """The pod set as the model of admission takes it. Fails if its devices cannot be counted."""
    spec, settings = ask.pod_spec, cluster.settings
    if ask.charged and ask.pods:
        one_pod = times(parse_amounts(json.loads(ask.charged)), Fraction(1, ask.pods))
    else:
        requests = requests_for(applicant, ask, cluster)
        one_pod = pod_usage(requests, spec, applicant.subject.namespace, cluster.catalog, settings)
    if settings.ignores_uncovered:
        one_pod = {name: amount for name, amount in one_pod.items() if name in covered_resources(cluster_queue)}
    return PodSetRequest(ask.pods, one_pod, spec, ask.min_count, json.loads(ask.topology or "{}"))


def limit_problems(spec: Json, limit_ranges: list[Json]) -> Iterator[str]:
    """A clause for each way in which a pod's resources break their own limits, or those of its namespace."""
    items = [item for each in limit_ranges for item in dig(each, "spec", "limits") or ()]
    for container in (*spec["initContainers"], *spec["containers"]):
        requests, limits = stated(container, "requests"), stated(container, "limits")
        for name, amount in requests.items():
            if amount > limits.get(name, amount):
                yield f"A container requests more {name} than its limit"
        for item in items:
            if item.get("type") == "Container":
                yield from _out_of_range("A container", limits | requests, larger(requests, limits), item)
    for item in items:
        if item.get("type") == "Pod":
            yield from _out_of_range("Its pod", pod_requests(spec), pod_requests(spec), item)


def _out_of_range(who: str, least: Amounts, most: Amounts, item: Json) -> Iterator[str]:
    for name, bound in parse_amounts(item.get("max")).items():
        if most.get(name, bound) > bound:
            yield f"{who} asks for more than the {format_quantity(bound, name)} {name} that a LimitRange allows"
    for name, bound in parse_amounts(item.get("min")).items():
        if least.get(name, bound) < bound:
            yield f"{who} asks for less than the {format_quantity(bound, name)} {name} that a LimitRange requires"
