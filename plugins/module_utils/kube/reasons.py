"""Why an object is skipped, fails or changes. Code goes by a reason's code, and only people read its words."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Any


class Code(Enum):
    """The base of each subject's catalog of reasons.

    A member's value is its cause and then its remedy, if there is one. Both may have `{fields}`, and calling the
    member with those gives a reason. A report has the member's name in lower case.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        self.cause = cause
        self.remedy = remedy

    def __call__(self, **facts: object) -> Reason:
        return Reason(self, tuple(facts.items()))

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class Reason:
    """A code, and the names and figures that it is about. A fact may be another reason."""

    code: Code
    facts: tuple[tuple[str, object], ...] = ()

    def __getitem__(self, field: str) -> Any:
        return dict(self.facts)[field]

    @property
    def cause(self) -> str:
        return self.code.cause.format_map(dict(self.facts))

    @property
    def remedy(self) -> str:
        return self.code.remedy.format_map(dict(self.facts))

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()
