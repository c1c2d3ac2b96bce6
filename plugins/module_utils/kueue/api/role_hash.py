"""The name of a pod's role in its group.

It must be the hash that Kueue computes, or a pod made later to replace a member would never be let in.
"""

from __future__ import annotations

import hashlib
import json

from ...kube.objects import Json, dig

_POD_FIELDS = (
    "affinity",
    "nodeSelector",
    "overhead",
    "priority",
    "resourceClaims",
    "runtimeClassName",
    "tolerations",
    "topologySpreadConstraints",
)
_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def role_hash(spec: Json) -> str:
    """Kueue's role hash of a pod spec. That must come from the API server, whose order of keys Kueue hashes."""
    shape = {field: spec.get(field) for field in _POD_FIELDS}
    for field in ("containers", "initContainers"):
        containers = [
            {"ports": container.get("ports"), "resources": {"requests": dig(container, "resources", "requests")}}
            for container in spec.get(field) or []
        ]
        shape[field] = containers or None
    if "resources" in spec:
        shape["resources"] = dig(spec, "resources", "requests")
    text = json.dumps({"spec": dict(sorted(shape.items()))}, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.translate(_GO_ESCAPES).encode()).hexdigest()[:8]
