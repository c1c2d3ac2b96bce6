"""YAML or JSON as a tree in which every value knows its line. PyYAML decodes and parses the bytes.

A file is measured before it is built, so that a small one cannot unfold into more than memory holds.
"""

from __future__ import annotations

import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..kube.errors import Failure
from ..kube.libraries import yaml_library
from .yaml_types import MERGE, NULL, with_kubectl_types

MOST_BYTES = 1 << 20
MOST_DEPTH = 20
MOST_INLINE_DEPTH = 64
# YAML's own limit for an ordinary key. Kubernetes' longest has 317 characters.
MOST_KEY_LENGTH = 1024
MOST_VALUES_IN_A_DOCUMENT = 200_000


@dataclass(frozen=True, slots=True)
class Node:
    """A value, and where it was written."""

    # A list of nodes, a dictionary of nodes, or a scalar. A file's scalars are all text, as it was typed.
    value: Any
    # Begins a message about it, as in "queues.yml, line 7".
    place: str
    # For a file's scalar, the type that kubectl gives it; see yaml_types. Empty for inline data.
    tag: str = ""
    # The same for the key that it stands under.
    key_tag: str = ""

    @property
    def is_null(self) -> bool:
        return self.value is None or self.tag == NULL

    @property
    def is_empty(self) -> bool:
        return self.is_null or self.value == ""


def read_bytes(path: Path, most: int) -> bytes:
    """The start of a file: one byte more than `most`, if it has that many. Raises OSError."""
    # To open a named pipe would wait for ever.
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(0, "It is not a regular file")
    with path.open("rb") as file:
        return file.read(most + 1)


def from_plain(value: Any, place: str, depth: int = 0) -> Node:
    """Turn inline data into the same tree of nodes that a file gives."""
    if depth > MOST_INLINE_DEPTH:
        raise Failure(f"{place[:200]}: nested more than {MOST_INLINE_DEPTH} deep. Check the indentation.")
    if isinstance(value, dict):
        for key in value:
            _require_short_key(str(key), place)
        return Node({key: from_plain(item, f"{place}.{key}", depth + 1) for key, item in value.items()}, place)
    if isinstance(value, list):
        return Node([from_plain(item, f"{place}[{index}]", depth + 1) for index, item in enumerate(value)], place)
    return Node(value, place)


def parse(content: bytes, name: str) -> Node:
    """Parse a small file, which may hold only one document."""
    if len(content) > MOST_BYTES:
        raise Failure(
            f"{name} is larger than {MOST_BYTES >> 20} MiB. Use fewer rules, or check that it is the right file."
        )
    budget = Budget(depth=MOST_DEPTH, values=MOST_VALUES_IN_A_DOCUMENT, characters=8 * MOST_BYTES)
    documents = parse_all(content, name, budget)
    if len(documents) > 1:
        raise Failure(f"{documents[1].place}: a second document begins. Remove the '---' before it.")
    return documents[0] if documents else Node(None, name)


