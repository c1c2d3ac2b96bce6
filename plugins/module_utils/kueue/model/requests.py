"""Comparing the topologyRequests of a Workload with those of its work, as Kueue does from 0.20 on."""

from __future__ import annotations

import json
from dataclasses import dataclass

from ...kube.objects import Json
from ..api.topology import is_constraint, running_request
from .work import Work
from .workloads import Workload


@dataclass(frozen=True, slots=True)
class Difference:
    """One pod set whose topologyRequest in the Workload is not the one that Kueue derives from the work."""

    pod_set: str
    stored: Json
    derived: Json
    assigned: bool

    @property
    def stops_work(self) -> bool:
        """Whether Kueue would stop the work for it. It does not as long as neither side asks for a topology."""
        return is_constraint(self.derived) or is_constraint(running_request(self.stored, assigned=self.assigned))

    @property
    def correction(self) -> Json:
        """The request that Kueue's own Workload would have, which lacks what Kueue adds with an assignment."""
        if self.assigned and self.derived.get("unconstrained") and not is_constraint(self.stored):
            return {field: value for field, value in self.derived.items() if field != "unconstrained"}
        return self.derived

    @property
    def can_be_corrected(self) -> bool:
        return running_request(self.correction, assigned=self.assigned) == self.derived


def request_differences(work: Work, workload: Workload) -> list[Difference]:
    """The pod sets, paired by position, whose requests differ. Of a pod group, Kueue compares only pod counts."""
    if work.is_group:
        return []
    differences = []
    for pod_set, (text, assigned) in zip(work.pod_sets, workload.requests, strict=False):
        if text == pod_set.ranks and not (assigned or pod_set.topology):
            continue  # the usual case, told without parsing
        stored, derived = json.loads(text), pod_set.topology_request
        if running_request(stored, assigned=assigned) != derived:
            differences.append(Difference(pod_set.name, stored, derived, assigned))
    return differences
