"""What an admin should know about an import that can go ahead."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...kinds.owners import Owner, Owners
from ...kube.reasons import Code, Reason
from ...task.report import SKIPPED
from ...task.text import some_of
from ..admission.eligibility import selects_namespace
from ..admission.policies import WITHIN, policy_of, reclaimers
from ..api import marks
from ..api.settings import Settings
from ..api.versions import NEWEST_KNOWN
from ..model.snapshot import Catalog, Snapshot
from ..model.work import Work
from ..reasons.selection import NO_MAPPING, WorkloadDrift
from .charging.forecast import Quota
from .charging.priority import DEFAULT_CLASS, DEFAULTING
from .plan import Plan, Verdict
from .risks.now import describe_overrun
from .risks.placement import about_placement
from .steps import Enqueue, Import, Mend

# The other reasons for drift have a remedy of their own.
_AFTER_DRIFT: dict[Code, str] = {
    WorkloadDrift.DRIFT: "It is left to Kueue, which stops such work where it is watching.",
    WorkloadDrift.MISPLACED: "Kueue counts it in the wrong place. To correct that, undo it and import it again.",
}
_UNWATCHED = "so finished work holds quota until the next run sweeps it, and is not stopped when preempted"


def warnings_about(plan: Plan[Import], quotas: Sequence[Quota], snapshot: Snapshot) -> tuple[str, ...]:
    return (
        *_about_verdicts(plan.verdicts),
        *_about_steps(plan.steps),
        *_about_quota(plan.steps, quotas, snapshot),
        *about_selectors(plan.all_steps, snapshot),
        *about_placement(plan.steps, snapshot),
        *_about_kueue(plan.steps, snapshot, snapshot.settings),
        *_about_version(plan.steps, snapshot.catalog, snapshot.settings),
        *_about_default_queues(plan.steps, snapshot),
        *_about_unreadable_owners(plan.steps, snapshot.owners),
    )


def _about_verdicts(verdicts: Sequence[tuple[Work, Verdict]]) -> Iterator[str]:
    if names := [work.title for work, verdict in verdicts if verdict.exposed]:
        yield (
            f"{some_of(names)}: skipped, but it has Kueue's labels and no admitted Workload, so Kueue stops it where "
            "it is watching. Import it, or take the labels off."
        )
    if names := [work.title for work, verdict in verdicts if verdict.stays]:
        yield f"{some_of(names)}: a rule skips it, but it is already imported, and stays so. To take it back, undo it."
    skipped = ((work, verdict.reason) for work, verdict in verdicts if verdict.outcome == SKIPPED)
    if names := [work.title for work, reason in skipped if reason and reason.code in NO_MAPPING]:
        yield f"{some_of(names)}: it has no mapping, and stays outside the queues. Map it, or skip it with a rule."
    drifted: dict[Reason, list[str]] = defaultdict(list)
    for work, verdict in verdicts:
        if verdict.drift and verdict.reason:
            drifted[verdict.reason].append(work.title)
    for reason, names in drifted.items():
        yield f"{some_of(names)}: {reason} {_AFTER_DRIFT.get(reason.code, '')}".rstrip()


def _about_steps(steps: Sequence[Import]) -> Iterator[str]:
    flaws: dict[Reason | None, list[str]] = defaultdict(list)
    for step in steps:
        if isinstance(step, Mend):
            flaws[step.flaw].append(step.work.title)
    for flaw, names in flaws.items():
        yield f"{some_of(names)}: {flaw} A real run mends that, and restarts nothing."
    if names := [each.work.title for each in steps if each.needs_admission and each.work.lead.max_seconds]:
        yield f"{some_of(names)}: Kueue stops it when its {marks.MAX_EXEC_TIME} have passed, counted from the import."


def _about_quota(steps: Sequence[Import], quotas: Sequence[Quota], snapshot: Snapshot) -> Iterator[str]:
    for quota in quotas:
        if quota.over and not quota.borrows and quota.after > quota.before:
            yield f"{describe_overrun(quota)} It can borrow no more, so new work will wait."
    for name in sorted({step.cluster_queue for step in steps}):
        queue = snapshot.catalog.cluster_queues.get(name)
        if queue and (policy_of(queue, WITHIN) or reclaimers(snapshot.catalog, name)):
            yield f"Preemption is on for ClusterQueue {name}: imported work can be preempted like any other."
    if steps and not snapshot.sees_all:
        yield "Workloads in other namespaces may not be listed, so the quota forecast leaves them out."


def about_selectors(steps: Sequence[Import | Enqueue], snapshot: Snapshot) -> Iterator[str]:
    for name, namespace in sorted({(step.cluster_queue, step.work.namespace) for step in steps}):
        queue = snapshot.catalog.cluster_queues.get(name)
        labels = snapshot.namespaces[namespace]
        if queue and labels is not None and not selects_namespace(queue, labels):
            yield (
                f"The namespaceSelector of ClusterQueue {name} does not match {namespace}. Its quota is charged all "
                "the same, but no new or preempted work from there will be admitted."
            )


def _about_kueue(steps: Sequence[Import], snapshot: Snapshot, settings: Settings) -> Iterator[str]:
    if settings.unknown:
        if steps:
            yield (
                f"{settings.unknown}, so its excluded resources and transformations are not applied, and it may not be "
                "watching this work. Set kueue_namespace, or allow reading it."
            )
        return
    for kind, framework in sorted({(step.work.kind.name, step.work.kind.framework) for step in steps}):
        if framework not in settings.frameworks:
            yield f"Kueue is not watching the kind {kind} (its integration {framework} is off), {_UNWATCHED}."
    namespaces = sorted({step.work.namespace for step in steps})
    if outside := [name for name in namespaces if not settings.watches_namespace(snapshot.namespaces[name])]:
        yield f"Kueue is not watching the namespace {some_of(outside)} (managedJobsNamespaceSelector), {_UNWATCHED}."


def _about_version(steps: Sequence[Import], catalog: Catalog, settings: Settings) -> Iterator[str]:
    if settings.is_newer_than_known:
        yield (
            f"Kueue {settings.version} is newer than {NEWEST_KNOWN[0]}.{NEWEST_KNOWN[1]}, the last that is known "
            "here. A real run has it confirm the pod sets of each kind that the run may create. "
            "Upgrade batchops.scheduling."
        )
    in_doubt = DEFAULT_CLASS in catalog.workload_priority_classes and settings.gate(DEFAULTING) is None
    if in_doubt and any(marks.PRIORITY_CLASS not in step.work.lead.labels for step in steps):
        yield (
            f"Whether Kueue gives new work the WorkloadPriorityClass {DEFAULT_CLASS} could not be told, so imported "
            "work gets it where that raises its priority. Set kueue_version."
        )


def _about_default_queues(steps: Sequence[Import], snapshot: Snapshot) -> Iterator[str]:
    namespaces = {step.work.namespace for step in steps}
    if names := sorted(name for name in namespaces if (name, "default") in snapshot.queues):
        yield (
            f"A LocalQueue in {some_of(names)} is named default. Kueue puts all new work there into it, and refuses "
            "every edit of a Deployment or StatefulSet that runs without a queue label. Give it another name."
        )


def _about_unreadable_owners(steps: Sequence[Import], owners: Owners[Owner]) -> Iterator[str]:
    kinds = {ref.kind for step in steps for ref in owners.chain(step.work.lead.controller)}
    for kind in sorted(kinds & owners.unreadable):
        yield f"Objects of the kind {kind} may not be listed, so a queue label on them would go unnoticed."
