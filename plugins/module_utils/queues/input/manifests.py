"""From documents to the declared objects, refusing whatever is wrong on any cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kube.names import require_namespace_name
from ...kube.objects import PREFIX, Json, dig, group_of
from ...kueue.api.marks import GROUP, SURVEYED
from ...task.yaml_text import Node
from ..kinds import KINDS, LOCAL_QUEUE, Key
from . import shapes
from .fields import MANIFESTS, VERSIONS, WITH_QUOTA, foreign_field
from .files import load_documents
from .shapes import FieldPath

# Kueue's kinds that say nothing of quota.
_OTHER_KINDS = ("MultiKueueCluster", "MultiKueueConfig", "Workload")
_KUSTOMIZE_GROUP = "kustomize.config.k8s.io"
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
    document: Node

    def node(self, path: FieldPath = ()) -> Node:
        """What was written at a path. If nothing was, the nearest thing above it."""
        node = self.document
        for step in path:
            try:
                node = node.value[step]
            except (LookupError, TypeError):
                break
        return node

    def place(self, path: FieldPath = ()) -> str:
        return self.node(path).place


@dataclass(frozen=True, slots=True)
class Declaration:
    manifests: tuple[Manifest, ...]
    # The documents of other kinds, each as its kind and place.
    ignored: tuple[str, ...] = ()


def load_declaration(params: Json) -> Declaration:
    """What the module's options declare. Only `objects: []` declares nothing, since that can prune everything."""
    if params["objects"] == [] and not params["files"]:
        return Declaration(())
    return declare(load_documents(params["files"] or (), params["objects"] or ()), params["namespace"] or "")


def declare(documents: Iterable[Node], namespace: str = "") -> Declaration:
    """The objects in the documents. `namespace` is for LocalQueues that name none."""
    if namespace:
        require_namespace_name(namespace)
    manifests: dict[Key, Manifest] = {}
    ignored = []
    for document in unpacked(documents):
        kind, version = _type(document)
        if not version:
            ignored.append(f"{kind[:80]} at {document.place}")
            continue
        manifest = _manifest(document, kind, version, namespace)
        first = manifests.setdefault(manifest.key, manifest)
        if first is not manifest:
            raise Failure(f"{manifest.place()}: {manifest.key} is also declared at {first.place()}. Keep one.")
    if not manifests:
        raise Failure(
            f"Nothing is declared. Give files or objects with at least one of {', '.join(KINDS)}. "
            "To prune the last object, give objects: [] and no files."
        )
    return Declaration(tuple(manifests.values()), tuple(ignored))


def declarable(entries: Mapping[str, str]) -> dict[str, str]:
    """These labels or annotations without those that runs and kubectl leave. The survey's mark belongs in Git."""
    return {key: value for key, value in entries.items() if key == SURVEYED or not key.startswith(_NOT_DECLARED)}


def unpacked(documents: Iterable[Node]) -> Iterator[Node]:
    """The documents, with each list replaced by its items."""
    for document in documents:
        if isinstance(document.value, list):
            yield from unpacked(document.value)
        elif _is_list_object(document):
            yield from unpacked(document.value["items"].value)
        else:
            yield document


def _is_list_object(document: Node) -> bool:
    """Whether it is a List, a ClusterQueueList or the like. On a queue itself, `items` is a misplaced field."""
    fields = shapes.entries(document)
    if "items" not in fields or not isinstance(fields["items"].value, list):
        return False
    return "kind" not in fields or shapes.text(fields["kind"]) not in KINDS


def type_of(document: Node) -> tuple[str, str]:
    """The kind and the apiVersion of a manifest. Fails on a document that is none, or is a kustomization."""
    fields = shapes.entries(document)
    if missing := [name for name in ("apiVersion", "kind") if name not in fields]:
        raise Failure(
            f"{document.place}: there is no {missing[0]}, so this is no manifest. Add it, or leave the file out."
        )
    kind, api_version = shapes.text(fields["kind"]), shapes.text(fields["apiVersion"])
    if group_of(api_version) == _KUSTOMIZE_GROUP:
        raise Failure(
            f"{document.place}: this is a kustomization, so the files beside it may not be what reaches the cluster. "
            "Run `kubectl kustomize` on its folder, and give the output in files."
        )
    return kind, api_version


def _type(document: Node) -> tuple[str, str]:
    """The kind, and the version if it is one to apply. A slip here must not pass for another project's kind."""
    fields = shapes.entries(document)
    kind, api_version = type_of(document)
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


def _manifest(document: Node, kind: str, version: str, default_namespace: str) -> Manifest:
    obj = shapes.read(document, MANIFESTS[kind])
    metadata = obj["metadata"]
    namespace = ""
    if kind == LOCAL_QUEUE:
        namespace = metadata.get("namespace") or default_namespace
        if not namespace:
            raise Failure(
                f"{document.value['metadata'].place}: LocalQueue {metadata['name']} has no namespace. "
                "Add it to its metadata, or set kueue_queues_namespace."
            )
    labels, annotations = declarable(metadata.get("labels", {})), declarable(metadata.get("annotations", {}))
    content = {name: value for name, value in obj.items() if name not in _ENVELOPE}
    manifest = Manifest(Key(kind, metadata["name"], namespace), version, labels, annotations, content, document)
    if foreign := foreign_field(kind, version, content.get("spec", {})):
        path, problem = foreign
        raise Failure(f"{manifest.place(path)}: {manifest.key} is in {version}, {problem}.")
    _require_sound_groups(manifest)
    return manifest


def _require_sound_groups(manifest: Manifest) -> None:
    """Fail on faulty resourceGroups. Kueue's webhook does too, but gives no line, and needs the right to write."""
    if manifest.key.kind not in WITH_QUOTA:
        return
    seen: set[tuple[str, str]] = set()
    for number, group in enumerate(dig(manifest.content, "spec", "resourceGroups") or []):
        path, covered = ("spec", "resourceGroups", number), group["coveredResources"]
        names = [("resource", name) for name in covered] + [("flavor", flavor["name"]) for flavor in group["flavors"]]
        for each in names:
            if each in seen:
                raise Failure(f"{manifest.place(path)}: {manifest.key} has the {' '.join(each)} twice. Keep one.")
            seen.add(each)
        for index, flavor in enumerate(group["flavors"]):
            if [quota["name"] for quota in flavor["resources"]] != covered:
                raise Failure(
                    f"{manifest.place((*path, 'flavors', index))}: the resources of flavor {flavor['name']} are not "
                    f"those of coveredResources. List {', '.join(covered)}, in this order."
                )
