"""Tracing pods and jobs to the operators' jobs above them, however many controllers are in between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...kinds.owners import Owner, Owners, Ref
from ...kube.objects import group_of
from .members import Member
from .work import Work


def owners_among(works: Sequence[Work]) -> dict[str, Owner]:
    return {member.uid: Owner(member.controller, member.labels) for work in works for member in work.members}


def traced(works: list[Work], owners: Owners[Owner]) -> list[Work]:
    """Return the works with each operator's job given all that is below it, and its parts given the kinds above."""
    jobs = {work.lead.uid: work.lead for work in works if not work.kind.imported_by_default}
    if not jobs:
        return works
    below: dict[str, list[Member]] = defaultdict(list)
    between: dict[str, set[Ref]] = defaultdict(set)
    for work in works:
        for member in work.members:
            chain = owners.chain(member.controller)
            for depth, ref in enumerate(chain):
                if job := jobs.get(ref.uid):
                    below[job.uid].append(replace(member, role=_pod_set(job, member, chain[:depth])))
                    between[job.uid].update(chain[:depth])

    def complete(work: Work) -> Work:
        uid, chain = work.lead.uid, owners.chain(work.lead.controller)
        work = replace(work, part_of=tuple(jobs[ref.uid].kind for ref in chain if ref.uid in jobs))
        return replace(work, pods=tuple(below[uid]), between=tuple(between[uid])) if uid in jobs else work

    return [complete(work) for work in works]


def _pod_set(job: Member, pod: Member, between: Sequence[Ref]) -> str:
    """The name of the job's pod set that this pod belongs to. `between` has the controllers between the two."""
    labelled = {"metadata": {"labels": pod.role_labels}}
    places = {(group_of(ref.api_version), ref.kind, ref.name) for ref in (pod.ref, *between)}
    for each in job.operated.components if job.operated else ():
        role = each.wrapped.pod_set_of(labelled) if each.wrapped else ""
        if (each.group, each.kind, each.name) in places and each.role in ("", role):
            return each.pod_set
    return job.kind.pod_set_of(labelled)
