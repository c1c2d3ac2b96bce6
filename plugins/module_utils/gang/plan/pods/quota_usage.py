"""A pod's size under the names that a ResourceQuota uses, which is how Volcano sizes an ordinary pod's group."""

from __future__ import annotations

from fractions import Fraction

from ....kube.objects import Json
from ....kube.pod_resources import pod_limits, pod_requests
from ....kube.quantity import Amounts

_COMPUTE = ("cpu", "memory", "ephemeral-storage")


def quota_usage(spec: Json) -> Amounts:
    usage = {"count/pods": Fraction(1), "pods": Fraction(1)}
    for name, value in pod_requests(spec).items():
        if name in _COMPUTE or name.startswith("hugepages-") or _is_extended(name):
            usage |= {name: value, f"requests.{name}": value}
    return usage | {f"limits.{name}": value for name, value in pod_limits(spec).items() if name in _COMPUTE}


def _is_extended(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name
