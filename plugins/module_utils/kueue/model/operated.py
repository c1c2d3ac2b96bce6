"""What the import keeps, besides, of a job that an operator runs, and of a pod of a LeaderWorkerSet."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...kinds.abilities import Copyable, Derived, Prepared, Queueable, Referring, Replicated, Wrapper
from ...kinds.base import Reference, Referred
from ...kinds.owners import Ref
from ...kinds.registry import GANGS, QUEUEABLE, kind_for
from ...kinds.releases import NEWEST, READ, RELEASES, Release
from ...kube.errors import Failure
from ...kube.objects import Json, annotations_of, group_of, labels_of, name_of, namespace_of
from ...kube.reasons import Reason
from ...kube.resources import REPLICA_SETS, STATEFUL_SETS
from ..api.pod_sets import PodSet, Shape, shape_of
from ..api.versions import Version
from ..reasons.selection import ImportSkip

_REPLICATED = [kind for kind in GANGS if isinstance(kind, Replicated)]


@dataclass(frozen=True, slots=True)
class Context:
    """What an object is read with. It is read with the same whenever a run sees it again."""

    referred: Referred = field(default_factory=dict)
    # Kueue's version, if it is exactly that of a release whose rules are known; and the version in any case.
    release: Release | None = None
    version: Version | None = None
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
    group: str
    kind: str
    name: str
    wrapped: Queueable | None
    role: str


@dataclass(frozen=True, slots=True)
class Operated:
    """What is kept only of an operator's job."""

    generation: int
    refusal: Reason | None
    preparation: Json
    components: tuple[Component, ...]
    references: tuple[Reference, ...]
    doubt: Doubt | None


@dataclass(frozen=True, slots=True)
class SetOwner:
    """The LeaderWorkerSet that a pod is of. Its name and labels speak for the pod in selectors and rules."""

    kind: str
    name: str
    labels: dict[str, str]


def _rules_for(kind: Queueable, context: Context) -> Queueable:
    """The rules that Kueue most likely follows for a job: those seen, else its release's, else the newest."""
    if context.rules:
        return context.rules
    if context.release and isinstance(kind, Derived):
        return kind.in_release(context.release) or kind
    return kind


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
        refusal = ImportSkip.KUEUE_TOO_OLD(since=_tag(kind.since), release=_tag(release))
    elif isinstance(kind, Derived) and not (refusal or context.rules):
        refusal, doubt = _refusal_or_doubt(kind, obj, context)
    references = tuple(kind.references(obj)) if isinstance(kind, Referring) else ()
    preparation = kind.preparation(obj) if isinstance(kind, Prepared) else {}
    return Operated(
        obj["metadata"].get("generation", 0), refusal, preparation, _components(kind, obj), references, doubt
    )


def _refusal_or_doubt(kind: Derived, obj: Json, context: Context) -> tuple[Reason | None, Doubt | None]:
    """Return why the job cannot be imported, or else what Kueue must confirm. Both are None if all is known."""
    release, likely = context.release, _rules_for(kind, context)
    if clause := kind.underivable(obj, context.referred):
        return ImportSkip.UNDERIVABLE(clause=clause), None
    if release and not kind.in_release(release):
        return ImportSkip.RELEASE_UNKNOWN(release=_tag(release)), None
    if release:
        # A build of Kueue's main branch passes for the last release, and may follow newer rules.
        possible = [likely, kind] if release == NEWEST else [likely]
        why = f"Kueue changed its rules for such a job just after {_tag(release)}, and a later build has that version"
    else:
        possible = [kind, *dict.fromkeys(filter(None, map(kind.in_release, RELEASES)))]
        why = "Kueue's version is unknown"
        if context.version:
            why = f"The rules of Kueue {context.version} for this kind are not known, only those of {READ}"
    readings: dict[Shape, tuple[Queueable, tuple[PodSet, ...]]] = {}
    for rules in possible:
        pod_sets = _packed(rules, obj, context.referred)
        readings.setdefault(shape_of(pod_sets), (rules, pod_sets))
    if release and len(readings) == 1:
        return None, None
    if not isinstance(kind, Copyable):
        remedy = "Upgrade batchops.scheduling, or let it finish." if context.version else "Set kueue_version."
        return ImportSkip.POD_SETS_IN_DOUBT(why=why, remedy=remedy), None
    original = {"metadata": {"name": name_of(obj), "annotations": annotations_of(obj)}, "spec": obj["spec"]}
    return None, Doubt(why, tuple(readings.values()), original)


def _packed(kind: Queueable, obj: Json, referred: Referred) -> tuple[PodSet, ...]:
    packed = []
    for pod_set in kind.pod_sets(obj, referred):
        annotations = annotations_of(obj if kind.is_pod else pod_set["template"])
        packed.append(PodSet.pack(pod_set, kind.ranks(obj, pod_set["name"], referred), annotations))
    return tuple(packed)


def _components(kind: Queueable, obj: Json) -> tuple[Component, ...]:
    if not isinstance(kind, Wrapper):
        return ()
    found = []
    for pod_set, name, inner, path in kind.wrapped(obj):
        api_version, inner_kind = inner.get("apiVersion", ""), inner.get("kind", "")
        wrapped = kind_for(api_version, inner_kind, QUEUEABLE)
        types = wrapped.replica_types(inner) if wrapped and wrapped.role_label and path else []
        role = next((each.name.lower() for each in types if each.path == path), "")
        found.append(Component(pod_set, group_of(api_version), inner_kind, name, wrapped, role))
    return tuple(found)


def read_set_owner(pod: Json, referred: Referred) -> SetOwner | None:
    """The LeaderWorkerSet of this pod, if it is among those in `referred`, which this run imports."""
    # With groupIdentity: Hash, the leaders are those of a Deployment.
    if not (referred and (controller := Ref.above(pod)) and controller.is_a(STATEFUL_SETS, REPLICA_SETS)):
        return None
    labels = labels_of(pod)
    for kind in _REPLICATED:
        owner = referred.get((kind.resource, namespace_of(pod), labels.get(kind.name_label, "")))
        if owner and kind.group_label in labels:
            return SetOwner(kind.name, name_of(owner), labels_of(owner))
    return None


def _tag(release: Release) -> str:
    return "v" + ".".join(map(str, release))
