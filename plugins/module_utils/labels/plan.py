"""Which labels and annotations each pod should gain or lose."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..kube.errors import Failure
from ..kube.names import require_label_key, require_label_value, require_text
from ..kube.objects import Json, dig, pod_is_finished, stub_of
from ..kube.reasons import Reason
from ..kube.selectors import Selector
from ..kube.where import Where
from ..sync.plan import UPDATED
from ..task.report import FAILED, UNCHANGED
from .index import SelectorIndex
from .reasons import Labelling

_KUEUE_PREFIX = "kueue.x-k8s.io/"
# On a pod that Kueue manages, these decide which Workload it must match.
_KUEUE_ANNOTATIONS = {_KUEUE_PREFIX + key for key in ("role-hash", "pod-group-name", "pod-group-total-count")}
_KUEUE_ANNOTATIONS.add(_KUEUE_PREFIX + "prebuilt-workload-name")


@dataclass(frozen=True, slots=True)
class PodSelection:
    """One selection of pods, and the values that they should have; None removes a key."""

    namespaces: frozenset[str]
    selector: Selector
    where: Where | None
    values: dict[tuple[str, str], str | None]
    overwrite: bool

    @classmethod
    def parse(cls, options: Json, place: str, *, overwrite: bool, absent: bool) -> PodSelection:
        values: dict[tuple[str, str], str | None] = {}
        for section, check in (("labels", require_label_value), ("annotations", require_text)):
            for key, value in (options.get(section) or {}).items():
                require_label_key(key, f"{place}{section}")
                if value is not None and not absent:
                    check(value, f"{place}{section}, {key}")
                values[section, key] = None if absent else value
        if not values:
            raise Failure(f"Nothing to do. Give {place}labels or {place}annotations.")
        return cls(
            frozenset(options.get("namespaces") or ()),
            Selector.parse(options.get("label_selector")),
            Where(options["where"], f"{place}where") if options.get("where") else None,
            values,
            overwrite if options.get("overwrite") is None else options["overwrite"],
        )


@dataclass(slots=True)
class Edit:
    """What becomes of one pod, and the keys that change, by section, as they are and as they will be."""

    pod: Json  # only a stub: thousands of whole pods would not fit in memory
    outcome: str = UNCHANGED
    reason: Reason | None = None
    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)


def plan(pod: Json, index: SelectorIndex[PodSelection]) -> Edit | None:
    """The edit that the selections ask of a pod, or None if none of them selects it."""
    try:
        selecting = [each for each in index.selecting(pod) if each.where is None or each.where.matches(pod)]
        return _edit(pod, selecting) if selecting else None
    except Failure as failure:
        return Edit(stub_of(pod), FAILED, failure.reason)


def _edit(pod: Json, selections: list[PodSelection]) -> Edit:
    edit = Edit(stub_of(pod))
    wanted: dict[tuple[str, str], str | None] = {}
    for each in selections:
        for (section, key), value in each.values.items():
            if wanted.setdefault((section, key), value) != value:
                raise Failure(Labelling.SELECTIONS_DISAGREE(key=key))
            current = dig(pod, "metadata", section, key)
            if current == value:
                continue
            _refuse_kueue_key(pod, section, key)
            if None not in (current, value) and not each.overwrite:
                raise Failure(Labelling.VALUE_DIFFERS(key=key, current=current, value=value))
            edit.outcome = UPDATED
            edit.before.setdefault(section, {})[key] = current
            edit.after.setdefault(section, {})[key] = value
    return edit


def _refuse_kueue_key(pod: Json, section: str, key: str) -> None:
    """Fail if the key is one of Kueue's, unless the pod has finished or still waits at Kueue's scheduling gate."""
    is_kueues = key.startswith(_KUEUE_PREFIX) if section == "labels" else key in _KUEUE_ANNOTATIONS
    gates = dig(pod, "spec", "schedulingGates") or []
    waits_for_kueue = any(gate["name"] == f"{_KUEUE_PREFIX}admission" for gate in gates)
    if is_kueues and not (pod_is_finished(pod) or waits_for_kueue):
        raise Failure(Labelling.KUEUE_KEY(key=key))
