"""The jobs in scope, and their claims on the objects that are named after them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from ..kube.client import Client, Selection
from ..kube.errors import ApiError, Failure
from ..kube.names import is_label_value
from ..kube.objects import Json, controller_of, owners_of
from ..kube.resources import PODS, Resource
from ..kube.scope import scan_namespaces
from ..kube.selectors import Selector
from ..kube.transport import Request
from ..task.module import Run
from .blueprint import Blueprint
from .jobs import Job, JobsByPod
from .owners import JOB_KINDS, KUBEFLOW, MPI_OPERATOR, may_go_unread, resource_of
from .plan import Claim, Rules, Verdict, claim_of
from .sync import SYNC_ARGS

JOB_ARGS: Json = {
    **SYNC_ARGS,
    "label_selector": {"type": "str"},
    "kinds": {"type": "list", "elements": "str", "choices": list(JOB_KINDS)},
}


@dataclass(frozen=True, slots=True)
class Survey:
    selected: list[Job]  # oldest first, which is who gets a contested name
    listed: frozenset[Resource]
    # Of the unselected jobs too: a job that the selector misses has not been deleted.
    uids: frozenset[str]
    narrowed: bool
    # The UIDs of the jobs whose selectors match more than their own pods.
    overreaching: frozenset[str] = frozenset()

    @property
    def whole(self) -> list[Job]:
        """Without the jobs that are part of another."""
        uids = {job.uid for job in self.selected}
        return [job for job in self.selected if job.controller not in uids]

    @property
    def active(self) -> list[Job]:
        return [job for job in self.selected if not (job.idle or job.off_limits)]

    def claims(self, existing: list[Json], rules: Rules, draw: Callable[[Job], Blueprint]) -> list[Claim]:
        claims = [
            Claim(job.namespace, job.name, job.reference, *_need(job, draw, overreaches=job.uid in self.overreaching))
            for job in self.selected
        ]
        for obj in filter(rules.made, existing):
            owner = controller_of(obj)
            if owner is None and not self.narrowed:
                claims.append(claim_of(obj, Verdict.LEAVE, "The job was deleted with its pods left running."))
            elif owner is not None and resource_of(owner) in self.listed and owner["uid"] not in self.uids:
                claims.append(claim_of(obj, Verdict.OBSOLETE, "The job was deleted."))
        return claims


def survey_jobs(run: Run, namespaces: Collection[str], rules: Rules) -> Survey:
    selector = Selector.parse(run.params["label_selector"])
    resources, jobs = _served(run, required=not rules.absent), []
    for resource in list(resources):
        try:
            jobs += scan_namespaces(run.client, Selection(resource), namespaces, Job.of)
        except ApiError as error:
            if run.params["kinds"] or len(resources) == 1 or not may_go_unread(resource, error):
                raise
            run.report.warn(f"{resource.kind}s were left out. {error}")
            resources.remove(resource)
    selected = sorted((job for job in jobs if selector.matches(job.labels)), key=lambda job: (job.created, job.kind))
    uids = {job.uid for job in selected}
    part = "The job is part of another, whose objects cover its pods."
    selected = [replace(job, off_limits=part) if job.controller in uids else job for job in selected]
    return Survey(
        selected,
        frozenset(resources),
        frozenset(job.uid for job in jobs),
        narrowed=bool(selector.requirements or run.params["kinds"]),
        overreaching=_overreaching(run.client, [job for job in selected if job.manual_selector]),
    )


def count_succeeded(client: Client, jobs: Collection[Job]) -> Counter[str]:
    """By the job's UID."""
    index = JobsByPod(jobs)

    def digest(pod: Json) -> str | None:
        job = index.find(pod)
        # A namesake that ran earlier may have left pods behind, and they must not shrink this job's budget.
        return job.uid if job and all(owner["uid"] == job.uid for owner in owners_of(pod)) else None

    selection = Selection(PODS, fields="status.phase=Succeeded", metadata_only=True)
    return Counter(scan_namespaces(client, selection, {job.namespace for job in jobs}, digest))


def _overreaching(client: Client, jobs: Collection[Job]) -> frozenset[str]:
    index = JobsByPod(jobs)

    def digest(pod: Json) -> list[str] | None:
        # A pod with no controller is the job's to adopt.
        controller = controller_of(pod)
        return [job.uid for job in index.selecting(pod) if controller and controller["uid"] != job.uid] or None

    found = scan_namespaces(client, Selection(PODS, metadata_only=True), {job.namespace for job in jobs}, digest)
    return frozenset(job.uid for job in jobs if not Selector.from_api(job.pod_selector).requirements).union(*found)


def _served(run: Run, *, required: bool) -> list[Resource]:
    kinds = run.params["kinds"]
    wanted = [resource for kind, resource in JOB_KINDS.items() if kind in (kinds or KUBEFLOW)]
    versions = _versions(run.client, "kubeflow.org") if any(each.kind in KUBEFLOW for each in wanted) else {}
    if MPI_OPERATOR.version in versions.get(MPI_OPERATOR.kind, ()):
        wanted = [MPI_OPERATOR if each.kind == MPI_OPERATOR.kind else each for each in wanted]
    missing = [
        each.kind for each in wanted if each.kind in KUBEFLOW and each.version not in versions.get(each.kind, ())
    ]
    for kind in sorted(versions.keys() & missing):
        run.report.warn(
            f"{kind}s were left out: the cluster serves them only in {', '.join(versions[kind])}, which this release "
            "cannot read. Upgrade their operator, or batchops.scheduling."
        )
    if required and missing and (kinds or len(missing) == len(wanted)):
        raise Failure(
            f"The cluster does not serve {', '.join(missing)} in a version that this release reads. "
            "Install Kubeflow's training operator, or set kinds to those that it has, such as [Job]."
        )
    return [each for each in wanted if each.kind not in missing]


def _versions(client: Client, group: str) -> dict[str, list[str]]:
    """The versions in which each kind of an API group is served."""
    try:
        served = client.transport.call(Request("GET", f"/apis/{group}", f"discover the API group {group}"))["versions"]
    except ApiError as error:
        if error.not_found:
            return {}
        raise
    versions: dict[str, list[str]] = {}
    for entry in served:
        for kind in client.discover(group, entry["version"]):
            versions.setdefault(kind, []).append(entry["version"])
    return versions


def _need(job: Job, draw: Callable[[Job], Blueprint], *, overreaches: bool) -> tuple[Blueprint | Verdict, str]:
    if job.off_limits:
        return Verdict.LEAVE, job.off_limits
    if job.idle:
        return Verdict.OBSOLETE, job.idle
    if job.replicas == 0:
        return Verdict.LEAVE, "The job has no replicas."
    if not is_label_value(job.name):
        return Verdict.BROKEN, "The job's name does not fit in a label of its pods. Use at most 63 characters."
    if overreaches:
        return Verdict.BROKEN, (
            "The job's manual selector also matches pods that are not its own. "
            "Give it a selector of its own, or leave it out with label_selector."
        )
    try:
        return draw(job), ""
    except Failure as failure:
        return Verdict.BROKEN, str(failure)
