"""Which unquoted words kubectl takes for something other than text.

PyYAML's own rules differ: to it `y`, `0819` and `1e3` are text, while kubectl reads true, 819 and 1000.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any

_STANDARD = "tag:yaml.org,2002:"
TEXT, NULL, BOOLEAN, INTEGER, FLOAT, MERGE = (
    _STANDARD + name for name in ("str", "null", "bool", "int", "float", "merge")
)
TRUE_WORDS = ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE")
_FALSE_WORDS = ("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE")

# The first that matches counts. kubectl ignores underscores in a number.
_PATTERNS = {
    NULL: "|~|null|Null|NULL",
    BOOLEAN: "|".join(TRUE_WORDS + _FALSE_WORDS),
    INTEGER: r"(?:[-+]_*+)?(?:[0-9][0-9_]*+|0_*+[xX][0-9a-fA-F_]++|0_*+[oO][0-7_]++|0_*+[bB]_*+[-+]?[01_]++)",
    FLOAT: (
        r"(?:[-+]_*+)?(?:[0-9][0-9_]*+(?:\.[0-9_]*+)?|\._*+[0-9][0-9_]*+)(?:[eE]_*+[-+]?[0-9_]++)?"
        r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
    ),
    MERGE: "<<",
}


@cache
def with_kubectl_types(base: Any) -> Any:
    """A subclass of one of PyYAML's loaders or dumpers that knows kubectl's rules as well as its own."""
    subclass: Any = type(base.__name__, (base,), {})
    for tag, pattern in _PATTERNS.items():
        subclass.add_implicit_resolver(tag, re.compile(rf"(?:{pattern})\Z"), None)
    return subclass
