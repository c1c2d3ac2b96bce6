"""What `--diff` shows. Each side maps the name of an object to its content, and lacks one that does not exist."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

from ..kube.objects import PREFIX, Json
from .text import printable

_WIDTH = 160
_Path = tuple[str, ...]


class _Entry(str):
    """A step of a path that is the name of a list's entry."""


class _Order(str):
    """A value that stands for a list: the names of its entries, in order."""


def diff_of(before: Json, after: Json) -> Json:
    """Ansible's `diff` result: both sides in full, and as `prepared` one line for each object that differs."""
    subjects = sorted(name for name in before | after if before.get(name) != after.get(name))
    short = "".join(f"{_line(name, before.get(name), after.get(name))}\n" for name in subjects)
    return {"before": _text(before), "after": _text(after), "prepared": short}


def full_diff(before: str, after: str) -> str:
    return "\n".join(unified_diff(before.splitlines(), after.splitlines(), "before", "after", lineterm=""))


def _text(side: Json) -> str:
    return "".join(f"{subject}: {json.dumps(side[subject], indent=2, sort_keys=True)}\n" for subject in sorted(side))


def _line(subject: str, before: object, after: object) -> str:
    """One line that says how an object changes: + for created, - for deleted, ~ for changed."""
    if after is None:
        return printable(f"- {subject}")
    old, new = dict(_fields(before)), dict(_fields(after))
    changed = {path: value for path, value in (new | old).items() if old.get(path) != new.get(path)}
    # The entries of a list that comes or goes speak for it.
    paths = [path for path, value in changed.items() if (path in old and path in new) or not isinstance(value, _Order)]
    # The line may be cut. The outer fields say most, and our own marks least.
    paths.sort(key=lambda path: (path[-1].startswith(PREFIX), len(path)))
    uses = Counter(_name(path, 1) for path in paths)
    changes = []
    for path in paths:
        name = _name(path, 1 if uses[_name(path, 1)] == 1 else 2)
        was = f"{old[path]}->" if path in old else ""
        changes.append(f"{name}={was}{new[path]}" if path in new else f"-{name}")
    sign = "+" if before is None else "~"
    head, fields = printable(f"{sign} {subject}:"), printable(" ".join(changes))
    room = max(_WIDTH - len(head), 60)
    if len(fields) > room:
        fields = fields[:room].rpartition(" ")[0] + " ..."
    return f"{head} {fields}".rstrip(": ")


def _name(path: _Path, steps: int) -> str:
    """A short name for a field: the list entries that its path leads through, and then its last `steps` steps."""
    entries = (step for step in path[:-steps] if isinstance(step, _Entry))
    return ".".join(filter(None, (*entries, *path[-steps:])))


def _fields(value: Any, path: _Path = ("",)) -> Iterator[tuple[_Path, str]]:
    """Yield the path and text of each leaf of a value. A list of named entries also yields their order."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, (*path, str(key)))
    elif names := _names_in(value):
        yield path, _Order(",".join(names))
        for name, entry in zip(names, value, strict=True):
            rest = {key: inner for key, inner in entry.items() if key != "name"}
            yield from _fields(rest or entry, (*path, _Entry(name)))
    elif isinstance(value, list) and any(
        isinstance(each, dict) and any(map(_names_in, each.values())) for each in value
    ):
        # Such as resourceGroups, which have no names but hold flavors that do.
        for index, entry in enumerate(value):
            yield from _fields(entry, (*path, str(index)))
    elif value is not None:
        yield path, value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _names_in(value: object) -> list[str]:
    """The names of a list's entries. Empty unless the value is a list in which each entry has a distinct name."""
    entries = value if isinstance(value, list) else []
    names = [str(each["name"]) for each in entries if isinstance(each, dict) and "name" in each]
    return names if len(set(names)) == len(entries) else []
