"""What the import keeps, besides, of a job that an operator runs, and of a pod that it puts into a group."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from ...kinds.abilities import Copyable, Derived, Queueable, Referring, Replicated, Wrapper
from ...kinds.base import Reference, Referred
from ...kinds.controllers.statefulset import STATEFUL_SET
from ...kinds.registry import GANGS, QUEUEABLE, kind_for
from ...kinds.releases import NEWEST, READ, RELEASES, Release
from ...kube.errors import Failure
from ...kube.objects import Json, annotations_of, controller_of, dig, labels_of, name_of, namespace_of, uid_of
from ..api import marks
from ..api.names import workload_name
from ..api.pod_sets import PodSet, Shape, shape_of

_REPLICATED = [kind for kind in GANGS if isinstance(kind, Replicated)]
_LONGEST_GROUP_STEM = 54


@dataclass(frozen=True, slots=True)
class Context:
    """What an object is read with. It is read with the same whenever a run sees it again."""

    referred: Referred = field(default_factory=dict)
    release: Release | None = None
    # The rules that Kueue has been seen to follow for this object.
    rules: Queueable | None = None


@dataclass(frozen=True, slots=True)
class Doubt:
    """Kueue must say which pod sets it derives before the job may be labelled."""

    why: str
    # The pod sets that it may derive, and the rules behind each.
    readings: tuple[tuple[Queueable, tuple[PodSet, ...]], ...]
    # What a copy of the job is made from.
    original: Json


@dataclass(frozen=True, slots=True)
class Component:
    """The pods of one pod set: those below one wrapped object, and of one role there."""

    pod_set: str
    kind: str
    name: str
    wrapped: Queueable | None
    role: str


@dataclass(frozen=True, slots=True)
class Operated:
    generation: int
    refusal: str
    preparation: Json
    components: tuple[Component, ...]
    references: tuple[Reference, ...]
    doubt: Doubt | None


@dataclass(frozen=True, slots=True)
class Joining:
    """How a pod of a LeaderWorkerSet, or of a StatefulSet that is to be queued, is imported."""

    owner_name: str
    owner_labels: dict[str, str]
    role: str
    # The marks that make it a member of its group; none if it is replaced alone, and so imported alone.
    labels: dict[str, str]
    annotations: dict[str, str]
    # Its owner gets the queue label too, as only a StatefulSet does.
    with_its_owner: bool = False


def _rules_for(kind: Queueable, context: Context) -> Queueable:
    """Those that Kueue is most likely to follow."""
    stated = context.release and isinstance(kind, Derived) and kind.in_release(context.release)
    return context.rules or stated or kind


def read_pod_sets(kind: Queueable, obj: Json, context: Context) -> tuple[PodSet, ...]:
    try:
        return _packed(_rules_for(kind, context), obj, context.referred)
    except Failure:
        # Some kinds hold amounts that no schema has checked. One such job must not end the run.
        if not kind.refusal(obj, context.referred):
            raise
        return ()


def read_operated(kind: Queueable, obj: Json, context: Context) -> Operated:
    referred, release = context.referred, context.release
    refusal, doubt = kind.refusal(obj, referred), None
    if release and release < kind.since:
        refusal = f"Kueue manages this kind only from {_text(kind.since)} on. This is {_text(release)}; upgrade it."
    elif isinstance(kind, Derived) and not (refusal or context.rules):
        refusal, doubt = _knowledge_of(kind, obj, context)
    references = tuple(kind.references(obj)) if isinstance(kind, Referring) else ()
    return Operated(
        obj["metadata"].get("generation", 0), refusal, kind.preparation(obj), _components(kind, obj), references, doubt
    )


def _knowledge_of(kind: Derived, obj: Json, context: Context) -> tuple[str, Doubt | None]:
    release, likely = context.release, _rules_for(kind, context)
    if clause := kind.underivable(obj, context.referred):
        return f"Its pod sets cannot be told, and a wrong one would suspend it: {clause}.", None
    if release and not kind.in_release(release):
        return f"How Kueue {_text(release)} sizes and resumes this kind is not known. Upgrade Kueue.", None
    if release:
        # A build of Kueue's main branch passes for the last release, and may follow newer rules.
        possible = [likely, kind] if release == NEWEST else [likely]
        why = f"Kueue changed its rules for such a job just after {_text(release)}, and a later build has that version"
    else:
        possible = [kind, *dict.fromkeys(filter(None, map(kind.in_release, RELEASES)))]
        why = f"Kueue's version is unknown or not one of {READ}, whose rules for this kind are known"
    readings: dict[Shape, tuple[Queueable, tuple[PodSet, ...]]] = {}
    for rules in possible:
        pod_sets = _packed(rules, obj, context.referred)
        readings.setdefault(shape_of(pod_sets), (rules, pod_sets))
    if release and len(readings) == 1:
        return "", None
    if not isinstance(kind, Copyable):
        return f"{why}, and a wrong pod set would suspend it. Set kueue_version, or upgrade batchops.scheduling.", None
    original = {"metadata": {"annotations": annotations_of(obj)}, "spec": obj["spec"]}
    return "", Doubt(why, tuple(readings.values()), original)


def _packed(kind: Queueable, obj: Json, referred: Referred) -> tuple[PodSet, ...]:
    return tuple(PodSet.pack(each, kind.ranks(obj, each["name"], referred)) for each in kind.pod_sets(obj, referred))


def _components(kind: Queueable, obj: Json) -> tuple[Component, ...]:
    found = []
    for pod_set, name, inner, path in kind.wrapped(obj) if isinstance(kind, Wrapper) else ():
        wrapped = kind_for(inner.get("apiVersion", ""), inner.get("kind", ""), QUEUEABLE)
        types = wrapped.replica_types(inner) if wrapped and wrapped.role_label and path else []
        role = next((each.name.lower() for each in types if each.path == path), "")
        found.append(Component(pod_set, inner.get("kind", ""), name, wrapped, role))
    return tuple(found)


def read_joining(pod: Json, referred: Referred) -> Joining | None:
    """`referred` has the LeaderWorkerSets and the StatefulSets that this run imports."""
    if not referred or dig(controller := controller_of(pod), "kind") != STATEFUL_SET.name:
        return None
    labels = labels_of(pod)
    if owner := referred.get((STATEFUL_SET.resource, namespace_of(pod), dig(controller, "name"))):
        return _joining_its_set(pod, owner)
    for kind in _REPLICATED:
        name = labels.get(kind.name_label, "")
        owner = referred.get((kind.resource, namespace_of(pod), name))
        if owner is None or kind.group_label not in labels:
            continue
        # Not the name that Kueue would choose, or it would take the Workload for its own.
        digest = hashlib.sha256(f"{uid_of(owner)}/{labels[kind.group_label]}".encode()).hexdigest()[:8]
        group = f"{name}-{labels[kind.group_label]}"[:_LONGEST_GROUP_STEM].rstrip(".-") + f"-{digest}"
        own = annotations_of(pod).get(marks.GROUP_NAME) or labels.get(marks.GROUP_NAME)
        if own not in (None, group):
            return None
        if kind.replaces_singly(owner) or (marks.MANAGED in labels and not own):
            return Joining(name, labels_of(owner), "", {}, {})
        size = sum(each.replicas for each in kind.replica_types(owner))
        annotations = {marks.GROUP_TOTAL: str(size), marks.GROUP_SERVING: "true"}
        return Joining(name, labels_of(owner), kind.pod_set_of(pod), {marks.GROUP_NAME: group}, annotations)
    return None


def _joining_its_set(pod: Json, owner: Json) -> Joining | None:
    """With the marks and the Workload that Kueue gives the pods of a queued StatefulSet."""
    name, labels = workload_name(STATEFUL_SET, name_of(owner), uid_of(owner)), labels_of(pod)
    own = annotations_of(pod).get(marks.GROUP_NAME) or labels.get(marks.GROUP_NAME)
    if own != name and (own or marks.MANAGED in labels):
        return None
    annotations = {
        marks.GROUP_TOTAL: str(owner["spec"]["replicas"]),
        marks.GROUP_SERVING: "true",
        marks.GROUP_FAST_ADMISSION: "true",
        marks.GROUP_INDEX_LABEL: "apps.kubernetes.io/pod-index",
    }
    group = dict.fromkeys((marks.GROUP_NAME, marks.PREBUILT_WORKLOAD), name)
    return Joining(name_of(owner), {}, "main", group, annotations, with_its_owner=True)


def _text(release: Release) -> str:
    return "v" + ".".join(map(str, release))
