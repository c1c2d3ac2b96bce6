"""Naming their Workload on the pods that have a topology assignment, and taking that off again.

Kueue finds them by this annotation. Without it, it takes a node that is briefly not ready for one that they have left,
and evicts the work.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from ....kube.errors import Failure
from ...model.members import Member
from ...plan.steps import Import
from ...plan.writes.patches import naming_patch, unnaming_patch
from ...reasons.writing import WriteProblem
from ..protocol.labeller import Change, Labeller


def add_workload_annotation(labeller: Labeller, step: Import) -> dict[str, Member]:
    """Annotate the step's assigned pods with their Workload's name. Returns the pods as they are then, by UID."""
    named = {}
    for pod in step.assigned_pods:
        if written := _write(labeller, pod, partial(naming_patch, step.workload_key[1])):
            named[pod.uid] = written
        elif not step.work.kind.is_pod:
            raise Failure(WriteProblem.POD_GONE())
    return named


def try_naming(labeller: Labeller, step: Import) -> None:
    """Try the annotation on one of the step's assigned pods, as a dry run."""
    for pod in filter(None, (_whole(labeller, pod) for pod in step.assigned_pods[:1])):
        labeller.send(pod, partial(naming_patch, step.workload_key[1]), dry_run=True)


def remove_workload_annotation(labeller: Labeller, pods: Iterable[Member]) -> None:
    for pod in pods:
        _write(labeller, pod, unnaming_patch)


def unname_if_not_imported(labeller: Labeller, step: Import) -> None:
    """Take the Workload's name off the pods after a failed hand-over, if the Workload is gone or finished.

    A failure is ignored: the annotation does no harm, and an undo removes it too.
    """
    session = labeller.session
    with suppress(Failure):
        workload = session.fresh_workload(step.workload_key)
        if workload is None or workload.finished:
            pods = (session.fresh_member(pod.kind, pod.namespace, pod.name, pod.uid) for pod in step.assigned_pods)
            remove_workload_annotation(labeller, filter(None, pods))


def _write(labeller: Labeller, pod: Member, change: Change) -> Member | None:
    whole = _whole(labeller, pod)
    return whole and labeller.write(whole, change)


def _whole(labeller: Labeller, pod: Member) -> Member | None:
    """The pod with its pod sets, read afresh if need be; None if it is gone.

    Of a pod that was not selected, the plan kept too little to tell what a webhook changes.
    """
    return pod if pod.pod_sets else labeller.session.fresh_member(pod.kind, pod.namespace, pod.name, pod.uid)
