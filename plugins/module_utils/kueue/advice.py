"""What an admin should know about an import that can go ahead. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..kube.objects import dig
from ..kube.selectors import Selector
from ..task.text import some_of
from . import marks
from .admission import DEFAULT_CLASS, DEFAULTING
from .ancestors import Ancestry
from .catalog import Catalog
from .forecast import Quota
from .manifests import Task
from .risks import describe_overrun, preemption_policy, reclaimers
from .settings import Settings
from .survey import Survey
from .triage import Verdict
from .versions import OLDEST_SUPPORTED
from .work import Work

_NO_LABEL = "Do not give it the queue label: Kueue's webhook refuses that, and all its pods would restart."
_FUTURE_WORK = {
    "Deployment": f"Future pods of the Deployment {{}} will not be queued. {_NO_LABEL}",
    "StatefulSet": f"Future pods of the StatefulSet {{}} will not be queued. {_NO_LABEL}",
    "CronJob": "The next Job of the CronJob {} will not be queued. To queue it, give its jobTemplate the label.",
}
_UNWATCHED = "so finished work holds quota until the next run sweeps it, and is not stopped when preempted"


def about_exposed(verdicts: Sequence[tuple[Work, Verdict]]) -> Iterator[str]:
    if names := ["/".join(work.subject[1:]) for work, verdict in verdicts if verdict.exposed]:
        yield (
            f"{some_of(names)}: skipped, but it has Kueue's labels and no admitted Workload, so Kueue stops it where "
            "it is watching. Import it, or take the labels off."
        )


def about_time_limits(tasks: Sequence[Task]) -> Iterator[str]:
    if names := ["/".join(t.work.subject[1:]) for t in tasks if t.needs_admission and t.work.lead.max_seconds]:
        yield f"{some_of(names)}: Kueue stops it when its {marks.MAX_EXEC_TIME} have passed, counted from the import."


def about_drift(verdicts: Sequence[tuple[Work, Verdict]]) -> Iterator[str]:
    drifted: dict[str, list[str]] = {}
    for work, verdict in verdicts:
        if verdict.drift:
            drifted.setdefault(verdict.reason, []).append("/".join(work.subject[1:]))
    for reason, names in drifted.items():
        yield f"{some_of(names)}: {reason} It is left to Kueue, which stops such work where it is watching."


def about_quota(tasks: Sequence[Task], quotas: Sequence[Quota], survey: Survey, catalog: Catalog) -> Iterator[str]:
    for quota in quotas:
        if quota.over and quota.after > quota.before:
            yield f"{describe_overrun(quota)} New work will wait or borrow."
    for name, namespace in sorted({(task.cluster_queue, task.work.namespace) for task in tasks}):
        if (queue := catalog.cluster_queues.get(name)) is None:
            continue
        if preemption_policy(queue, "withinClusterQueue") != "Never" or reclaimers(catalog, name):
            yield f"Preemption is on for ClusterQueue {name}: imported work can be preempted like any other."
        selector, labels = dig(queue, "spec", "namespaceSelector"), survey.scope.labels[namespace]
        if labels is not None and (selector is None or not Selector.from_api(selector).matches(labels)):
            yield (
                f"The namespaceSelector of ClusterQueue {name} does not match {namespace}. Its quota is charged all "
                "the same, but no new or preempted work from there will be admitted."
            )
    if tasks and not survey.sees_all:
        yield "Workloads in other namespaces may not be listed, so the quota forecast leaves them out."


def about_kueue(tasks: Sequence[Task], survey: Survey, settings: Settings) -> Iterator[str]:
    if settings.unknown:
        if tasks:
            yield (
                f"{settings.unknown}, so its excluded resources and transformations are not applied, and it may not be "
                "watching this work. Set kueue_namespace, or allow reading it."
            )
        return
    for kind, framework in sorted({(task.work.kind.name, task.work.kind.framework) for task in tasks}):
        if framework not in settings.frameworks:
            yield f"Kueue is not watching the kind {kind} (its integration {framework} is off), {_UNWATCHED}."
    namespaces = sorted({task.work.namespace for task in tasks})
    if outside := [name for name in namespaces if not settings.watches_namespace(survey.scope.labels[name])]:
        yield f"Kueue is not watching the namespace {some_of(outside)} (managedJobsNamespaceSelector), {_UNWATCHED}."


def about_version(tasks: Sequence[Task], catalog: Catalog, settings: Settings) -> Iterator[str]:
    if tasks and settings.version and settings.version[:2] < OLDEST_SUPPORTED[:2]:
        yield f"Kueue {settings.version} is older than {OLDEST_SUPPORTED}, the oldest that is supported. Upgrade it."
    in_doubt = DEFAULT_CLASS in catalog.workload_priority_classes and settings.gate(DEFAULTING) is None
    if in_doubt and any(marks.PRIORITY_CLASS not in task.work.lead.labels for task in tasks):
        yield (
            f"Whether Kueue gives new work the WorkloadPriorityClass {DEFAULT_CLASS} could not be told, so imported "
            "work gets it where that raises its priority. Set kueue_version."
        )


def about_default_queues(tasks: Sequence[Task], survey: Survey) -> Iterator[str]:
    if names := sorted(name for name in {task.work.namespace for task in tasks} if (name, "default") in survey.queues):
        yield (
            f"A LocalQueue in {some_of(names)} is named default. Kueue puts all new work there into it, and refuses "
            "every edit of a Deployment or StatefulSet that runs without a queue label. Give it another name."
        )


def about_owners(tasks: Sequence[Task], ancestry: Ancestry) -> Iterator[str]:
    owners = {(ref.kind, f"{t.work.namespace}/{ref.name}") for t in tasks for ref in ancestry.chain(t.work.lead)}
    for kind, warning in _FUTURE_WORK.items():
        if names := sorted(name for each, name in owners if each == kind):
            yield warning.format(some_of(names))
    for kind in sorted({kind for kind, _ in owners} & ancestry.unreadable):
        yield f"Objects of the kind {kind} may not be listed, so a queue label on them would go unnoticed."
