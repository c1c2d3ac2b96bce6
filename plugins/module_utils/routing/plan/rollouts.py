"""Which routes are a run's own, on a cluster where several rollouts may each route some namespaces."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Rollout:
    """The runs that route the same namespaces, give or take those that were added or removed in between."""

    # What its bindings are marked with.
    name: str
    # The namespaces whose bindings it may change or delete, among them those that it no longer lists.
    bound: set[str]


def rollout_of(namespaces: Collection[str], rollouts: Mapping[str, str]) -> Rollout:
    """The rollout that a run on these namespaces continues or begins. `rollouts` has that of each bound namespace.

    A run that takes in the namespaces of several rollouts continues none of them, so their other routes stay.
    """
    listed = {namespace for namespace in namespaces if namespace in rollouts}
    met = {rollouts[namespace] for namespace in listed}
    if len(met) == 1 and (name := min(met)):
        return Rollout(name, {namespace for namespace, each in rollouts.items() if each == name})
    # The names in use go in, so that the new one is none of them.
    content = json.dumps([sorted(namespaces), sorted(rollouts.values())])
    return Rollout(hashlib.sha256(content.encode()).hexdigest()[:16], listed)
