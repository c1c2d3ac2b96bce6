"""Admits pending Workloads, and preempts for them within a ClusterQueue and across its cohort."""

from collections import defaultdict
from typing import NamedTuple

from tests.support.safety import conditions

from . import quota
from .work import is_deleted
from .workloads import obstacle, policy, says
from .writer import condition

_NO_ROOM = "Insufficient unused quota"


class Holder(NamedTuple):
    workload: dict
    admission: dict


def _name(obj):
    return obj["metadata"]["name"]


def _priority(workload):
    return workload["spec"].get("priority", 0)


def _cohort(cluster_queue):
    return cluster_queue["spec"].get("cohortName") or cluster_queue["spec"].get("cohort")


def is_pending(workload):
    return not (conditions(workload) & {"QuotaReserved", "Finished"} or is_deleted(workload))


class Scheduler:
    def __init__(self, writer):
        self._writer = writer
        # Its own admissions that the cache has yet to show, by the version of the Workload that they were made for.
        self._assumed = {}

    def forget(self, obj):
        """After a failed write, so that a Workload whose admission was lost is scheduled again."""
        self._assumed.pop(obj["metadata"]["resourceVersion"], None)

    def cycle(self, view):
        holders, waiting = defaultdict(list), defaultdict(list)
        for workload in view.all("Workload"):
            if admission := quota.reservation(workload) or self._assumed.get(workload["metadata"]["resourceVersion"]):
                holders[admission["clusterQueue"]].append(Holder(workload, admission))
            elif is_pending(workload) and not obstacle(view, workload):
                waiting[_name(view.queues_of(workload)[1])].append(workload)
        for name, workloads in waiting.items():
            own = view.get("ClusterQueue", None, name)
            siblings = [
                q for q in view.all("ClusterQueue") if q is not own and _cohort(own) and _cohort(q) == _cohort(own)
            ]
            for workload in sorted(workloads, key=lambda w: (-_priority(w), w["metadata"]["creationTimestamp"])):
                if self._schedule(workload, Cohort(own, siblings, holders)):
                    break

    def _schedule(self, workload, cohort):
        """True if the rest of its queue must wait while it preempts."""
        admission = quota.admission_for(workload, cohort.own)
        if admission and cohort.has_room(quota.charge(admission)):
            granted = [condition(name, True, name) for name in ("QuotaReserved", "Admitted")]
            granted += [condition("Evicted", False, "QuotaReserved")] if "Evicted" in conditions(workload) else []
            self._writer.set_admission(workload, admission, *granted, loose=True)
            self._assumed[workload["metadata"]["resourceVersion"]] = admission
            cohort.holders[_name(cohort.own)].append(Holder(workload, admission))
            return False
        victims = cohort.victims(workload, quota.charge(admission)) if admission else []
        for victim, _ in victims:
            if conditions(victim) & {"Admitted", "Evicted"} == {"Admitted"}:
                message = f"Preempted to accommodate a workload (UID: {workload['metadata']['uid']})"
                self._writer.evict(victim, "Preempted", message, loose=True)
        if not says(workload, _NO_ROOM):
            # As Kueue's does, this verdict wipes out an admission that someone has written meanwhile.
            self._writer.unreserve(workload, "Pending", _NO_ROOM, loose=True)
        return bool(victims)


class Cohort:
    """The quota that one ClusterQueue can draw on."""

    def __init__(self, own, siblings, holders):
        self.own, self.holders, self._siblings = own, holders, siblings

    def has_room(self, wanted, without=()):
        queues = (self.own, *self._siblings)
        return all(sum(self._spare(q, name, without) for q in queues) >= value for name, value in wanted.items())

    def victims(self, workload, wanted):
        """The fewest, taken in Kueue's order, that make room. None if nothing would."""
        if any(value > quota.flavors(self.own)[name][1] for name, value in wanted.items()):
            return []
        chosen = []
        for queue, holder in self._candidates(workload):
            if queue is self.own or any(self._spare(queue, name, chosen) < 0 for name in wanted):
                chosen.append(holder)
            if self._is_enough(wanted, chosen):
                for spared in reversed(chosen[:-1]):
                    if self._is_enough(wanted, rest := [each for each in chosen if each is not spared]):
                        chosen = rest
                return chosen
        return []

    def _is_enough(self, wanted, without):
        within_own = all(self._spare(self.own, name, without) >= value for name, value in wanted.items())
        reclaims = any(holder.admission["clusterQueue"] != _name(self.own) for holder in without)
        return self.has_room(wanted, without) and (within_own or not reclaims)

    def _spare(self, queue, resource, without):
        gone = set(map(id, without))
        used = quota.charge(*(each.admission for each in self.holders[_name(queue)] if id(each) not in gone))
        return quota.flavors(queue).get(resource, ("", 0))[1] - used[resource]

    def _candidates(self, workload):
        rules = self.own["spec"].get("preemption", {})
        # Nothing is reclaimed from a ClusterQueue that is on hold.
        sources = [(q, rules.get("reclaimWithinCohort")) for q in self._siblings if policy(q) == "None"]
        found = [
            (queue, holder)
            for queue, rule in (*sources, (self.own, rules.get("withinClusterQueue")))
            for holder in reversed(self.holders[_name(queue)])
            if _may_preempt(rule, workload, holder.workload)
        ]
        return sorted(
            found,
            key=lambda pair: (
                "Evicted" not in conditions(pair[1].workload),
                pair[0] is self.own,
                _priority(pair[1].workload),
            ),
        )


def _may_preempt(rule, workload, victim):
    ranks = [(_priority(each), each["metadata"]["creationTimestamp"]) for each in (workload, victim)]
    (priority, created), (victim_priority, victim_created) = ranks
    newer_equal = priority == victim_priority and victim_created >= created
    lower = priority > victim_priority
    return {"Any": True, "LowerPriority": lower, "LowerOrNewerEqualPriority": lower or newer_equal}.get(rule, False)
