"""The disruption budget that a training job should have."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..kube.errors import Failure
from ..kube.objects import Json
from .blueprint import Blueprint
from .jobs import Job

_COUNT = re.compile(r"([0-9]{1,9})|(100|[0-9]{1,2})%")


@dataclass(frozen=True, slots=True)
class PodCount:
    number: int
    is_percentage: bool

    @classmethod
    def parse(cls, option: str, value: Any) -> PodCount | None:
        if value is None:
            return None
        found = _COUNT.fullmatch(str(value).strip())
        if not found:
            raise Failure(f"{option} is {value!r}. Give a whole number of pods, or a percentage from 0% to 100%.")
        return cls(int(found[1] or found[2]), is_percentage=found[2] is not None)

    def out_of(self, pods: int) -> int:
        """A percentage rounds up, as in Kubernetes."""
        return math.ceil(Fraction(self.number * pods, 100)) if self.is_percentage else min(self.number, pods)


@dataclass(frozen=True, slots=True)
class BudgetOptions:
    min_available: PodCount | None = None
    max_unavailable: PodCount | None = None

    @classmethod
    def parse(cls, params: Json) -> BudgetOptions:
        options = cls(*(PodCount.parse(name, params[name]) for name in ("min_available", "max_unavailable")))
        if options.min_available and options.max_unavailable:
            raise Failure("min_available and max_unavailable are both set. Remove one of them.")
        return options

    def least_of(self, job: Job, pods: int) -> int:
        if self.max_unavailable:
            return pods - self.max_unavailable.out_of(pods)
        return self.min_available.out_of(pods) if self.min_available else min(job.gang_size, pods)


def budget_for(job: Job, options: BudgetOptions, seen_succeeded: int) -> Blueprint:
    # Always an integer minAvailable: for the other forms Kubernetes needs a scale subresource, which jobs lack.
    # A pod that has succeeded is never Ready again, so a budget that counted it could not be met.
    least = options.least_of(job, job.pods_to_run(seen_succeeded))
    fields = {"spec.minAvailable": least, "spec.maxUnavailable": None, "spec.selector": job.pod_selector}
    return Blueprint([job.reference], fields)
