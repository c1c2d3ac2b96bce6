"""The disruption budget that a training job should have."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ....kube.errors import Failure
from ....kube.objects import Json
from ....kube.selectors import Selector
from ....labels.index import SelectorIndex
from ....sync.desired import Desired, value_at
from ....sync.plan import Existing, Need, Verdict
from ...reasons import Grouping
from .job import Job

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
        """This count as a number of pods, and at most `pods`. A percentage rounds up, as in Kubernetes."""
        return math.ceil(Fraction(self.number * pods, 100)) if self.is_percentage else min(self.number, pods)


@dataclass(frozen=True, slots=True)
class BudgetOptions:
    min_available: PodCount | None = None
    max_unavailable: PodCount | None = None
    # None leaves the field to Kubernetes, or to whoever else sets it.
    unhealthy_pod_eviction_policy: str | None = None

    @classmethod
    def parse(cls, params: Json) -> BudgetOptions:
        options = cls(
            PodCount.parse("min_available", params["min_available"]),
            PodCount.parse("max_unavailable", params["max_unavailable"]),
            params.get("unhealthy_pod_eviction_policy"),
        )
        if options.min_available and options.max_unavailable:
            raise Failure("min_available and max_unavailable are both set. Remove one of them.")
        return options

    def least_of(self, job: Job) -> int:
        """The minAvailable of the job's budget: from the options, else from the job's policy, else all its pods."""
        pods = job.pods_to_protect
        if self.max_unavailable:
            return pods - self.max_unavailable.out_of(pods)
        if self.min_available:
            return self.min_available.out_of(pods)
        if job.policy.get("minAvailable") is None:
            return pods
        return min(int(job.policy["minAvailable"]), pods)


def budget_need(job: Job, options: BudgetOptions) -> Need:
    """The job's budget. A suspended job gets none, but keeps one that it has, which protects it once it is resumed."""
    if job.suspended:
        return Verdict.LEAVE, Grouping.SUSPENDED()
    # Always an integer minAvailable: for the other forms Kubernetes needs a scale subresource, which jobs lack.
    # A pod that has succeeded is never Ready again, so a budget that counted it could not be met.
    least = options.least_of(job)
    fields: Json = {"spec.minAvailable": least, "spec.maxUnavailable": None, "spec.selector": job.pod_selector}
    if options.unhealthy_pod_eviction_policy:
        fields["spec.unhealthyPodEvictionPolicy"] = options.unhealthy_pod_eviction_policy
    return Desired([job.reference], fields), None


def also_covered(jobs: Sequence[Job], budgets: Existing) -> list[Job]:
    """The jobs with pods that one of these budgets selects, other than the one with the job's name."""
    selectors = []
    for (namespace, name), budget in budgets.items():
        selector = value_at(budget, "spec.selector")
        if selector is not None:
            selectors.append(([namespace], Selector.from_api(selector), name))
    index = SelectorIndex(selectors)

    def is_covered(job: Job) -> bool:
        return any(name != job.name for pod in job.typical_pods() for name in index.selecting(pod))

    return [job for job in jobs if is_covered(job)]
