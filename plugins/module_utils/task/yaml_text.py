"""YAML or JSON as people save it, read with every scalar left as text and every line number kept."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..kube.errors import Failure
from ..kube.libraries import yaml_library

MOST_BYTES = 1 << 20
MOST_DEPTH = 20
MOST_VALUES = 200_000


@dataclass(frozen=True, slots=True)
class Node:
    """`value` is a list of nodes, a dictionary of nodes, or a scalar; `place` begins a message about it."""

    value: Any
    place: str
    # How many values it stands for once aliases are expanded.
    size: int = 1

    @property
    def is_empty(self) -> bool:
        return self.value in (None, "", "~", "null")


def from_plain(value: Any, place: str) -> Node:
    """Inline data in the same form as a file's."""
    if isinstance(value, dict):
        return Node({key: from_plain(item, f"{place}.{key}") for key, item in value.items()}, place)
    if isinstance(value, list):
        return Node([from_plain(item, f"{place}[{index}]") for index, item in enumerate(value)], place)
    return Node(value, place)


def parse(content: bytes, name: str) -> Node:
    """A file that holds one document."""
    if len(content) > MOST_BYTES:
        raise Failure(
            f"{name} is larger than {MOST_BYTES >> 20} MiB. Use fewer rules, or check that it is the right file."
        )
    documents = parse_all(content, name)
    if len(documents) > 1:
        raise Failure(f"{documents[1].place}: a second document begins. Remove the '---' before it.")
    return documents[0] if documents else Node(None, name)


def parse_all(content: bytes, name: str) -> list[Node]:
    """The documents that are not empty."""
    # Only comments can rightly hold other than ASCII; a replaced character anywhere else is refused later.
    text = content.decode(json.detect_encoding(content), errors="replace")
    yaml = yaml_library()
    try:
        events = yaml.parse(_as_yaml(text), Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return [document for document in _Builder(events, name).documents() if not document.is_empty]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark else name
        cause = getattr(error, "problem", None) or getattr(error, "reason", "unreadable")
        raise Failure(
            f"{place}: not valid YAML or JSON ({cause}). Indent with spaces, and close every quote."
        ) from None


def _as_yaml(text: str) -> str:
    """Without what editors leave in a file and YAML forbids."""
    text = text.rstrip("\x1a").replace("\N{NO-BREAK SPACE}", " ")
    if re.match(r"(?:\s|//.*+)*+[\[{]", text):
        # JSON may be indented with tabs, which YAML forbids, and editors let it have // comments.
        return re.sub(r"(?m)^(?:[ \t]*+//.*|[ \t]+)", " ", text)
    return re.sub(r"(?m)^[ \t]++(?=\r?$)", "", text)


class _Builder:
    def __init__(self, events: Iterator[Any], name: str) -> None:
        self._events = events
        self._name = name
        self._anchors: dict[str, Node] = {}

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if _type(event) == "DocumentStart":
                yield self._node(next(self._events), 0)

    def _node(self, event: Any, depth: int) -> Node:
        place = f"{self._name}, line {event.start_mark.line + 1}"
        if depth > MOST_DEPTH:
            raise Failure(f"{place}: nested more than {MOST_DEPTH} deep. Check the indentation and the brackets.")
        if _type(event) == "Alias":
            if event.anchor not in self._anchors:
                raise Failure(f"{place}: the alias *{event.anchor} has no finished anchor above it. Define it first.")
            return self._anchors[event.anchor]
        if _type(event) == "Scalar":
            node = Node(event.value, place)
        else:
            children, size = [], 1
            while not _type(child := next(self._events)).endswith("End"):
                children.append(self._node(child, depth + 1))
                if (size := size + children[-1].size) > MOST_VALUES:
                    raise Failure(f"{place}: more than {MOST_VALUES} values once aliases are expanded. Use fewer.")
            node = Node(children if _type(event) == "SequenceStart" else _mapping(children), place, size)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node


def _type(event: Any) -> str:
    return type(event).__name__.removesuffix("Event")


def _mapping(children: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise Failure(f"{key.place}: a key must be plain text. Put it in quotes.")
        if key.value in own:
            raise Failure(f"{key.place}: the key {key.value!r} is a duplicate. Keep one.")
        # A value is reported at its key's line, which is where a person looks.
        own[key.value] = Node(value.value, key.place, value.size)
    merge = own.pop("<<", Node([], ""))
    for source in merge.value if isinstance(merge.value, list) else [merge]:
        if not isinstance(source.value, dict):
            raise Failure(f"{merge.place}: '<<' can only merge maps. Point it at the anchor of a map.")
        own = source.value | own
    return own
