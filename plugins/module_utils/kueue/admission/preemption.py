"""The Workloads that Kueue preempts to make room for another, when fair sharing is off."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction

from .cohorts import QUEUE, Holder
from .policies import RECLAIM, WHILE_BORROWING, WITHIN, policy_of, priority_threshold
from .quota import Pool
from .state import Queues, Request, Reservation


class _Ground(IntEnum):
    """Why a Workload may be preempted. Kueue tries them in this order."""

    # It borrows quota that belongs to the preemptor's side of the cohort tree.
    RECLAIM = 0
    # It borrows, and so would the preemptor as things stand.
    BOTH_BORROW = 1
    SAME_QUEUE = 2


@dataclass(frozen=True, slots=True)
class _Candidate:
    reservation: Reservation
    ground: _Ground
    # Its ClusterQueue and cohorts, below the first cohort that it shares with the preemptor. All must be borrowing.
    branch: tuple[Holder, ...] = ()

    def order(self) -> tuple[bool, int, int, float, str]:
        """Work that is stopping anyway comes first. On each ground, the lowest priority and the latest start do."""
        held = self.reservation
        return not held.evicted, self.ground, held.priority, -held.reserved, held.uid


class Preemption:
    """One search for victims. It leaves the queues as it found them."""

    def __init__(
        self, queues: Queues, request: Request, usage: Mapping[Pool, Fraction], lacking: Collection[Pool]
    ) -> None:
        """`usage` is what the Workload needs room for, and `lacking` names the pools with too little free."""
        self._queues, self._trees, self._request = queues, queues.trees, request
        self._usage, self._lacking = usage, lacking
        self._name = request.cluster_queue
        self._queue = queues.catalog.cluster_queues[self._name]

    def victims(self) -> list[Reservation]:
        """Empty if no preemption that is allowed makes enough room."""
        own = (_Candidate(each, _Ground.SAME_QUEUE) for each in self._allowed_by(WITHIN, self._name))
        candidates = sorted((*own, *self._in_siblings()), key=_Candidate.order)
        for may_borrow in self._attempts({each.ground for each in candidates}):
            if victims := self._make_room(candidates, may_borrow):
                return victims
        return []

    def _in_siblings(self) -> Iterator[_Candidate]:
        if not policy_of(self._queue, RECLAIM):
            return
        own_path = self._trees.path((QUEUE, self._name))
        for sibling in self._trees.siblings(self._name):
            path = self._trees.path((QUEUE, sibling))
            branch = tuple(holder for holder in path if holder not in own_path)
            if not all(map(self._is_borrowing, branch)):
                continue
            own_branch = [holder for holder in own_path if holder not in path]
            ground = _Ground.RECLAIM if self._has_room_in(own_branch) else _Ground.BOTH_BORROW
            for reservation in self._allowed_by(RECLAIM, sibling):
                yield _Candidate(reservation, ground, branch)

    def _allowed_by(self, field: str, queue: str) -> Iterator[Reservation]:
        """The Workloads of a ClusterQueue that hold what is lacking, and that a policy lets the request preempt."""
        policy, request = policy_of(self._queue, field), self._request
        for each in self._queues.reservations[queue]:
            is_allowed = policy.allows(request.priority, each.priority, victim_is_newer=each.created > request.created)
            if is_allowed and not each.usage.keys().isdisjoint(self._lacking):
                yield each

    def _is_borrowing(self, holder: Holder) -> bool:
        return any(self._trees.spare(holder, pool) < 0 for pool in self._lacking)

    def _has_room_in(self, branch: list[Holder]) -> bool:
        """Whether one of these, which are the queue and cohorts above it, has all the usage within its quota."""
        with_room = set(branch)
        for pool, amount in self._usage.items():
            with_room &= set(self._trees.with_room(self._name, pool, amount))
        return bool(with_room)

    def _attempts(self, grounds: set[_Ground]) -> tuple[bool, ...]:
        """For each attempt that Kueue makes, whether the preemptor may end up borrowing."""
        if grounds <= {_Ground.SAME_QUEUE}:
            return (True,)
        if policy_of(self._queue, WHILE_BORROWING):
            return True, False
        if any(self._trees.spare((QUEUE, self._name), pool) <= 0 for pool in self._lacking):
            return (True,)
        if _Ground.RECLAIM in grounds:
            return True, False
        return False, True

    def _make_room(self, candidates: list[_Candidate], may_borrow: bool) -> list[Reservation]:
        """Take candidates in order until the Workload fits, and then spare those that it does not need after all."""
        taken = []
        for candidate in candidates:
            if may_borrow and not self._yields_to_a_borrower(candidate):
                continue
            if not all(map(self._is_borrowing, candidate.branch)):
                continue
            self._queues.refund(candidate.reservation)
            taken.append(candidate.reservation)
            if self._fits(may_borrow):
                return self._spare_needless(taken, may_borrow)
        for reservation in taken:
            self._queues.charge(reservation)
        return []

    def _spare_needless(self, taken: list[Reservation], may_borrow: bool) -> list[Reservation]:
        """Charge the taken Workloads again, last first, and return those beside which the preemptor does not fit."""
        victims = [taken[-1]]
        for reservation in reversed(taken[:-1]):
            self._queues.charge(reservation)
            if not self._fits(may_borrow):
                self._queues.refund(reservation)
                victims.append(reservation)
        for reservation in victims:
            self._queues.charge(reservation)
        return victims

    def _yields_to_a_borrower(self, candidate: _Candidate) -> bool:
        """Whether the candidate may be preempted for a Workload that then borrows."""
        if candidate.ground is not _Ground.BOTH_BORROW:
            return True
        priority, threshold = candidate.reservation.priority, priority_threshold(self._queue)
        if threshold is not None and priority > threshold:
            return False
        return policy_of(self._queue, WHILE_BORROWING).allows(self._request.priority, priority)

    def _fits(self, may_borrow: bool) -> bool:
        if self._queues.lacking(self._name, self._usage):
            return False
        own = QUEUE, self._name
        return may_borrow or all(amount <= self._trees.spare(own, pool) for pool, amount in self._usage.items())
