"""Single values of a manifest. One in a file means what it means to kubectl, or is refused."""

from __future__ import annotations

import re
from typing import Any

from ...kube.errors import Failure
from ...kube.names import is_object_name, require_text
from ...kube.quantity import parse_quantity
from ...task.yaml_text import Node
from ...task.yaml_types import BOOLEAN, FLOAT, INTEGER, NULL, TEXT, TRUE_WORDS

_WHOLE_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})")
_DECIMAL_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})(\.[0-9]{0,18})?([eE][-+]?[0-9]{1,2})?")
_TYPE_NAMES = {NULL: "no value", BOOLEAN: "true or false", INTEGER: "a number", FLOAT: "a number"}


def text(node: Node) -> str:
    _require_scalar(node)
    if node.tag not in ("", TEXT):
        raise _not_text(node.value, node.tag, node.place)
    return require_text(node.value, node.place)


def key(name: Any, node: Node) -> str:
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
