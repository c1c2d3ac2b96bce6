"""Pod sets, kept small enough for tens of thousands, and compared as Kueue compares them."""

from __future__ import annotations

import hashlib
import json
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ...kube.objects import Json, dig
from ...kube.quantity import parse_quantity
from . import marks
from .topology import annotations_in, request_of

_CONTAINER_LISTS = ("initContainers", "containers")
_DEMAND_FIELDS = ("resources", "overhead", "runtimeClassName", "nodeSelector", "tolerations", "resourceClaims")

# Name, count, minCount and a hash of the containers, for each pod set.
Shape = tuple[tuple[str, int, int | None, bytes], ...]


@dataclass(frozen=True, slots=True)
class PodSet:
    name: str
    count: int
    min_count: int | None
    containers_hash: bytes
    # The part of the pod spec that decides usage and flavors, as JSON that equal pods share.
    demand: str
    packed_template: bytes
    # The lists of containers in which a repeated env name had to be dropped.
    repeats_env: tuple[str, ...] = ()
    # A container and a port that it lists twice, which a pod may and a Workload may not.
    repeated_port: str = ""
    # Its template's topology annotations, and as JSON the fields of a topologyRequest that order its pods by rank.
    topology: tuple[tuple[str, str], ...] = ()
    ranks: str = "{}"

    @classmethod
    def pack(cls, pod_set: Json, ranks: Json, annotations: Mapping[str, str]) -> PodSet:
        """Make a PodSet of a Workload's podSets entry. `annotations` are a job's template's, or a plain pod's own."""
        original = pod_set["template"]["spec"]
        spec = _without_repeats(original)
        repeats_env = tuple(field for field in _CONTAINER_LISTS if spec.get(field) != original.get(field))
        template = without_admission_marks(pod_set["template"]) | {"spec": spec}
        return cls(
            name=pod_set["name"],
            count=pod_set["count"],
            min_count=pod_set.get("minCount"),
            containers_hash=_containers_hash(spec),
            demand=demand_of(spec),
            packed_template=zlib.compress(json.dumps(template).encode(), 1),
            repeats_env=repeats_env,
            repeated_port=_repeated_port(spec),
            topology=annotations_in(annotations),
            ranks=sys.intern(json.dumps(ranks)),
        )

    @property
    def topology_request(self) -> Json:
        """The topologyRequest that Kueue derives on any flavor. Empty without ranks and topology annotations."""
        ranks: Json = json.loads(self.ranks)
        return request_of(dict(self.topology)) | ranks

    @property
    def pod_spec(self) -> Json:
        return dict(self.unpack()["template"]["spec"])

    @property
    def node_affinity(self) -> Json | None:
        """Few templates have one, which is told without parsing them."""
        has_one = b'"nodeAffinity"' in zlib.decompress(self.packed_template)
        return dig(self.pod_spec, "affinity", "nodeAffinity") if has_one else None

    def unpack(self) -> Json:
        """The entry for a Workload's podSets, without a topologyRequest."""
        least = {} if self.min_count is None else {"minCount": self.min_count}
        template = json.loads(zlib.decompress(self.packed_template))
        return {"name": self.name, "count": self.count, **least, "template": template}

    def containers(self) -> list[Json]:
        spec = self.pod_spec
        return [container for field in _CONTAINER_LISTS for container in spec.get(field) or []]


def without_admission_marks(template: Json) -> Json:
    """A pod template without the names of the queue and the Workload that Kueue last started its job under."""
    if "metadata" not in template:
        return template
    metadata = dict(template["metadata"])
    for section, keys in marks.OF_AN_ADMISSION.items():
        if section in metadata:
            metadata[section] = {key: value for key, value in metadata[section].items() if key not in keys}
    return template | {"metadata": metadata}


def demand_of(spec: Json) -> str:
    """The part of a pod spec that decides usage and flavors, as JSON that equal pods share."""
    demand = {field: spec[field] for field in _DEMAND_FIELDS if spec.get(field)}
    for field in _CONTAINER_LISTS:
        demand[field] = [{key: c.get(key) for key in ("resources", "restartPolicy")} for c in spec.get(field) or []]
    return sys.intern(json.dumps(demand))


def shape_of(pod_sets: Iterable[PodSet]) -> Shape:
    return tuple((each.name, each.count, each.min_count, each.containers_hash) for each in pod_sets)


def stored_shape(workload: Json) -> Shape:
    return tuple(
        (
            each.get("name", "main"),
            each.get("count", 1),
            each.get("minCount"),
            _containers_hash(dig(each, "template", "spec")),
        )
        for each in dig(workload, "spec", "podSets") or []
    )


def _without_repeats(spec: Json) -> Json:
    """The pod spec without repeated env names, hostAliases and imagePullSecrets, which a Workload may not have."""

    def unique(holder: Json, field: str, key: str) -> Json:
        # Of an env name Kueue keeps the last value at the first position, so we must. It compares none of the others.
        entries = holder.get(field) or []
        kept = {entry.get(key): entry for entry in entries}
        return holder if len(kept) == len(entries) else {**holder, field: list(kept.values())}

    spec = dict(spec)
    for field in (*_CONTAINER_LISTS, "ephemeralContainers"):
        if spec.get(field):
            spec[field] = [unique(container, "env", "name") for container in spec[field]]
    return unique(unique(spec, "hostAliases", "ip"), "imagePullSecrets", "name")


def _repeated_port(spec: Json) -> str:
    """Name the first container that lists a port twice, and that port. Empty if there is none."""
    for field in _CONTAINER_LISTS:
        for container in spec.get(field) or []:
            ports = [
                f"{port.get('containerPort')}/{port.get('protocol') or 'TCP'}" for port in container.get("ports") or []
            ]
            if len(set(ports)) < len(ports):
                repeated = Counter(ports).most_common(1)[0][0]
                return f"container {container.get('name')} lists the containerPort {repeated}"
    return ""


def _containers_hash(spec: Json | None) -> bytes:
    return _hash_of(json.dumps([dig(spec, field) or [] for field in _CONTAINER_LISTS]))


# A pod is read several times in a row, and the pods of one controller are alike.
@lru_cache(maxsize=1024)
def _hash_of(containers: str) -> bytes:
    normalized = _normalized(json.loads(containers))
    return hashlib.blake2b(json.dumps(normalized, sort_keys=True).encode(), digest_size=16).digest()


def _normalized(value: Any) -> Any:
    """The value without what a round trip through Go changes: empty fields, defaults, spellings of quantities."""
    if isinstance(value, list):
        return [_normalized(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if isinstance(item, dict) and key in ("requests", "limits"):
            item = {name: str(parse_quantity(amount)) for name, amount in item.items()}
        elif isinstance(item, (dict, list)):
            item = _normalized(item)
        elif key == "divisor":
            item = float(parse_quantity(item))
        if item and not (key == "protocol" and item == "TCP"):
            kept[key] = item
    return kept
