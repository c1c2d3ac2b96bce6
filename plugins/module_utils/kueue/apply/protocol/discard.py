"""Deleting our Workloads. Every deletion goes through here, and looks at the owners afresh first.

A label write without a reply may yet land, so its Workload stays. A later run first writes to the owner (the *fence*),
which fails the late write's precondition. An unadmitted Workload that cannot be deleted keeps its queue on hold. Both
fail the run.
"""

from __future__ import annotations

from ....kinds.pod import POD
from ....kinds.registry import CONTROLLERS, kind_for
from ....kube.client import CONFLICT_RETRIES, Selection
from ....kube.errors import ConflictError, Failure
from ....kube.names import is_label_value
from ....kube.resources import PODS
from ...api import marks
from ...model.members import Member, State, kind_of, read_member
from ...model.workloads import Workload
from ...plan.recovery import may_discard
from ...reasons.writing import CleanupProblem
from ..session import Session


def discard(session: Session, workload: Workload, *, others_kept_out: bool, only_if_ended: bool = False) -> bool:
    """Delete the Workload unless work depends on it. Returns True if it is gone.

    Unless other runs are kept out, as by the lock on its queue, one may be about to label a live owner. Then only a
    Workload that such a run would not label under can go.
    """
    current: Workload | None = workload
    for _ in range(CONFLICT_RETRIES):
        if current is None or current.uid != workload.uid:
            return True
        owners = live_owners(session, current)
        may_be_in_use = only_if_ended or not (others_kept_out or current.never_admitted)
        if not current.ours or not may_discard(current, owners) or (owners and may_be_in_use):
            return False
        try:
            # This request may outlive our lock. A run that goes on with the Workload writes to it first.
            version = current.version if owners else None
            session.client.delete(session.workloads, *current.key, uid=current.uid, resource_version=version)
        except ConflictError:
            current = session.fresh_workload(current.key)
        else:
            return True
    raise Failure(CleanupProblem.NOT_DELETED(workload="/".join(workload.key)))


def live_owners(session: Session, workload: Workload) -> list[Member]:
    """Read afresh the unfinished pods and jobs that may depend on the Workload."""
    client, found = session.client, []
    for ref in workload.owners:
        kind = kind_of(ref) or kind_for(ref.api_version, ref.kind, CONTROLLERS)
        if kind is None:
            raise Failure(CleanupProblem.UNKNOWN_OWNER(workload="/".join(workload.key), kind=ref.kind))
        if owner := session.fresh_member(kind, workload.namespace, ref.name, ref.uid):
            found += [owner] if owner.managed or ref != workload.source else []
    if workload.is_group and is_label_value(workload.name):
        # A pod that has replaced a member may not be among the owners yet.
        pods = client.list_all(
            Selection(PODS, workload.namespace, f"{marks.GROUP_NAME}={workload.name},{marks.MANAGED}")
        )
        found += [read_member(POD, pod, session.options) for pod in pods]
    return [member for member in found if member.state is not State.FINISHED]
