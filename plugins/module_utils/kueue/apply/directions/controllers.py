"""Reading a source of future work afresh, with its ReplicaSets, revisions and pods."""

from __future__ import annotations

from ....kinds.controllers.base import Rolling
from ....kinds.job import JOB
from ....kinds.pod import POD
from ....kube.client import Selection
from ....kube.objects import Json, controller_of, dig, uid_of
from ....kube.resources import PODS, Resource
from ...api import marks
from ...model.members import Member, read_member
from ...model.sources import Source
from ..session import Session


def fresh_object(session: Session, source: Source) -> Json | None:
    """Read the source's object again. None if it is gone, or another has taken its name."""
    lead = source.work.lead
    obj = session.client.get(source.kind.resource, lead.namespace, lead.name)
    return obj if obj and uid_of(obj) == lead.uid else None


def owned_objects(session: Session, source: Source, resource: Resource) -> list[Json]:
    """The objects of this resource whose controller the source is."""
    selected = _selected(session, source, resource)
    return [each for each in selected if dig(controller_of(each), "uid") == uid_of(source.obj)]


def fresh_pods(session: Session, source: Source) -> list[Member]:
    """List the pods of a Deployment or a StatefulSet. A CronJob has none of its own."""
    if not isinstance(kind := source.kind, Rolling):
        return []
    between = [] if kind.dependents == PODS else owned_objects(session, source, kind.dependents)
    parents = {uid_of(each) for each in (source.obj, *between)}
    pods = (pod for pod in _selected(session, source, PODS) if dig(controller_of(pod), "uid") in parents)
    return [read_member(POD, pod, session.options, whole=True) for pod in pods]


def fresh_jobs(session: Session, source: Source) -> list[Member]:
    """List the Jobs of a CronJob that have a queue label."""
    queued = session.client.list_all(Selection(JOB.resource, source.work.namespace, marks.QUEUE))
    jobs = (job for job in queued if dig(controller_of(job), "uid") == uid_of(source.obj))
    return [read_member(JOB, job, session.options, whole=True) for job in jobs]


def _selected(session: Session, source: Source, resource: Resource) -> list[Json]:
    labels = source.obj["spec"]["selector"].get("matchLabels") or {}
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    return session.client.list_all(Selection(resource, source.work.namespace, selector or None))
