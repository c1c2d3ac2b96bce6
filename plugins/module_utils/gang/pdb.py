"""The pdb module: a disruption budget for each job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..kube.client import Client, Selection
from ..kube.objects import Json, name_of, namespace_of, owners_of
from ..kube.resources import PODS, Resource
from ..kube.scope import scan_namespaces
from ..kube.selectors import Selector
from ..task.module import Run
from .blueprint import value_at
from .budgets import BudgetOptions, budget_for, pods_to_run
from .jobs import Job, JobsByPod
from .reporting import warn_about
from .survey import survey_jobs
from .sync import read_existing, read_namespaces, rules_for, sync

BUDGETS = Resource("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget")


def sync_budgets(run: Run) -> None:
    options = BudgetOptions.parse(run.params)
    rules = rules_for(run, BUDGETS, "pdb")
    namespaces = read_namespaces(run)
    existing = read_existing(run.client, BUDGETS, namespaces)
    survey = survey_jobs(run, namespaces, rules)
    succeeded = _count_succeeded(run.client, [] if rules.absent else survey.active)

    claims = survey.claims(existing, rules, lambda job: budget_for(job, options, succeeded[job.uid]))
    steps = sync(run, rules, claims, existing)

    least = {step.claim.owner["uid"]: value_at(step.after, "spec.minAvailable") for step in steps if step.in_place}
    protected = [job for job in survey.active if job.uid in least]
    if full := sum(0 < pods_to_run(job, succeeded[job.uid]) == least[job.uid] for job in protected):
        run.report.details += ["", f"  {full} full-size budget(s) block node drains until their jobs end."]
    warn_about(
        run.report,
        _also_covered(protected, [budget for budget in existing if not rules.made(budget)]),
        "another budget selects the same pods, and Kubernetes never evicts a pod that has two. Narrow the other one.",
    )


def _count_succeeded(client: Client, jobs: Sequence[Job]) -> Counter[str]:
    """By the job's UID."""
    index = JobsByPod(jobs)

    def digest(pod: Json) -> str | None:
        job = index.find(pod)
        # A namesake that ran earlier may have left pods behind, and they must not shrink this job's budget.
        return job.uid if job and all(owner["uid"] == job.uid for owner in owners_of(pod)) else None

    selection = Selection(PODS, fields="status.phase=Succeeded", metadata_only=True)
    return Counter(scan_namespaces(client, selection, {job.namespace for job in jobs}, digest))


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
