"""Reading the jobs in scope, and what their pods show of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import TypeVar

from ...kinds.abilities import Gang
from ...kinds.read.jobs import read_served, scan_jobs
from ...kinds.registry import ALL, GANGS
from ...kube.client import Client, Selection
from ...kube.errors import ApiError, Failure, ForbiddenError
from ...kube.objects import Json, controller_of, dig, is_terminating, name_of, owners_of
from ...kube.resources import PODS, PRIORITY_CLASSES
from ...kube.scope import scan_namespaces
from ...kube.selectors import Selector
from ...task.module import Run
from ..plan.jobs.claims import Snapshot
from ..plan.jobs.job import Job, index_by_pod_selector
from ..plan.jobs.links import JobLinks, PodLink
from ..plan.owners import may_go_unread
from ..plan.schedulers import Scheduler

T = TypeVar("T")

_NOT_ENDED = "status.phase!=Succeeded,status.phase!=Failed"


def read_jobs(run: Run, namespaces: Collection[str], *, absent: bool) -> Snapshot:
    selector = Selector.parse(run.params["label_selector"])
    named = run.params["kinds"] or ()
    kinds, jobs = _served(run, named, required=not absent), []
    for kind in list(kinds):
        try:
            jobs += scan_jobs(run.client, kind, namespaces, partial(Job, kind))
        except ApiError as error:
            if ALL in named:
                optional = isinstance(error, ForbiddenError)
            else:
                optional = not named and may_go_unread(kind.resource, error)
            if kind.name in named or len(kinds) == 1 or not optional:
                raise
            run.report.warn(f"{kind.name}s were left out. {error}")
            kinds.remove(kind)
    selected = sorted((job for job in jobs if selector.matches(job.labels)), key=lambda j: (j.created, j.kind.name))
    overreaching = _overreaching(run.client, [job for job in selected if job.manual_selector])
    narrowed = bool(selector.requirements or (named and ALL not in named))
    snapshot = Snapshot(selected, {kind.resource for kind in kinds}, {job.uid for job in jobs}, narrowed, overreaching)
    for job in _scan_pods(run.client, [] if absent else snapshot.active, _own_job, "status.phase=Succeeded"):
        job.seen_succeeded += 1
    return snapshot


def count_live_pods(client: Client, jobs: Collection[Job]) -> None:
    """Set each job's `seen_live` to the pods that its budget would select. Kubernetes counts them whoever owns them."""

    def digest(pod: Json, matching: list[Job]) -> list[Job] | None:
        return None if is_terminating(pod) else matching

    for selecting in _scan_pods(client, jobs, digest, _NOT_ENDED):
        for job in selecting:
            job.seen_live += 1


def count_pods_of_other_schedulers(
    client: Client, jobs: Collection[Job], scheduler_name: str
) -> Counter[tuple[str, str]]:
    """By the job's key, how many of its pods have not ended and name another scheduler."""
    fields = f"{_NOT_ENDED},spec.schedulerName!={scheduler_name}"
    return Counter(_scan_pods(client, jobs, lambda _pod, matching: matching[0].key, fields))


def read_priorities(client: Client) -> dict[str, int]:
    return dict(client.scan(Selection(PRIORITY_CLASSES), lambda each: (name_of(each), each.get("value", 0))).items)


def read_links(client: Client, jobs: Collection[Job], scheduler: Scheduler) -> dict[tuple[str, str], JobLinks]:
    """How the pods of each job are linked to groups now, by the job's key."""
    pods: dict[tuple[str, str], set[PodLink]] = {job.key: set() for job in jobs}

    def digest(pod: Json, matching: list[Job]) -> tuple[tuple[str, str], PodLink]:
        return matching[0].key, PodLink.of(pod, matching[0], scheduler)

    for key, link in _scan_pods(client, jobs, digest):
        pods[key].add(link)
    return {job.key: JobLinks(job, scheduler, pods[job.key]) for job in jobs}


def _own_job(pod: Json, matching: list[Job]) -> Job | None:
    """The first of the jobs that select the pod, unless it owns its pods directly and this has another owner."""
    # A namesake that ran earlier may have left pods behind, and they must not shrink this job's gang.
    job = matching[0]
    return job if all(owner["uid"] == job.uid or job.kind.runs_jobs for owner in owners_of(pod)) else None


def _overreaching(client: Client, jobs: Collection[Job]) -> set[str]:
    """The UIDs of the jobs whose selector is empty, or matches a pod that has another controller."""

    def digest(pod: Json, matching: list[Job]) -> list[str] | None:
        # A pod with no controller is the job's to adopt.
        controller = controller_of(pod)
        return [job.uid for job in matching if controller and controller["uid"] != job.uid] or None

    unbounded = {job.uid for job in jobs if not Selector.from_api(job.pod_selector).requirements}
    return unbounded.union(*_scan_pods(client, jobs, digest))


def _scan_pods(
    client: Client, jobs: Collection[Job], digest: Callable[[Json, list[Job]], T | None], fields: str | None = None
) -> list[T]:
    """List the pods that the jobs select, and collect `digest` of each pod and its jobs, the pod's controller first."""
    index = index_by_pod_selector(jobs)

    def with_jobs(pod: Json) -> T | None:
        matching = sorted(index.selecting(pod), key=lambda job: job.uid != dig(controller_of(pod), "uid"))
        return digest(pod, matching) if matching else None

    selection = Selection(PODS, fields=fields, metadata_only=True)
    return scan_namespaces(client, selection, {job.namespace for job in jobs}, with_jobs)


def _served(run: Run, named: Collection[str], *, required: bool) -> list[Gang]:
    """The wanted kinds that the cluster serves. If `required`, fails when a named one is missing, or all are."""
    usual = [kind for kind in GANGS if kind.established and not kind.built_in]
    wanted = [kind for kind in GANGS if kind.name in named or ALL in named] or usual
    served, unknown = read_served(run.client, wanted)
    for name, versions in sorted(unknown.items()):
        run.report.warn(
            f"{name}s were left out: the cluster serves them only in {', '.join(versions)}, which this release "
            "cannot read. Upgrade their operator, or batchops.scheduling."
        )
    served_names = {kind.name for kind in served}
    needed = [kind.name for kind in wanted if kind.name in named or not served]
    missing = dict.fromkeys(name for name in needed if name not in served_names)
    if required and missing:
        raise Failure(
            f"The cluster does not serve {', '.join(missing)} in a version that this release reads. "
            "Install the operator, or set kinds to those that it has, such as [Job]."
        )
    return served
