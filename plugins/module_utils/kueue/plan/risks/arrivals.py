"""The Workloads that Kueue is about to make, which are rivals as much as those that it has made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ....kube.errors import Failure
from ...api import marks
from ...model.members import Member, kind_of
from ...model.snapshot import Snapshot
from ...model.work import assemble
from ...model.workloads import Workload, read_workload
from ..charging.priority import priority_of
from ..steps import Candidate


def foreseen_workloads(waiting: Iterable[Member], snapshot: Snapshot) -> Iterator[Workload]:
    """Yield a stand-in Workload, with its queue and priority, for each waiting pod or job that has none yet."""
    owners = {owner.uid for workload in snapshot.workloads.values() for owner in workload.owners}
    # A job's children wait under the Workload of their parent.
    for work in assemble(each for each in waiting if not (each.controller and kind_of(each.controller))):
        key, queue = (work.namespace, work.workload_name), work.lead.labels[marks.QUEUE]
        if key not in snapshot.workloads and owners.isdisjoint(member.uid for member in work.members):
            with suppress(Failure):  # Kueue makes none while its priority class is missing
                priority = priority_of(Candidate(work, queue, None), snapshot)
                metadata = {"namespace": key[0], "name": key[1], "uid": work.lead.uid, "resourceVersion": ""}
                yield read_workload({"metadata": metadata, "spec": {"queueName": queue, "priority": priority.value}})
