"""The pdb module: a disruption budget for each job."""

from __future__ import annotations

from functools import partial

from ..kube.resources import Resource
from ..sync.apply.engine import read_existing, sync
from ..sync.desired import value_at
from ..sync.report import warn_about
from ..task.module import Run
from .plan.jobs.budget import BudgetOptions, also_covered, budget_need
from .plan.owners import why_ended
from .read.jobs import count_live_pods, read_jobs
from .read.owners import why_keep
from .read.scope import read_namespaces, rules_for

BUDGETS = Resource("policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget")


def sync_budgets(run: Run) -> None:
    options = BudgetOptions.parse(run.params)
    rules = rules_for(run, BUDGETS, "pdb")
    namespaces = read_namespaces(run)
    existing = read_existing(run.client, BUDGETS, namespaces)
    snapshot = read_jobs(run, namespaces, absent=rules.absent)
    if not rules.absent:
        count_live_pods(run.client, snapshot.active)
    claims = snapshot.claims(existing, rules, lambda job: budget_need(job, options))
    steps = sync(run, rules, claims, existing, partial(why_keep, why_ended))

    least = {step.claim.owner["uid"]: value_at(step.after, "spec.minAvailable") for step in steps if step.in_place}
    protected = [job for job in snapshot.active if job.uid in least]
    full = sum(job.pods_to_protect > 0 and job.pods_to_protect == least[job.uid] for job in protected)
    if full:
        run.report.details += ["", f"  {full} full-size budget(s) block node drains until their jobs end."]
    warn_about(
        run.report,
        [f"{job} (runs {job.seen_live}, spec {job.replicas})" for job in protected if job.seen_live > job.replicas],
        "the job has more pods than its spec asks for, so its budget counts the pods.",
    )
    warn_about(
        run.report,
        also_covered(protected, {key: budget for key, budget in existing.items() if not rules.made(budget)}),
        "another budget selects the same pods, and Kubernetes never evicts a pod that has two. Narrow the other one.",
    )
