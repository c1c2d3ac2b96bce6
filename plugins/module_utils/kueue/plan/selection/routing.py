"""The queue that the mapping gives a unit of work, now that its owners and its namespace are known."""

from __future__ import annotations

from ...input.mapping import Mapping, Route, Surroundings
from ...model.members import Member
from ...model.snapshot import Snapshot
from ...model.work import Work
from ...reasons.selection import MappingProblem

# The direct controllers of the pods that these will make.
_IN_BETWEEN = {"Deployment": "ReplicaSet", "CronJob": "Job"}


def route_of(work: Work, snapshot: Snapshot, mapping: Mapping) -> Route:
    routes = [mapping.route(member.match, surroundings(member, snapshot)) for member in work.live]
    queues, classes = sorted({each.queue for each in routes}), {each.priority_class for each in routes}
    if len(queues) > 1 and all(queues):
        return Route(error=MappingProblem.SEVERAL_QUEUES(queues=", ".join(queues)))
    if len(classes) > 1 and all(queues):
        return Route(error=MappingProblem.SEVERAL_CLASSES())
    return min(routes, key=lambda route: (not route.skip, not route.error))


def surroundings(member: Member, snapshot: Snapshot) -> Surroundings:
    owners, labels = snapshot.owners, None
    top = owners.topmost(member.controller)
    if top is None:
        # A job is the topmost controller of its own pods.
        labels = {} if member.kind.is_pod else member.labels
    elif top.uid in owners.by_uid:
        labels = dict(owners.by_uid[top.uid].labels)
    elif top.kind not in owners.unreadable:
        labels = {}
    kinds = [ref.kind for ref in owners.chain(member.controller)]
    if not member.kind.is_pod:
        kinds += member.kind.name, _IN_BETWEEN.get(member.kind.name, member.kind.name)
    return Surroundings(member.namespace, snapshot.namespaces[member.namespace], labels, frozenset(kinds))
