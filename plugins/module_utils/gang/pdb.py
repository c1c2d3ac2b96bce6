"""The pdb module: a disruption budget for each job."""

from __future__ import annotations

from collections.abc import Sequence

from ..kube.objects import Json, name_of, namespace_of
from ..kube.resources import Resource
from ..kube.selectors import Selector
from ..task.module import Run
from .blueprint import value_at
from .budgets import BudgetOptions, budget_for
from .jobs import Job
from .reporting import warn_about
from .survey import count_succeeded, survey_jobs
from .sync import read_existing, read_namespaces, rules_for, sync

BUDGETS = Resource("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget")


def sync_budgets(run: Run) -> None:
    options = BudgetOptions.parse(run.params)
    rules = rules_for(run, BUDGETS, "pdb")
    namespaces = read_namespaces(run)
    existing = read_existing(run.client, BUDGETS, namespaces)
    survey = survey_jobs(run, namespaces, rules)
    succeeded = count_succeeded(run.client, [] if rules.absent else survey.active)

    claims = survey.claims(existing, rules, lambda job: budget_for(job, options, succeeded[job.uid]))
    steps = sync(run, rules, claims, existing)

    least = {step.claim.owner["uid"]: value_at(step.after, "spec.minAvailable") for step in steps if step.in_place}
    protected = [job for job in survey.active if job.uid in least]
    if full := sum(0 < job.pods_to_run(succeeded[job.uid]) == least[job.uid] for job in protected):
        run.report.details += ["", f"  {full} full-size budget(s) block node drains until their jobs end."]
    warn_about(
        run.report,
        _also_covered(protected, [budget for budget in existing if not rules.made(budget)]),
        "another budget selects the same pods, and Kubernetes never evicts a pod that has two. Narrow the other one.",
    )


def _also_covered(jobs: Sequence[Job], budgets: Sequence[Json]) -> list[Job]:
    selectors: dict[str, dict[str, Selector]] = {}
    for budget in budgets:
        if (selector := value_at(budget, "spec.selector")) is not None:
            selectors.setdefault(namespace_of(budget), {})[name_of(budget)] = Selector.from_api(selector)
    return [
        job
        for job in jobs
        if any(
            selector.matches(labels)
            for labels in _pod_labels(job)
            for name, selector in selectors.get(job.namespace, {}).items()
            if name != job.name
        )
    ]


def _pod_labels(job: Job) -> list[dict[str, str]]:
    own = job.pod_selector.get("matchLabels") or {}
    return [
        (each.metadata.get("labels") or {}) | own | ({job.role_label: each.name.lower()} if each.name else {})
        for each in job.replica_types
    ]
