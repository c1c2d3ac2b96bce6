"""From the mapping options and the mapping file to a Mapping, refusing whatever is unclear."""

from __future__ import annotations

import re
from pathlib import Path

from ...kube.errors import Failure
from ...kube.names import (
    is_label_value,
    is_object_name,
    require_label_key,
    require_label_value,
    require_namespace_name,
    require_text,
)
from ...kube.objects import Json
from ...kube.where import Where
from ...task import yaml_text
from ...task.yaml_text import Node
from ..reasons.selection import ImportSkip
from .mapping import Mapping, Route, Rule

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)
_CONDITIONS = (
    "labels",
    "priorityClassName",
    "resources",
    "where",
    "namespaces",
    "namespaceLabels",
    "ownerLabels",
    "ownerKinds",
)


def load_mapping(params: Json) -> Mapping:
    if not params["mapping_file"]:
        return build_mapping(params, Node(None, ""))
    path = Path(params["mapping_file"])
    try:
        content = yaml_text.read_bytes(path, yaml_text.MOST_BYTES)
    except OSError as error:
        raise Failure(f"Could not read the mapping file {path}: {error.strerror}. Correct mapping_file.") from None
    return build_mapping(params, yaml_text.parse(content, path.name))


def build_mapping(params: Json, file: Node) -> Mapping:
    rules = _rules(yaml_text.from_plain(params.get("rules") or [], "rules"))
    queues = _queues(yaml_text.from_plain(params.get("queue_mapping") or {}, "queue_mapping"))
    if isinstance(file.value, list):
        rules += _rules(file)
    elif isinstance(file.value, dict):
        queues |= _queues(file)
    elif not file.is_empty:
        raise Failure(f"{file.place}: expected a list of rules, or lines of the form 'label value: LocalQueue'.")
    label = params.get("queue_label") or ""
    if label:
        require_label_key(label, "queue_label")
    elif queues:
        raise Failure("A map from label values to queues needs queue_label, to say which label. Set it.")
    owner_keys = frozenset({label, *(key for rule in rules for key in rule.owner_labels)})
    return Mapping(tuple(rules), label, queues, owner_keys)


def queue_name(node: Node) -> str:
    return _name(node, "LocalQueue")


def _name(node: Node, kind: str) -> str:
    name = _text(node)
    if not (is_object_name(name) and is_label_value(name)):
        raise Failure(f"{node.place}: {name!r} cannot name a {kind}. Use up to 63 of a-z, 0-9, '-' and '.'.")
    return name


def _queues(node: Node) -> dict[str, str]:
    for value, queue in node.value.items():
        if isinstance(queue.value, (dict, list)) or value == "toLocalQueue":
            raise Failure(f"{queue.place}: expected 'label value: LocalQueue'. If this is a rule, begin it with '- '.")
        require_label_value(value, queue.place)
    return {value: queue_name(queue) for value, queue in node.value.items()}


def _rules(node: Node) -> list[Rule]:
    return [_rule(entry) for entry in node.value]


def _rule(node: Node) -> Rule:
    fields = _fields(node, ("match", "toLocalQueue", "toPriorityClass", "skip"))
    if "skip" in fields and _boolean(fields["skip"]):
        route = Route(skip=ImportSkip.SKIP_RULE(place=node.place))
    elif "toLocalQueue" in fields:
        priority_class = (
            _name(fields["toPriorityClass"], "WorkloadPriorityClass") if "toPriorityClass" in fields else ""
        )
        route = Route(queue_name(fields["toLocalQueue"]), priority_class=priority_class)
    else:
        raise Failure(f"{node.place}: the rule decides nothing. Give it toLocalQueue, or skip: true.")
    match = _fields(fields.get("match"), _CONDITIONS)
    return Rule(
        route,
        _labels(match.get("labels")),
        _text(match["priorityClassName"]) if "priorityClassName" in match else "",
        _resources(match.get("resources")),
        Where(_text(match["where"]), match["where"].place) if "where" in match else None,
        _namespaces(match.get("namespaces")),
        _labels(match.get("namespaceLabels")),
        _labels(match.get("ownerLabels")),
        _owner_kinds(match.get("ownerKinds")),
    )


def _entries(node: Node | None) -> dict[str, Node]:
    if node is None or node.is_empty:
        return {}
    if not isinstance(node.value, dict):
        raise Failure(f"{node.place}: expected lines of the form 'key: value'. Check the indentation and the colon.")
    return node.value


def _fields(node: Node | None, known: tuple[str, ...]) -> dict[str, Node]:
    """The entries of a map, under the `known` spelling of their keys. Any other key is refused."""
    # Kueue's importer ignores the case of these keys, and its files must load unchanged.
    spelling = {name.lower(): name for name in known}
    fields: dict[str, Node] = {}
    for key, value in _entries(node).items():
        name = spelling.get(str(key).lower())
        if name is None:
            raise Failure(f"{value.place}: unknown key {key!r}. The keys here are {', '.join(known)}.")
        if name in fields:
            raise Failure(f"{value.place}: the key {key!r} is a duplicate. Keep one.")
        fields[name] = Node("", value.place) if value.is_null else value
    # Kueue's importer takes an empty value for a missing key. These would then match all by accident.
    kept_empty = ("where", "namespaces", "ownerKinds")
    return {name: value for name, value in fields.items() if value.value not in (None, "") or name in kept_empty}


def _labels(node: Node | None) -> dict[str, str]:
    entries = _entries(node)
    for key, value in entries.items():
        require_label_key(key, value.place)
        require_label_value(_text(value), value.place)
    return {key: value.value for key, value in entries.items()}


def _resources(node: Node | None) -> frozenset[str]:
    if node is None or node.is_empty:
        return frozenset()
    if not isinstance(node.value, list):
        raise Failure(f"{node.place}: resources is a list of names. Write it like [nvidia.com/gpu].")
    for entry in node.value:
        require_label_key(_text(entry), entry.place)
    return frozenset(entry.value for entry in node.value)


def _namespaces(node: Node | None) -> frozenset[str]:
    if node is None:
        return frozenset()
    if not (isinstance(node.value, list) and node.value):
        raise Failure(f"{node.place}: namespaces is a list of at least one name. Write it like [vision, speech].")
    for entry in node.value:
        try:
            require_namespace_name(_text(entry))
        except Failure as failure:
            raise Failure(f"{entry.place}: {failure}") from None
    return frozenset(entry.value for entry in node.value)


def _owner_kinds(node: Node | None) -> frozenset[str]:
    if node is None:
        return frozenset()
    if not (isinstance(node.value, list) and node.value):
        raise Failure(f"{node.place}: ownerKinds is a list of at least one kind. Write it like [ReplicaSet, Job].")
    for entry in node.value:
        if not re.fullmatch("[A-Z][A-Za-z0-9]*", _text(entry)):
            raise Failure(
                f"{entry.place}: {entry.value!r} is not a kind. Write it as a manifest does, like StatefulSet."
            )
    return frozenset(entry.value for entry in node.value)


def _text(node: Node) -> str:
    if isinstance(node.value, (dict, list)):
        raise Failure(f"{node.place}: expected one value, not a list or a map. Check the indentation, or add quotes.")
    return require_text(node.value, node.place)


def _boolean(node: Node) -> bool:
    text = str(node.value) if isinstance(node.value, bool) else _text(node)
    if text.lower() not in _BOOLEANS:
        raise Failure(f"{node.place}: skip is {text!r}. Write true or false.")
    return _BOOLEANS[text.lower()]
