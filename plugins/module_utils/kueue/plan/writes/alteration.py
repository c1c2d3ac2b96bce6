"""What a webhook or a policy has done to one of our writes, told from the server's reply."""

from __future__ import annotations

from collections.abc import Sequence

from ....kube.errors import Failure
from ....kube.objects import Json, dig
from ....task.text import some_of
from ...api.pod_sets import shape_of
from ...model.members import Member, State
from ...reasons.writing import WriteRefusal


class AlteredError(Failure):
    def __init__(self, what: str, suspects: Sequence[str] = (), *, written: bool = False) -> None:
        who = f" ({some_of(suspects)})" if suspects else ""
        super().__init__(WriteRefusal.ALTERED(who=who, what=what))
        # False for a dry run.
        self.written = written


def lost_marks(sent: Json, reply: Json) -> str:
    """Describe the first label or annotation that the reply does not have as sent. One sent as None must be gone."""
    for section in ("labels", "annotations"):
        for key, value in (sent["metadata"].get(section) or {}).items():
            stored = dig(reply, "metadata", section, key)
            if stored == value:
                continue
            if value is None:
                verb = "puts back"
            elif stored is None:
                verb = "strips"
            else:
                verb = "changes"
            return f"{verb} the {section[:-1]} {key}"
    return ""


def side_effect(before: Member, patch: Json, after: Member) -> str:
    """What else has changed that would stop the work, at once or when Kueue compares it with its Workload."""
    if shape_of(before.pod_sets) != shape_of(after.pod_sets):
        return f"changes its {_changed_field(before, after)} whenever it is updated"
    if after.state is State.SUSPENDED and before.state is State.RUNNING:
        return "suspends it"
    if after.state is State.SUSPENDED and dig(patch, *after.kind.suspend_path) is False:
        return "keeps it suspended"
    if not after.managed:
        return ""
    old, new = before.kueue_marks, after.kueue_marks
    for section, key in sorted(old | new):
        if old.get((section, key)) != new.get((section, key)) and key not in patch["metadata"][f"{section}s"]:
            return f"changes its {section} {key}, which Kueue reads"
    return ""


def _changed_field(before: Member, after: Member) -> str:
    old = [container for each in before.pod_sets for container in each.containers()]
    new = [container for each in after.pod_sets for container in each.containers()]
    fields: set[str] = set()
    for was, now in zip(old, new, strict=False):
        fields.update(key for key in was | now if was.get(key) != now.get(key))
    return f"containers' {', '.join(sorted(fields))}" if fields else "containers or its number of pods"
