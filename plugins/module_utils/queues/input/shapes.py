"""Reading a document by its expected shape. A value in a file means what it means to kubectl, or is refused."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeAlias

from ...kube.errors import Failure
from ...kube.names import is_object_name, require_label_key, require_label_value, require_text
from ...kube.quantity import parse_quantity
from ...task.yaml_text import Node
from ...task.yaml_types import BOOLEAN, FLOAT, INTEGER, NULL, TEXT, TRUE_WORDS

# A function reads one value, and a list of one shape stands for a list of such values.
Shape: TypeAlias = "Callable[[Node], Any] | list[Shape] | Fields"
# The keys and list positions that lead from the top of a manifest to a value.
FieldPath = tuple[str | int, ...]
_WHOLE_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})")
_DECIMAL_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})(\.[0-9]{0,18})?([eE][-+]?[0-9]{1,2})?")
_TYPE_NAMES = {NULL: "no value", BOOLEAN: "true or false", INTEGER: "a number", FLOAT: "a number"}


@dataclass(frozen=True, slots=True)
class Fields:
    required: dict[str, Shape] = field(default_factory=dict)
    optional: dict[str, Shape] = field(default_factory=dict)
    # Whether these are all the fields that there are, on any cluster.
    is_complete: bool = False
    # The shape of the fields that are not named.
    others: Shape | None = None


def read(node: Node, shape: Shape | None, path: FieldPath = ()) -> Any:
    """The plain value of a node, checked against its shape if it has one."""
    if callable(shape):
        return shape(node)
    if isinstance(shape, list) or (shape is None and isinstance(node.value, list)):
        if not isinstance(node.value, list):
            raise Failure(f"{node.place}: {dotted(path)} is a list. Begin each of its entries with '- '.")
        each = shape[0] if shape else None
        return [read(item, each, (*path, index)) for index, item in enumerate(node.value)]
    if shape is None and not isinstance(node.value, dict):
        return any_type(node)
    return _read_fields(node, shape or Fields(), path)


def _read_fields(node: Node, fields: Fields, path: FieldPath) -> dict[str, Any]:
    known = fields.required | fields.optional
    spellings = {each.lower(): each for each in known}
    # As for kubectl, a key with no value is as good as none.
    given = {key_of(key, value): value for key, value in entries(node).items() if not value.is_null}
    for key, value in given.items():
        if key in known:
            continue
        if right := spellings.get(key.strip().lower()):
            raise Failure(f"{value.place}: Kubernetes does not know the field {key!r}. Write {right}.")
        if fields.is_complete:
            remedy = remedy_for_unknown(key, known)
            raise Failure(f"{value.place}: {dotted((*path, key))} is no field of this kind. {remedy}.")
    if missing := [each for each in fields.required if each not in given]:
        subject = dotted(path) or "the manifest"
        raise Failure(
            f"{node.place}: {subject} has no {missing[0]}. Add it, or check the indentation. "
            "If its value is the word null, put it in quotes."
        )
    return {key: read(value, known.get(key, fields.others), (*path, key)) for key, value in given.items()}


def entries(node: Node) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise Failure(f"{node.place}: expected lines of the form 'key: value'. Check the indentation and the colon.")
    return node.value


def dotted(path: FieldPath) -> str:
    """A path as people write it, such as spec.resourceGroups[0].flavors."""
    steps = [f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in path]
    return "".join(steps).removeprefix(".")


def remedy_for_unknown(key: str, known: Collection[str]) -> str:
    if similar := get_close_matches(key, known, n=1, cutoff=0.75):
        return f"Write {similar[0]}, or remove it"
    return "Check its spelling and its indentation, or remove it"


def texts(node: Node) -> dict[str, str]:
    return {key_of(key, value): text(value) for key, value in entries(node).items()}


def labels(node: Node) -> dict[str, str]:
    for key, value in entries(node).items():
        require_label_key(key, value.place)
        require_label_value(text(value), value.place)
    return texts(node)


def text(node: Node) -> str:
    _require_scalar(node)
    if node.tag not in ("", TEXT):
        raise _not_text(node.value, node.tag, node.place)
    return require_text(node.value, node.place)


def key_of(name: Any, node: Node) -> str:
    """The key under which a value stands. kubectl rewrites one that looks like a number or a boolean."""
    stays_the_same = name in ("true", "false") or re.fullmatch(r"0|[1-9][0-9]{0,17}", str(name))
    if node.key_tag not in ("", TEXT) and not stays_the_same:
        raise _not_text(name, node.key_tag, node.place)
    return require_text(name, node.place)


def name(node: Node) -> str:
    given = text(node)
    if not is_object_name(given):
        raise Failure(f"{node.place}: {given[:80]!r} cannot name an object. Use a-z, 0-9, '-' and '.'.")
    return given


def integer(node: Node) -> int:
    """A whole number. Inline it may also be text, since that is what a template of Ansible gives."""
    _require_scalar(node)
    if node.tag in (INTEGER, FLOAT):
        return _unquoted_number(node)
    if node.tag or not _WHOLE_NUMBER.fullmatch(str(node.value)):
        raise Failure(
            f"{node.place}: {str(node.value)[:80]!r} is not a whole number. Write it like 1000, with no quotes."
        )
    return int(node.value)


def quantity(node: Node) -> str:
    _require_scalar(node)
    if node.tag in (INTEGER, FLOAT):
        _unquoted_number(node)
    try:
        if parse_quantity(node.value) < 0:
            raise Failure(f"{node.value} is negative. Give 0 or more.")
    except Failure as failure:
        raise Failure(f"{node.place}: {failure}") from None
    return str(node.value).strip()


def any_type(node: Node) -> Any:
    """A value whose right type only the cluster's schema knows, with the type that kubectl gives it."""
    if node.is_null:
        return None
    if node.tag == BOOLEAN:
        return node.value in TRUE_WORDS
    if node.tag in (INTEGER, FLOAT):
        return _unquoted_number(node)
    return text(node) if node.tag else node.value


def _unquoted_number(node: Node) -> int:
    """The whole number in an unquoted value, or a failure: Kueue takes no bare fraction, and kubectl reads 010 as 8."""
    if _DECIMAL_NUMBER.fullmatch(node.value):
        number = parse_quantity(node.value)
        if number.denominator == 1:
            return int(number)
    raise Failure(
        f"{node.place}: without quotes, kubectl would refuse {node.value[:80]} or read it as another number. "
        "Put it in quotes, or write a whole number in plain digits."
    )


def _require_scalar(node: Node) -> None:
    if isinstance(node.value, (dict, list)):
        raise Failure(f"{node.place}: expected one value, not a list or a map. Check the indentation, or add quotes.")


def _not_text(value: str, tag: str, place: str) -> Failure:
    if tag not in _TYPE_NAMES:
        return Failure(f"{place}: a manifest cannot have the tag {tag[:80]}. Write the value itself, in quotes.")
    return Failure(f"{place}: kubectl takes {value[:80]!r} for {_TYPE_NAMES[tag]}, not for text. Put it in quotes.")
