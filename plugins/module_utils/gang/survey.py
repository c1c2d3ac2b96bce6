"""The jobs in scope, and their claims on the objects that are named after them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..kube.client import Client, Selection
from ..kube.errors import Failure
from ..kube.names import is_label_value
from ..kube.objects import Json, controller_of
from ..kube.resources import PODS, Resource
from ..kube.scope import scan_namespaces
from ..kube.selectors import Selector
from ..task.module import Run
from .blueprint import Blueprint
from .jobs import Job, JobsByPod
from .owners import JOB_KINDS, KUBEFLOW, resource_of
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
    resources = _served(run.client, run.params["kinds"], required=not rules.absent)
    jobs = [job for kind in resources for job in scan_namespaces(run.client, Selection(kind), namespaces, Job.of)]
    selected = sorted((job for job in jobs if selector.matches(job.labels)), key=lambda job: (job.created, job.kind))
    return Survey(
        selected,
        frozenset(resources),
        frozenset(job.uid for job in jobs),
        narrowed=bool(selector.requirements or run.params["kinds"]),
        overreaching=_overreaching(run.client, [job for job in selected if job.manual_selector]),
    )


def _overreaching(client: Client, jobs: Collection[Job]) -> frozenset[str]:
    index = JobsByPod(jobs)

    def digest(pod: Json) -> list[str] | None:
        # A pod with no controller is the job's to adopt.
        controller = controller_of(pod)
        return [job.uid for job in index.selecting(pod) if controller and controller["uid"] != job.uid] or None

    found = scan_namespaces(client, Selection(PODS, metadata_only=True), {job.namespace for job in jobs}, digest)
    return frozenset(job.uid for job in jobs if not Selector.from_api(job.pod_selector).requirements).union(*found)


def _served(client: Client, kinds: list[str] | None, *, required: bool) -> list[Resource]:
    wanted = [resource for kind, resource in JOB_KINDS.items() if kind in (kinds or KUBEFLOW)]
    kubeflow = client.discover("kubeflow.org", "v1") if any(each.kind in KUBEFLOW for each in wanted) else {}
    missing = [each.kind for each in wanted if each.kind in KUBEFLOW and each.kind not in kubeflow]
    if required and missing and (kinds or len(missing) == len(wanted)):
        raise Failure(
            f"The cluster does not serve {', '.join(missing)} in kubeflow.org/v1. "
            "Install Kubeflow's training operator, or set kinds to those that it has, such as [Job]."
        )
    return [each for each in wanted if each.kind not in missing]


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
