"""What Kueue charges for one pod."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from ...kube.objects import Json, dig
from ...kube.pod_resources import pod_total, stated
from ...kube.quantity import Amounts, add, parse_amounts, times


def requests_of(spec: Json, limit_ranges: Sequence[Json], overheads: dict[str, Json]) -> Amounts:
    """A job's template is not defaulted as a pod is, so Kueue does that itself, and in its own order."""
    default_limits: Amounts = {}
    default_requests: Amounts = {}
    for item in (item for each in limit_ranges for item in dig(each, "spec", "limits") or []):
        if item.get("type") == "Container":
            default_limits = parse_amounts(item.get("default")) | default_limits
            default_requests = parse_amounts(item.get("defaultRequest")) | default_requests
    total = pod_total(
        spec,
        lambda container: (
            default_limits | stated(container, "limits") | default_requests | stated(container, "requests")
        ),
        lambda pod: stated(pod, "limits") | stated(pod, "requests"),
    )
    return add(total, parse_amounts(spec.get("overhead") or overheads.get(spec.get("runtimeClassName", ""))))


def charged(requests: Amounts, excluded_prefixes: tuple[str, ...], transformations: Sequence[Json]) -> Amounts:
    kept = {name: amount for name, amount in requests.items() if not name.startswith(excluded_prefixes)}
    return {name: _rounded_up(name, amount) for name, amount in _transformed(kept, transformations).items()}


def _transformed(requests: Amounts, transformations: Sequence[Json]) -> Amounts:
    retained, generated = dict(requests), add()
    for rule in {rule["input"]: rule for rule in transformations if rule["input"] in requests}.values():
        amount = requests[rule["input"]] * requests.get(rule.get("multiplyBy") or "", 1)
        generated = add(generated, times(parse_amounts(rule.get("outputs")), amount))
        if rule.get("strategy") == "Replace":
            del retained[rule["input"]]
    # A negative output is an allowance: it offsets other outputs, never what the pod itself asks for.
    return add(retained, {name: max(amount, Fraction(0)) for name, amount in generated.items()})


def _rounded_up(resource: str, amount: Fraction) -> Fraction:
    steps = 1000 if resource == "cpu" else 1
    return Fraction(max(0, math.ceil(amount * steps)), steps)
