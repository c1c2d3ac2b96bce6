"""Measuring YAML before it is built, so that a small file cannot unfold into more than memory holds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..kube.errors import Failure
from ..kube.libraries import yaml_library

MOST_VALUES_IN_A_DOCUMENT = 200_000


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
