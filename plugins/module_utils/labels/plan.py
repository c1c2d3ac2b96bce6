"""Which labels and annotations each pod should gain or lose."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..kube.errors import Failure
from ..kube.names import require_label_key, require_label_value, require_text
from ..kube.objects import Json, annotations_of, dig, labels_of, namespace_of, pod_is_finished
from ..kube.selectors import Selector
from ..kube.where import Where

_KUEUE_PREFIX = "kueue.x-k8s.io/"
# On a pod that Kueue manages, these decide which Workload it must match.
_KUEUE_ANNOTATIONS = {_KUEUE_PREFIX + key for key in ("role-hash", "pod-group-name", "pod-group-total-count")}
_KUEUE_ANNOTATIONS.add(_KUEUE_PREFIX + "prebuilt-workload-name")
_SECTIONS = {"labels": labels_of, "annotations": annotations_of}


@dataclass(frozen=True, slots=True)
class Wish:
    """One selection of pods, and the values that they should have; None removes a key."""

    namespaces: frozenset[str]
    selector: Selector
    where: Where | None
    values: dict[tuple[str, str], str | None]
    overwrite: bool

    @classmethod
    def parse(cls, options: Json, place: str, *, overwrite: bool, absent: bool) -> Wish:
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

    def selects(self, pod: Json) -> bool:
        return self.selector.matches(labels_of(pod)) and (self.where is None or self.where.matches(pod))


@dataclass(slots=True)
class Edit:
    """The keys of one pod that change, by section, as they are and as they will be."""

    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)
    error: str = ""
    skip: str = ""


class Wishes:
    """Indexed by a label that each requires, so that a thousand selections are not all tried on every pod."""

    def __init__(self, wishes: list[Wish]) -> None:
        self.namespaces = {name for wish in wishes for name in wish.namespaces}
        self._index: dict[tuple[str, str] | None, list[Wish]] = {}
        for wish in wishes:
            exact = [
                (r.key, r.values[0]) for r in wish.selector.requirements if r.operator == "In" and len(r.values) == 1
            ]
            rarest = min(exact, key=lambda label: len(self._index.get(label, ())), default=None)
            self._index.setdefault(rarest, []).append(wish)

    def plan(self, pod: Json) -> Edit | None:
        """None if no wish selects the pod."""
        near = (wish for label in (None, *labels_of(pod).items()) for wish in self._index.get(label, ()))
        try:
            selecting = [wish for wish in near if namespace_of(pod) in wish.namespaces and wish.selects(pod)]
            return _edit(pod, selecting) if selecting else None
        except Failure as failure:
            return Edit(error=str(failure))


def _edit(pod: Json, wishes: list[Wish]) -> Edit:
    edit = Edit()
    wanted: dict[tuple[str, str], str | None] = {}
    for wish in wishes:
        for (section, key), value in wish.values.items():
            if wanted.setdefault((section, key), value) != value:
                raise Failure(f"Two selections want different values for {key}. Narrow one of them.")
            current = _SECTIONS[section](pod).get(key)
            if current == value:
                continue
            _refuse_kueue_marks(pod, section, key)
            if None not in (current, value) and not wish.overwrite:
                raise Failure(f"{key} is already {current!r}, not {value!r}. Set overwrite to replace it.")
            edit.before.setdefault(section, {})[key] = current
            edit.after.setdefault(section, {})[key] = value
    return edit


def _refuse_kueue_marks(pod: Json, section: str, key: str) -> None:
    is_kueues = key.startswith(_KUEUE_PREFIX) if section == "labels" else key in _KUEUE_ANNOTATIONS
    gates = dig(pod, "spec", "schedulingGates") or []
    waits_for_kueue = any(gate["name"] == f"{_KUEUE_PREFIX}admission" for gate in gates)
    if is_kueues and not (pod_is_finished(pod) or waits_for_kueue):
        raise Failure(
            f"{key} is Kueue's, and Kueue deletes a running pod whose marks do not match an admitted Workload. "
            "Use kueue_import, which hands a pod over, or takes it back, safely."
        )
