"""From documents to the declared objects, refusing whatever is wrong on any cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kube.objects import PREFIX, Json
from ...kueue.api.marks import GROUP
from ...task.yaml_text import Node
from ..kinds import KINDS, LOCAL_QUEUE, Key
from . import shapes

VERSIONS = ("v1beta2", "v1beta1")
MOST_VALUES = 1_000_000
# Kueue's kinds that say nothing of quota.
_OTHER_KINDS = ("MultiKueueCluster", "MultiKueueConfig", "Workload")
_ENVELOPE = ("apiVersion", "kind", "metadata", "status")
# What an export from a cluster carries along.
_NOT_DECLARED = (PREFIX, "kubectl.kubernetes.io/last-applied-configuration")


@dataclass(frozen=True, slots=True)
class Manifest:
    key: Key
    version: str
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    # The spec, or for a WorkloadPriorityClass the fields that it has in place of one.
    content: Json
    # The file and line of each path, such as spec.resourceGroups[0].
    places: Mapping[str, str]

    def place(self, path: str = "") -> str:
        return self.places.get(path) or self.places[""]


@dataclass(frozen=True, slots=True)
class Declaration:
    manifests: tuple[Manifest, ...]
    # The documents of other kinds, each as its kind and place.
    ignored: tuple[str, ...] = ()


def declare(documents: Iterable[Node]) -> Declaration:
    manifests: dict[Key, Manifest] = {}
    ignored, size = [], 0
    for document in _unpacked(documents):
        if (size := size + document.size) > MOST_VALUES:
            raise Failure(f"{document.place}: more than {MOST_VALUES} values once aliases are expanded. Use fewer.")
        kind, version = _type(document)
        if not version:
            ignored.append(f"{kind} at {document.place}")
            continue
        manifest = _manifest(document, kind, version)
        if (first := manifests.setdefault(manifest.key, manifest)) is not manifest:
            raise Failure(f"{manifest.place()}: {manifest.key} is also declared at {first.place()}. Keep one.")
    if not manifests:
        raise Failure(f"Nothing is declared. Give files or objects with at least one of {', '.join(KINDS)}.")
    return Declaration(tuple(manifests.values()), tuple(ignored))


def _unpacked(documents: Iterable[Node]) -> Iterator[Node]:
    for document in documents:
        fields = document.value if isinstance(document.value, dict) else {}
        if "items" in fields and isinstance(fields["items"].value, list):
            yield from _unpacked(fields["items"].value)
        elif isinstance(document.value, list):
            yield from _unpacked(document.value)
        else:
            yield document


def _type(document: Node) -> tuple[str, str]:
    """The kind, and the version if it is one to apply. A slip here must not pass for another project's kind."""
    fields = shapes.entries(document)
    if missing := [name for name in ("apiVersion", "kind") if name not in fields]:
        raise Failure(
            f"{document.place}: there is no {missing[0]}, so this is no manifest. Add it, or leave the file out."
        )
    kind, api_version = shapes.text(fields["kind"]), shapes.text(fields["apiVersion"])
    group, _slash, version = api_version.rpartition("/")
    if kind in _OTHER_KINDS or (group.lower() != GROUP and kind.lower() not in map(str.lower, KINDS)):
        return kind, ""
    if kind not in KINDS:
        raise Failure(f"{fields['kind'].place}: Kueue has no kind {kind[:80]!r}. Use one of {', '.join(KINDS)}.")
    if group != GROUP or version not in VERSIONS:
        raise Failure(
            f"{fields['apiVersion'].place}: the apiVersion is {api_version[:80]!r}. "
            f"Write {GROUP}/{' or '.join(VERSIONS)}."
        )
    return kind, version


def _manifest(document: Node, kind: str, version: str) -> Manifest:
    places: dict[str, str] = {}
    obj = shapes.read(document, shapes.MANIFESTS[kind], "", places)
    metadata = obj["metadata"]
    if kind == LOCAL_QUEUE and "namespace" not in metadata:
        raise Failure(f"{places['metadata']}: LocalQueue {metadata['name']} has no namespace. Add it to its metadata.")
    labels, annotations = (
        {key: value for key, value in metadata.get(part, {}).items() if not key.startswith(_NOT_DECLARED)}
        for part in ("labels", "annotations")
    )
    key = Key(kind, metadata["name"], metadata["namespace"] if kind == LOCAL_QUEUE else "")
    content = {name: value for name, value in obj.items() if name not in _ENVELOPE}
    manifest = Manifest(key, version, labels, annotations, content, places)
    _require_sound_groups(manifest)
    return manifest


def _require_sound_groups(manifest: Manifest) -> None:
    """Kueue's webhook says the same, but with no line, and not to an account that may only read."""
    seen: set[tuple[str, str]] = set()
    for number, group in enumerate(manifest.content.get("spec", {}).get("resourceGroups", [])):
        path, covered = f"spec.resourceGroups[{number}]", group["coveredResources"]
        for each in (*(("resource", name) for name in covered), *(("flavor", f["name"]) for f in group["flavors"])):
            if each in seen:
                raise Failure(f"{manifest.place(path)}: {manifest.key} has the {' '.join(each)} twice. Keep one.")
            seen.add(each)
        for index, flavor in enumerate(group["flavors"]):
            if [quota["name"] for quota in flavor["resources"]] != covered:
                raise Failure(
                    f"{manifest.place(f'{path}.flavors[{index}]')}: the resources of flavor {flavor['name']} are not "
                    f"those of coveredResources. List {', '.join(covered)}, in this order."
                )
