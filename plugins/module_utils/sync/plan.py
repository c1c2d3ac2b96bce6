"""What to do about each name, given who claims it and what is there. The same for every kind of object."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from ..kube.objects import FIELD_MANAGER, Json, controller_of, dig, is_terminating, labels_of
from ..kube.reasons import Reason
from ..kube.resources import Resource
from ..task.report import FAILED, SKIPPED, UNCHANGED
from .desired import CREATED_BY, Desired
from .reasons import Syncing

CREATED, UPDATED, DELETED = "created", "updated", "deleted"
CHANGES = (CREATED, UPDATED, DELETED)
OUTCOMES = (*CHANGES, UNCHANGED, SKIPPED, FAILED)

Key = tuple[str, str]
# The objects that exist, by namespace and name.
Existing = Mapping[Key, Json]


class Verdict(Enum):
    """Why an owner wants no object."""

    OBSOLETE = auto()  # it has no more use for the object
    LEAVE = auto()  # it may still have: neither make nor prune one
    BROKEN = auto()  # as LEAVE, but it is an error


# What an owner needs, or the verdict and its reason.
Need = tuple[Desired | Verdict, Reason | None]


@dataclass(frozen=True, slots=True)
class Claim:
    """What one owner needs under one name."""

    namespace: str  # empty for a cluster-wide object
    name: str
    owner: Json  # a controller reference; empty for an object that has no owner, or has lost it
    need: Desired | Verdict
    reason: Reason | None = None

    @property
    def key(self) -> Key:
        return self.namespace, self.name

    def owns(self, obj: Json | None) -> bool:
        return obj is not None and dig(controller_of(obj), "uid") == self.owner.get("uid")


@dataclass(frozen=True, slots=True)
class Rules:
    """How the objects of one resource are synced. `maker` is the value of their created-by label."""

    resource: Resource
    maker: str
    absent: bool = False
    prune: bool = True
    # What is wrong with a write, if anything, given the object as it is and as it would be.
    objection: Callable[[Json | None, Json | None], Reason | None] = lambda _before, _after: None
    # The fields of its spec that describe a new object on the terminal.
    shown: tuple[str, ...] = ()
    field_manager: str = FIELD_MANAGER

    def made(self, obj: Json) -> bool:
        """Whether the object has this maker's created-by label."""
        return labels_of(obj).get(CREATED_BY) == self.maker

    def ours(self, existing: Existing) -> Existing:
        return {key: obj for key, obj in existing.items() if self.made(obj)}


@dataclass(frozen=True, slots=True)
class Step:
    claim: Claim
    outcome: str
    reason: Reason | None = None
    # The claimant's own object, as it is and as it will be.
    before: Json | None = None
    after: Json | None = None
    overruled: str = ""  # what the object keeps against its owner's request

    def instead(self, outcome: str, reason: Reason | None) -> Step:
        """A step that leaves the object as it is, with this outcome and reason."""
        return Step(self.claim, outcome, reason, self.before, self.before)

    @property
    def in_place(self) -> bool:
        """Whether the owner ends up with the object that it needs."""
        return self.after is not None and self.outcome in (CREATED, UPDATED, UNCHANGED)


def plan(claims: Iterable[Claim], existing: Existing, rules: Rules) -> list[Step]:
    """One step for each claim. A contested name stays with its holder, or else goes to the first claim."""
    occupants: dict[Key, Json | None] = dict(existing)
    steps = []
    for claim in sorted(claims, key=lambda claim: not claim.owns(occupants.get(claim.key))):
        step = decide(claim, occupants.get(claim.key), rules)
        if step.outcome in CHANGES:
            occupants[claim.key] = step.after
        steps.append(step)
    return steps


def decide(claim: Claim, occupant: Json | None, rules: Rules) -> Step:
    """The step for one claim, given the object that has its name now, if any."""
    own = occupant if claim.owns(occupant) else None
    idle = Step(claim, SKIPPED, claim.reason, own, own)
    if rules.absent or claim.need is Verdict.OBSOLETE:
        return _removal(idle, rules)
    if not isinstance(claim.need, Desired):
        return idle.instead(FAILED, claim.reason) if claim.need is Verdict.BROKEN else idle
    if occupant is None:
        identity = {"apiVersion": rules.resource.api_version, "kind": rules.resource.kind}
        step = Step(claim, CREATED, after=identity | claim.need.new_object(claim.namespace, claim.name, rules.maker))
    elif is_terminating(occupant):
        return idle.instead(SKIPPED, Syncing.AWAITS_DELETION(kind=rules.resource.kind))
    elif own is None:
        holder = controller_of(occupant)
        whose = f"belongs to another owner, of kind {holder['kind']}" if holder else "exists and has no owner"
        return idle.instead(FAILED, Syncing.NAME_TAKEN(kind=rules.resource.kind, whose=whose))
    elif drift := claim.need.drift(own):
        after = claim.need.corrected(own)
        kept = claim.need.overruled(after)
        step = Step(claim, UPDATED, Syncing.DRIFTED(fields=", ".join(filter(None, [*drift, kept]))), own, after, kept)
    else:
        kept = claim.need.overruled(own)
        return Step(claim, UNCHANGED, Syncing.OVERRULED(kept=kept) if kept else None, own, own, kept)
    problem = rules.objection(step.before, step.after)
    return step.instead(FAILED, problem) if problem else step


def _removal(idle: Step, rules: Rules) -> Step:
    """The step that deletes an unwanted object, or one that says why nothing is deleted."""
    obj, kind = idle.before, rules.resource.kind
    if obj is None:
        return idle.instead(UNCHANGED, Syncing.ALREADY_GONE(kind=kind)) if rules.absent else idle
    if not rules.made(obj):
        return idle.instead(SKIPPED, Syncing.NOT_OURS(kind=kind))
    if is_terminating(obj):
        return idle.instead(SKIPPED, Syncing.TERMINATING(kind=kind))
    if not (rules.absent or rules.prune):
        return idle.instead(SKIPPED, Syncing.PRUNE_OFF(why=idle.reason or "", kind=kind))
    return Step(idle.claim, DELETED, Syncing.STATE_ABSENT() if rules.absent else idle.reason, before=obj)
