"""Who has given a pod, job or controller its queue label, and who has suspended a job.

The API server notes a request's fields in managedFields before admission changes the object. So a label that a policy
or a webhook has added belongs to no field manager, and one that a manifest names belongs to whoever sent that.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...kinds.abilities import MULTIKUEUE, Queueable
from ...kube.managers import last_applied, writers_of
from ...kube.objects import FIELD_MANAGER, Json, dig
from ..api import marks

_KUEUES_MANAGER = "kueue"


@dataclass(frozen=True, slots=True)
class Authorship:
    # The field manager whose manifest names the queue. Empty if none is known to.
    queue_named_by: str = ""
    # The queue label was in no request, so admission has added it.
    queued_at_admission: bool = False
    # Someone other than Kueue wants the job suspended.
    suspended_by_hand: bool = False
    # Its spec has not changed since it was created, so it has never been resumed.
    is_as_created: bool = False
    # Its operator leaves it to MultiKueue.
    runs_elsewhere: bool = False


def read_authorship(kind: Queueable, obj: Json) -> Authorship:
    labels_path = ("metadata", "labels")
    is_tracked = bool(obj["metadata"].get("managedFields"))
    return Authorship(
        queue_named_by=queue_named_by(obj, labels_path),
        queued_at_admission=is_tracked and not writers_of(obj, *labels_path, marks.QUEUE),
        suspended_by_hand=kind.is_suspended(obj) and _is_suspended_by_hand(kind, obj),
        is_as_created=obj["metadata"].get("generation") == 1,
        runs_elsewhere=dig(obj, *kind.run_policy, "managedBy") == MULTIKUEUE,
    )


def queue_named_by(obj: Json, labels_path: Sequence[str]) -> str:
    """Who has sent a manifest with the queue label at this path. Empty if the object shows nobody but our runs."""
    others = {name for name in writers_of(obj, *labels_path, marks.QUEUE) if not name.startswith(FIELD_MANAGER)}
    if others:
        return min(others) or "an unnamed client"
    # A client-side apply does not come to own a value that is there already.
    return "kubectl apply" if dig(last_applied(obj), *labels_path, marks.QUEUE) else ""


def shows_its_manifest(obj: Json) -> bool:
    """Whether the object is applied, so that it tells all the fields of its manifest. A replace does not."""
    entries = obj["metadata"].get("managedFields") or []
    is_applied = any(entry.get("operation") == "Apply" and "subresource" not in entry for entry in entries)
    return is_applied or last_applied(obj) is not None


def _is_suspended_by_hand(kind: Queueable, job: Json) -> bool:
    """Whether a suspended job's manifest asks for that, or someone other than Kueue has patched it so."""
    path = kind.suspend_path
    if not dig(job, *path) or dig(last_applied(job), *path):
        return True
    for entry in job["metadata"].get("managedFields") or []:
        owned = dig(entry, "fieldsV1", *(f"f:{step}" for step in path))
        if owned is None or entry.get("manager") == _KUEUES_MANAGER:
            continue
        # Whoever creates a job comes to own the default, which Kueue's webhook then changes. An apply does not.
        if entry.get("operation") == "Apply" or _owns_only(entry["fieldsV1"]["f:spec"], path[1:]):
            return True
    return False


def _owns_only(fields: Json, path: Sequence[str]) -> bool:
    """Whether these managed fields have nothing but this path."""
    if not path:
        return True
    step = f"f:{path[0]}"
    return fields.keys() - {"."} == {step} and _owns_only(fields[step], path[1:])
