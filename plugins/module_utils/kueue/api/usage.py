"""What Kueue charges for one pod."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

from ...kube.objects import Json, dig
from ...kube.pod_resources import pod_total, stated
from ...kube.quantity import Amounts, add, parse_amounts, times
from .versions import PREFERS_LIMIT_TO_DEFAULT, TRANSFORMS_BEFORE_EXCLUDING, Version


def requests_of(
    spec: Json, limit_ranges: Sequence[Json], overheads: dict[str, Json], version: Version | None
) -> Amounts:
    """What one pod requests, with its overhead and the defaults of limits and LimitRanges.

    A job's template is not defaulted as a pod is, so Kueue does that itself. Older releases have their own order.
    """
    default_limits: Amounts = {}
    default_requests: Amounts = {}
    for limit_range in limit_ranges:
        for item in dig(limit_range, "spec", "limits") or []:
            if item.get("type") == "Container":
                default_limits = parse_amounts(item.get("default")) | default_limits
                default_requests = parse_amounts(item.get("defaultRequest")) | default_requests

    def of_container(container: Json) -> Amounts:
        limits, requests = stated(container, "limits"), stated(container, "requests")
        if version and version >= PREFERS_LIMIT_TO_DEFAULT:
            return default_limits | default_requests | limits | requests
        return default_limits | limits | default_requests | requests

    total = pod_total(spec, of_container, lambda pod: stated(pod, "limits") | stated(pod, "requests"))
    return add(total, parse_amounts(spec.get("overhead") or overheads.get(spec.get("runtimeClassName", ""))))


def charged(
    requests: Amounts, excluded_prefixes: tuple[str, ...], transformations: Sequence[Json], version: Version | None
) -> Amounts:
    """What counts against quota of these requests, after Kueue's exclusions and transformations."""
    retained = {name: amount for name, amount in requests.items() if not name.startswith(excluded_prefixes)}
    inputs = requests if version and version >= TRANSFORMS_BEFORE_EXCLUDING else dict(retained)
    generated: Amounts = {}
    last_rules = {rule["input"]: rule for rule in transformations if rule["input"] in inputs}
    for rule in last_rules.values():
        amount = inputs[rule["input"]] * inputs.get(rule.get("multiplyBy") or "", 1)
        generated = add(generated, times(parse_amounts(rule.get("outputs")), amount))
        if rule.get("strategy") == "Replace":
            retained.pop(rule["input"], None)
    # A negative output is an allowance: it offsets other outputs, never what the pod itself asks for.
    total = add(retained, {name: max(amount, Fraction(0)) for name, amount in generated.items()})
    return {name: _rounded_up(name, amount) for name, amount in total.items()}


def _rounded_up(resource: str, amount: Fraction) -> Fraction:
    steps = 1000 if resource == "cpu" else 1
    return Fraction(max(0, math.ceil(amount * steps)), steps)
