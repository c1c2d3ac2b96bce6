"""Label selectors, in kubectl's text form and in the API's structured form."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .errors import Failure
from .names import require_label_key, require_label_value
from .objects import Json

_LONGEST = 16_384
_WORD = r"[^\s,()!=<>]"
_PRESENCE = re.compile(rf"(!?)\s*({_WORD}+)")
_COMPARISON = re.compile(rf"({_WORD}+)\s*(==|!=|=|>|<)\s*({_WORD}*)")
_SET = re.compile(rf"({_WORD}+)\s+(in|notin)\s*\(([^()]*)\)")
_TERM = re.compile(r"(?:[^,(]|\([^)]*\)?)*")
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt"}


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and _INTEGER.fullmatch(value):
                bound = int(self.values[0])
                return int(value) > bound if self.operator == "Gt" else int(value) < bound
        return False


@dataclass(frozen=True, slots=True)
class Selector:
    """A label selector. All requirements must hold, so an empty one matches everything."""

    requirements: tuple[Requirement, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.matches(labels) for requirement in self.requirements)

    @classmethod
    def parse(cls, text: str | None) -> Selector:
        if text is None or not text.strip():
            return cls()
        if len(text) > _LONGEST:
            raise Failure(f"The label selector is longer than {_LONGEST} characters. Shorten it.")
        terms, position = [], 0
        while position <= len(text) and (term := _TERM.match(text, position)):
            terms.append(term.group().strip())
            position = term.end() + 1
        return cls(tuple(_requirement(term, f"The label selector {text!r}") for term in terms))

    @classmethod
    def from_api(cls, selector: Json) -> Selector:
        equal = [Requirement(key, "In", (value,)) for key, value in (selector.get("matchLabels") or {}).items()]
        expressions = [
            Requirement(entry["key"], entry["operator"], tuple(entry.get("values") or ()))
            for entry in selector.get("matchExpressions") or []
        ]
        return cls((*equal, *expressions))


def _requirement(term: str, where: str) -> Requirement:
    if found := _PRESENCE.fullmatch(term):
        requirement = Requirement(found[2], "DoesNotExist" if found[1] else "Exists")
    elif found := _COMPARISON.fullmatch(term) or _SET.fullmatch(term):
        requirement = Requirement(found[1], _OPERATORS[found[2]], tuple(value.strip() for value in found[3].split(",")))
    else:
        raise Failure(f"{where} is not valid at {term!r}. Write it as for kubectl: a=b,c!=d,e in (f,g),!h")
    require_label_key(requirement.key, where)
    for value in requirement.values:
        require_label_value(value, where)
        if requirement.operator in ("Gt", "Lt") and not _INTEGER.fullmatch(value):
            raise Failure(f"{where} is not valid at {term!r}. Only a whole number can follow > or <.")
    return requirement
