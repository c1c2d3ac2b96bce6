"""What to do about each name, given who claims it and what is there. The same for every kind of object."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from ..kube.objects import Json, controller_of, dig, is_terminating, labels_of, name_of, namespace_of
from ..kube.resources import Resource
from ..task.report import FAILED, SKIPPED, UNCHANGED
from .blueprint import CREATED_BY, QUEUE, Blueprint, value_at

CREATED, UPDATED, DELETED = "created", "updated", "deleted"
CHANGES = (CREATED, UPDATED, DELETED)
OUTCOMES = (*CHANGES, UNCHANGED, SKIPPED, FAILED)


class Verdict(Enum):
    """Why an owner has no blueprint."""

    OBSOLETE = auto()  # it has no more use for the object
    LEAVE = auto()  # it may still have: neither make nor prune one
    BROKEN = auto()  # as LEAVE, but it is an error


@dataclass(frozen=True, slots=True)
class Claim:
    """What one owner needs under one name."""

    namespace: str
    name: str
    owner: Json  # a controller reference; empty for an object that has lost its owner
    need: Blueprint | Verdict
    reason: str = ""

    def owns(self, obj: Json | None) -> bool:
        return obj is not None and dig(controller_of(obj), "uid") == self.owner.get("uid")


@dataclass(frozen=True, slots=True)
class Rules:
    resource: Resource
    maker: str
    absent: bool = False
    prune: bool = True
    # What is wrong with putting a group into this queue, if anything.
    queue_problem: Callable[[str], str] = lambda _queue: ""

    def made(self, obj: Json) -> bool:
        return labels_of(obj).get(CREATED_BY) == self.maker


@dataclass(frozen=True, slots=True)
class Step:
    claim: Claim
    outcome: str
    reason: str = ""
    # The claimant's own object, as it is and as it will be.
    before: Json | None = None
    after: Json | None = None

    def instead(self, outcome: str, reason: str) -> Step:
        """The step, not taken."""
        return Step(self.claim, outcome, reason, self.before, self.before)

    @property
    def in_place(self) -> bool:
        """Whether the owner ends up with the object that it needs."""
        return self.after is not None and self.outcome in (CREATED, UPDATED, UNCHANGED)


def claim_of(obj: Json, verdict: Verdict, reason: str) -> Claim:
    """The claim of whoever owns an existing object."""
    return Claim(namespace_of(obj), name_of(obj), controller_of(obj) or {}, verdict, reason)


def plan(claims: Iterable[Claim], existing: Iterable[Json], rules: Rules) -> list[Step]:
    """One step for each claim. A contested name stays with its holder, or else goes to the first claim."""
    occupants: dict[tuple[str, str], Json | None] = {(namespace_of(obj), name_of(obj)): obj for obj in existing}
    steps = []
    for claim in sorted(claims, key=lambda claim: not claim.owns(occupants.get((claim.namespace, claim.name)))):
        step = decide(claim, occupants.get((claim.namespace, claim.name)), rules)
        if step.outcome in CHANGES:
            occupants[claim.namespace, claim.name] = step.after
        steps.append(step)
    return steps


def decide(claim: Claim, occupant: Json | None, rules: Rules) -> Step:
    own = occupant if claim.owns(occupant) else None
    idle = Step(claim, SKIPPED, claim.reason, own, own)
    if rules.absent or claim.need is Verdict.OBSOLETE:
        return _removal(idle, rules)
    if not isinstance(claim.need, Blueprint):
        return idle.instead(FAILED, claim.reason) if claim.need is Verdict.BROKEN else idle
    if occupant is None:
        identity = {"apiVersion": rules.resource.api_version, "kind": rules.resource.kind}
        step = Step(claim, CREATED, after=identity | claim.need.new_object(claim.namespace, claim.name, rules.maker))
    elif is_terminating(occupant):
        return idle.instead(SKIPPED, f"The old {rules.resource.kind} is being deleted. Run again once it is gone.")
    elif own is None:
        return idle.instead(FAILED, _taken(occupant, rules))
    elif drift := claim.need.drift(own):
        after = claim.need.corrected(own)
        step = Step(claim, UPDATED, ", ".join(filter(None, [*drift, claim.need.overruled(after)])), own, after)
    else:
        return idle.instead(UNCHANGED, claim.need.overruled(own))
    queue = value_at(step.after, QUEUE)
    problem = rules.queue_problem(queue) if queue and queue != value_at(step.before, QUEUE) else ""
    return step.instead(FAILED, problem) if problem else step


def _removal(idle: Step, rules: Rules) -> Step:
    obj, kind = idle.before, rules.resource.kind
    if obj is None:
        return idle.instead(UNCHANGED, "There is none.") if rules.absent else idle
    if not rules.made(obj):
        return idle.instead(SKIPPED, f"Something else made this {kind}, so it is not ours to delete.")
    if is_terminating(obj):
        return idle.instead(SKIPPED, f"The {kind} is already being deleted.")
    if not (rules.absent or rules.prune):
        return idle.instead(SKIPPED, f"{idle.reason} Its {kind} stays, since prune is off.")
    return Step(idle.claim, DELETED, "The state is absent." if rules.absent else idle.reason, before=obj)


def _taken(occupant: Json, rules: Rules) -> str:
    holder = controller_of(occupant)
    whose = f"belongs to another owner, of kind {holder['kind']}" if holder else "exists and has no owner"
    return f"A {rules.resource.kind} of this name {whose}. Delete it if it is not needed, or rename one of the two."
