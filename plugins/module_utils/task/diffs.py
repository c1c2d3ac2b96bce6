"""What `--diff` shows. Each side maps the name of an object to its content, and lacks one that does not exist."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from difflib import unified_diff

from ..kube.objects import Json
from .text import printable

_WIDTH = 160


def diff_of(before: Json, after: Json) -> Json:
    subjects = sorted(name for name in before | after if before.get(name) != after.get(name))
    short = "".join(f"{_line(name, before.get(name), after.get(name))}\n" for name in subjects)
    return {"before": _text(before), "after": _text(after), "prepared": short}


def full_diff(before: str, after: str) -> str:
    return "\n".join(unified_diff(before.splitlines(), after.splitlines(), "before", "after", lineterm=""))


def _text(side: Json) -> str:
    return "".join(f"{subject}: {json.dumps(side[subject], indent=2, sort_keys=True)}\n" for subject in sorted(side))


def _line(subject: str, before: object, after: object) -> str:
    if after is None:
        return printable(f"- {subject}")
    old, new = dict(_fields(before)), dict(_fields(after))
    # The outer fields say most, and the line may be cut.
    paths = sorted((path for path in new | old if old.get(path) != new.get(path)), key=len)
    uses = Counter(path[-1] for path in paths)
    changes = []
    for path in paths:
        name = path[-1] if uses[path[-1]] == 1 else ".".join(filter(None, path[-2:]))
        was = f"{old[path]}->" if path in old else ""
        changes.append(f"{name}={was}{new[path]}" if path in new else f"-{name}")
    head, fields = printable(f"{'+' if before is None else '~'} {subject}:"), printable(" ".join(changes))
    room = max(_WIDTH - len(head), 60)
    return f"{head} {fields if len(fields) <= room else fields[:room].rpartition(' ')[0] + ' ...'}".rstrip(": ")


def _fields(value: object, path: tuple[str, ...] = ("",)) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, (*path, str(key)))
    elif value is not None:
        yield path, value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
