"""What every module that changes a cluster has to say afterwards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from ..kube.objects import Json
from ..kube.reasons import Reason

FORMAT = 1
FAILED = "failed"
SKIPPED = "skipped"
UNCHANGED = "unchanged"
# What a survey says of work.
QUEUED, OUTSIDE = "queued", "outside"


class Verdict(StrEnum):
    """What an explanation says of work, worst first."""

    NEVER = "never"
    STUCK = "stuck"
    UNKNOWN = "unknown"
    WAITS = "waits"
    UNQUEUED = "unqueued"
    PREEMPTS = "preempts"
    STARTS = "starts"


NO_CHANGE = (UNCHANGED, SKIPPED, FAILED, QUEUED, OUTSIDE, *Verdict)


@dataclass(slots=True)
class Report:
    """What a run did. It is filled in as the run goes, so that one that fails midway can still be reported."""

    dry_run: bool
    outcomes: Sequence[str]
    # Changes that were made, or in a dry run that a real run would make.
    changes: int = 0
    warnings: list[str] = field(default_factory=list)
    # Further top-level fields of the report, such as the quota forecast.
    sections: Json = field(default_factory=dict)
    # Lines for the terminal, shown between the counts and the errors.
    details: list[str] = field(default_factory=list)
    # Whether failed objects fail the task; not so where the user asked to go on without them.
    failures_are_fatal: bool = True
    objects: dict[tuple[str, str, str], Json] = field(default_factory=dict)
    run_errors: list[tuple[Json, str]] = field(default_factory=list)
    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)

    def record(
        self, kind: str, namespace: str, name: str, outcome: str, reason: Reason | None = None, **more: object
    ) -> None:
        """Say what became of an object, replacing what was said of it before.

        Equal reasons are grouped, so a reason does not repeat the object's name.
        """
        entry = {"kind": kind, "namespace": namespace, "name": name, "outcome": outcome}
        self.objects[namespace, name, kind] = entry | fields_of(reason) | more

    def error(self, reason: Reason, first_seen: str = "") -> None:
        """Record an error of the run as a whole. It always fails the task."""
        self.run_errors.append((fields_of(reason), first_seen))

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def diff(self, subject: str, before: object, after: object) -> None:
        """Record one object's part of `--diff`. None stands for an object that does not exist."""
        for side, value in ((self.before, before), (self.after, after)):
            if value is not None:
                side[subject] = value

    @property
    def failed(self) -> bool:
        return bool(self.run_errors) or (self.failures_are_fatal and self.count(FAILED) > 0)

    def outcome(self, kind: str, namespace: str, name: str) -> str:
        return str(self.objects[namespace, name, kind]["outcome"])

    def count(self, outcome: str) -> int:
        return sum(entry["outcome"] == outcome for entry in self.objects.values())

    def as_json(self) -> Json:
        objects = [self.objects[key] for key in sorted(self.objects)]
        counts = Counter(entry["outcome"] for entry in objects)
        failures = [(entry, _subject(entry)) for entry in objects if entry["outcome"] == FAILED]
        return {
            "format": FORMAT,
            "dry_run": self.dry_run,
            "failed": self.failed,
            "changes": self.changes,
            "summary": {"checked": len(objects), **dict.fromkeys(self.outcomes, 0), **counts},
            "errors": _grouped([*self.run_errors, *failures]),
            "warnings": self.warnings,
            **self.sections,
            "objects": objects,
        }


def fields_of(reason: Reason | None) -> Json:
    """A reason as a report has it: words for people, and a code for programs."""
    if reason is None:
        return {"reason": "", "code": ""}
    return {"reason": str(reason), "code": str(reason.code)}


def unnamed(reason: Reason, *names: str) -> Reason:
    """Take an object's names out of what the API server said of it, so that equal errors are grouped."""
    facts: dict[str, object] = {}
    for field_name, fact in reason.facts:
        if isinstance(fact, Reason):
            fact = unnamed(fact, *names)
        elif isinstance(fact, str):
            for name in names:
                fact = fact.replace(f'"{name}"', '"..."').replace(f"/{name}:", "/...:")
                if field_name == "action" and fact.endswith(f"/{name}"):
                    fact = fact.removesuffix(name) + "..."
        facts[field_name] = fact
    return reason.code(**facts)


def _subject(entry: Json) -> str:
    return f"{entry['namespace']}/{entry['name']}" if entry["namespace"] else f"{entry['kind']} {entry['name']}"


def _grouped(errors: list[tuple[Json, str]]) -> list[Json]:
    """One entry for each distinct message, with its code, its count and the first object that had it."""
    groups: dict[str, Json] = {}
    for error, subject in errors:
        first = {"message": error["reason"], "code": error["code"], "occurrences": 0, "first_seen": subject}
        groups.setdefault(error["reason"], first)["occurrences"] += 1
    return list(groups.values())
