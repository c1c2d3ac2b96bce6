"""What a pod asks for in all, by Kubernetes' rules."""

from __future__ import annotations

from collections.abc import Callable

from .objects import Json, dig
from .quantity import Amounts, add, larger, parse_amounts


def pod_requests(spec: Json) -> Amounts:
    return add(pod_total(spec, lambda holder: stated(holder, "requests")), parse_amounts(spec.get("overhead")))


def template_requests(spec: Json) -> Amounts:
    """What a pod made from this template will request. Kubernetes fills in each missing request from its limit."""
    requests = pod_total(
        spec,
        of_container=lambda container: stated(container, "limits") | stated(container, "requests"),
        of_pod=lambda pod: stated(pod, "requests"),
    )
    # A limit of the whole pod stands in only where no container asks for the resource.
    return add(stated(spec, "limits") | requests, parse_amounts(spec.get("overhead")))


def pod_limits(spec: Json) -> Amounts:
    """A pod's total limits. Overhead adds only to the limits that are set: no limit stays no limit."""
    limits = pod_total(spec, lambda holder: stated(holder, "limits"))
    return add(limits, {name: value for name, value in parse_amounts(spec.get("overhead")).items() if limits.get(name)})


def stated(holder: Json, field: str) -> Amounts:
    """The requests or limits of a container, or of a pod as a whole."""
    return parse_amounts(dig(holder, "resources", field))


def pod_total(
    spec: Json, of_container: Callable[[Json], Amounts], of_pod: Callable[[Json], Amounts] | None = None
) -> Amounts:
    """The peak over the pod's life, without overhead; pod-level resources replace it where they are given."""
    sidecars: Amounts = {}
    start_up: Amounts = {}
    for container in spec.get("initContainers") or []:
        running = add(sidecars, of_container(container))
        start_up = larger(start_up, running)
        if container.get("restartPolicy") == "Always":
            sidecars = running
    steady = add(sidecars, *map(of_container, spec.get("containers") or []))
    pod_level = (of_pod or of_container)(spec)
    return larger(steady, start_up) | {name: value for name, value in pod_level.items() if _is_pod_level(name)}


def _is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")
