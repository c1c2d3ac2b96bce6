"""The name that Kueue gives a Workload."""

from __future__ import annotations

import hashlib
from functools import lru_cache

from ...kinds.abilities import Queueable

_LONGEST_NAME_STEM = 247


# Each step of a turn is asked for its name many times.
@lru_cache(maxsize=8192)
def workload_name(kind: Queueable, name: str, uid: str) -> str:
    identity = "\n".join((kind.name, kind.resource.group, name, uid))
    digest = hashlib.sha1(identity.encode(), usedforsecurity=False).hexdigest()
    # Kueue's own name would be invalid if the cut came after a dot. It finds the Workload by its owner.
    stem = f"{kind.name.lower()}-{name}"[:_LONGEST_NAME_STEM].rstrip(".")
    return f"{stem}-{digest[:5]}"