def parse_all(content: bytes, name: str, budget: Budget) -> list[Node]:
    """The documents of a file that are not empty."""
    yaml = yaml_library()
    loader = with_kubectl_types(getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        budget.spend(yaml.parse(content, loader), name)
        documents = (_Tree(name).node(root) for root in yaml.compose_all(content, loader))
        return [document for document in documents if not document.is_empty]
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise Failure(
            f"{name}, line {line}: not UTF-8 text ({error.reason}). Save the file as UTF-8, with no control characters."
        ) from None
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        raise Failure(
            f"{name}, line {error.problem_mark.line + 1}: not valid YAML or JSON ({cause[:200]}). "
            "Look for a tab, a no-break space, an open quote or bracket, or a comment that does not begin with '#'."
        ) from None


def _require_short_key(key: str, place: str) -> None:
    if len(key) > MOST_KEY_LENGTH:
        raise Failure(f"{place}: a key is longer than {MOST_KEY_LENGTH} characters. Shorten it.")


class _Tree:
    """Turns PyYAML's nodes of one document into ours."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        # An alias is the same object as its anchor, and is converted once.
        self._converted: dict[Any, Node] = {}

    def node(self, source: Any) -> Node:
        if source not in self._converted:
            self._converted[source] = self._convert(source)
        return self._converted[source]

    def _convert(self, source: Any) -> Node:
        place = f"{self._file_name}, line {source.start_mark.line + 1}"
        if source.id == "sequence":
            return Node([self.node(item) for item in source.value], place)
        if source.id == "mapping":
            return Node(self._entries(source), place)
        if not source.style and "\N{NO-BREAK SPACE}" in source.value:
            raise Failure(
                f"{place}: there is a no-break space, which YAML takes for a letter. "
                "Replace it with an ordinary space, or put the value in quotes."
            )
        return Node(source.value, place, source.tag)

    def _entries(self, source: Any) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] | None = None
        for key_source, value_source in source.value:
            key, value = self.node(key_source), self.node(value_source)
            if not isinstance(key.value, str):
                raise Failure(f"{key.place}: a key must be plain text. Put it in quotes.")
            _require_short_key(key.value, key.place)
            if key.tag == MERGE:
                if merged is not None:
                    raise Failure(f"{key.place}: the key '<<' is a duplicate. Merge several maps with '<<: [*a, *b]'.")
                merged = _merged(value, key.place, taken=own)
            elif key.value in own:
                raise Failure(f"{key.place}: the key {key.value!r} is a duplicate. Keep one.")
            else:
                # A value is reported at its key's line, which is where a person looks.
                own[key.value] = Node(value.value, key.place, value.tag, key.tag)
        return (merged or {}) | own


def _merged(value: Node, place: str, taken: dict[str, Node]) -> dict[str, Node]:
    """The entries that a '<<' brings in. `taken` has those that stand above it in its map."""
    entries: dict[str, Node] = {}
    for source in value.value if isinstance(value.value, list) else [value]:
        if not isinstance(source.value, dict):
            raise Failure(f"{place}: '<<' can only merge maps. Point it at the anchor of a map.")
        for key, item in source.value.items():
            entries.setdefault(key, item)
    for key in entries:
        if key in taken:
            raise Failure(
                f"{place}: '<<' brings in {key!r}, which is also given above it. Kubernetes' tools would take "
                "the merged value, and others the first. Move '<<' to the top of the map."
            )
    return entries


@dataclass(slots=True)
class _Size:
    """The size of one value and all that is in it, once aliases are expanded."""

    values: int = 1
    characters: int = 0
    depth: int = 0
    anchor: str | None = None

    def add(self, child: _Size) -> None:
        self.values += child.values
        self.characters += child.characters
        self.depth = max(self.depth, child.depth + 1)


class Budget:
    """The limits on all the files of one input together, and how much of them is spent."""

    def __init__(self, *, depth: int, values: int, characters: int) -> None:
        self.most_depth = depth
        self._most_values = values
        self._most_characters = characters
        self._spent = _Size(values=0)

    def spend(self, events: Iterable[Any], file_name: str) -> None:
        """Count the parser's events for one file, and raise at the first that passes a limit."""
        yaml = yaml_library()
        anchors: dict[str, _Size] = {}
        # The lists and maps that have begun and not yet ended, outermost first.
        unfinished: list[_Size] = []
        values_before_document = 0
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                anchors.clear()
                values_before_document = self._spent.values
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                size = unfinished.pop()
            elif isinstance(event, yaml.NodeEvent):
                try:
                    size = _measure(event, anchors, is_alias=isinstance(event, yaml.AliasEvent))
                    self._spent.add(size)
                    self._require_room(len(unfinished) + size.depth, self._spent.values - values_before_document)
                except Failure as failure:
                    raise Failure(f"{file_name}, line {event.start_mark.line + 1}: {failure}") from None
                if isinstance(event, yaml.CollectionStartEvent):
                    unfinished.append(size)
                    continue
            else:
                continue
            if size.anchor:
                anchors[size.anchor] = size
            if unfinished:
                unfinished[-1].add(size)

    def _require_room(self, depth: int, values_in_document: int) -> None:
        if depth > self.most_depth:
            raise Failure(
                f"nested more than {self.most_depth} deep once aliases are expanded. "
                "Check the indentation, the brackets and the aliases."
            )
        if values_in_document > MOST_VALUES_IN_A_DOCUMENT:
            raise Failure(
                f"the document has more than {MOST_VALUES_IN_A_DOCUMENT} values once aliases are expanded. Use fewer."
            )
        if self._spent.values > self._most_values:
            raise Failure(f"more than {self._most_values} values in all once aliases are expanded. Use fewer.")
        if self._spent.characters > self._most_characters:
            raise Failure(
                f"more than {self._most_characters} characters in all once aliases are expanded. "
                "Repeat long text less often."
            )


def _measure(event: Any, anchors: dict[str, _Size], *, is_alias: bool) -> _Size:
    """The size of a scalar, of what an alias stands for, or of a list or map that is still empty."""
    if not is_alias:
        return _Size(characters=len(getattr(event, "value", "")), anchor=event.anchor)
    if event.anchor not in anchors:
        raise Failure(
            f"the alias *{event.anchor[:80]} has no finished anchor above it in its document. Define it first."
        )
    return anchors[event.anchor]
