"""Whose turn it is: the order within each ClusterQueue, and between the ClusterQueues of a cohort tree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...kube.objects import dig
from ...kube.reasons import Reason
from ...kueue.admission.cohorts import Holder
from ...kueue.admission.policies import RECLAIM, Policy, policy_of
from ...kueue.admission.state import Reservation
from ...task.report import Verdict
from ..model.applicant import Applicant
from ..model.cluster import Cluster
from ..model.explanation import Explanation, Finding, Subject
from ..reasons import Explained
from .turn import Turn, Turns


@dataclass(slots=True)
class Line:
    """The work that waits for one ClusterQueue, judged in Kueue's order as if the other queues stood still."""

    queue: str
    applicants: Sequence[Applicant]
    # For each of the applicants.
    findings: list[Finding] = field(default_factory=list)
    # The positions of those that get quota now, and their turns.
    winners: dict[int, Turn] = field(default_factory=dict)
    # The positions of those that would get quota if it were not for the winners.
    displaced: list[int] = field(default_factory=list)
    # In a StrictFIFO queue, the first that gets none.
    head: tuple[Subject, Turn] | None = None


class Lines:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._turns = cluster, Turns(cluster)
        self._blocks_admission = bool(dig(cluster.settings.pods_ready, "blockAdmission"))
        waiting = defaultdict(list)
        for applicant in cluster.applicants:
            if not applicant.reservation:
                waiting[self._cluster_queue_of(applicant)].append(applicant)
        self._lines = {queue: self._play(queue, applicants) for queue, applicants in waiting.items()}
        # By the root of their tree, the lines that can take quota from others.
        self._rivals: dict[Holder, list[Line]] = defaultdict(list)
        for line in self._lines.values():
            if line.winners or line.head:
                self._rivals[self._turns.queues.trees.root(line.queue)].append(line)

    def of_waiting(self) -> list[tuple[Applicant, Finding]]:
        """A finding for each Workload that has no quota."""
        return [each for line in self._lines.values() for each in zip(line.applicants, self._settle(line), strict=True)]

    def of_new(self, replicas: Sequence[Applicant]) -> list[Finding]:
        """A finding for each of these replicas of one manifest, if they were all submitted now."""
        queue = self._cluster_queue_of(replicas[0])
        line = self._play(queue, [*(self._lines[queue].applicants if queue in self._lines else ()), *replicas])
        return [found for each, found in zip(line.applicants, self._settle(line), strict=True) if not each.uid]

    def _cluster_queue_of(self, applicant: Applicant) -> str:
        local_queue = self._cluster.local_queues.get((applicant.subject.namespace, applicant.queue))
        return local_queue.cluster_queue if local_queue else ""

    def _spec(self, queue: str, name: str) -> object:
        return dig(self._cluster.catalog.cluster_queues.get(queue), "spec", name)

    def _play(self, queue: str, applicants: list[Applicant]) -> Line:
        line = Line(queue, sorted(applicants, key=lambda each: each.place))
        is_strict = self._spec(queue, "queueingStrategy") == "StrictFIFO"
        ahead, behind, blocked = 0, None, None
        alone = [self._turns.of(applicant) for applicant in line.applicants]
        with ExitStack() as admitted:
            for position, (applicant, turn) in enumerate(zip(line.applicants, alone, strict=True)):
                if not turn.is_in_line:
                    line.findings.append(Finding(applicant.subject, turn.explanation, applicant.message))
                    continue
                if line.winners and turn.gets_quota:
                    turn = self._after_winners(line, applicant)
                    if blocked or not turn.gets_quota:
                        line.displaced.append(position)
                explanation = turn.explanation
                if blocked:
                    # Its turn does not come. That says less than `never`, and no more than a `waits` of its own.
                    is_short = explanation.verdict is Verdict.WAITS and blocked.verdict is Verdict.WAITS
                    if turn.gets_quota or is_short:
                        explanation = blocked
                elif turn.gets_quota:
                    line.winners[position] = turn
                    admitted.enter_context(self._turns.after(queue, turn))
                elif is_strict:
                    line.head = applicant.subject, turn
                    blocked = self._behind(queue, applicant.subject, explanation)
                line.findings.append(Finding(applicant.subject, explanation, applicant.message, ahead, behind))
                ahead, behind = ahead + 1, applicant.subject
        return line

    def _after_winners(self, line: Line, applicant: Applicant) -> Turn:
        """The turn of work that has room now, once the work ahead of it has taken its share."""
        turn, winner = self._turns.of(applicant), line.applicants[next(iter(line.winners))].subject
        if turn.explanation.verdict is not Verdict.WAITS or winner == applicant.subject:
            return turn
        reason = Explained.TAKEN_FIRST(winner=winner, then=turn.explanation.reason)
        return turn._replace(explanation=replace(turn.explanation, reason=reason))

    def _behind(self, queue: str, head: Subject, of_head: Explanation) -> Explanation:
        """What is said of the work behind the head of a StrictFIFO queue."""
        if self._spec(queue, "admissionScope"):
            return Explanation(Verdict.UNKNOWN, Explained.ORDER_UNKNOWN(decider="admission fair sharing"))
        if of_head.verdict is Verdict.UNKNOWN:
            return Explanation(Verdict.UNKNOWN, Explained.ORDER_UNKNOWN(decider=f"{head}, which is ahead of it"))
        return Explanation(Verdict.WAITS, Explained.STRICT_FIFO(queue=queue, head=head), holders=of_head.holders)

    def _settle(self, line: Line) -> list[Finding]:
        """The line's findings, corrected for what the rest of the cluster does to those that get quota."""
        if not line.winners:
            return line.findings
        findings, positions, unready = list(line.findings), list(line.winners), self._unready
        if not unready and (doubt := self._doubt(line)):
            instead = Explanation(Verdict.UNKNOWN, doubt)
            positions += line.displaced
        elif self._blocks_admission:
            if not unready:  # then the first winner is, for a while
                unready = findings[positions[0]].subject
                positions = [each for each in positions if findings[each].subject != unready]
            instead = Explanation(Verdict.WAITS, Explained.OTHERS_NOT_READY(unready=unready))
        else:
            return findings
        for position in positions:
            findings[position] = findings[position]._replace(explanation=instead)
        return findings

    @cached_property
    def _unready(self) -> Subject | None:
        """Admitted work whose pods Kueue waits for before it admits any other."""
        if not self._blocks_admission:
            return None
        return next((each.subject for each in self._cluster.applicants if each.reservation and not each.ready), None)

    def _doubt(self, line: Line) -> Reason | None:
        """Why the line's winners may not get the quota that they would get if the other queues stood still."""
        queues = self._turns.queues
        if unseen := self._unseen_order(line):
            return unseen
        others = [each for each in self._rivals[queues.trees.root(line.queue)] if each.queue != line.queue]
        winners = [(each, *winner) for each in (line, *others) for winner in each.winners.items()]
        # A preemptor keeps its place until its victims have stopped, and others may pick the same victims.
        subjects = {each.applicants[position].subject for each, position, _turn in winners}
        if len(subjects) > 1 and any(turn.answer.victims for _line, _position, turn in winners):
            return Explained.CONTESTED(queue=line.queue)
        with ExitStack() as taken:
            for each, _position, turn in winners:
                with queues.without(turn.answer.victims):
                    is_short = bool(queues.lacking(each.queue, turn.answer.usage))
                if is_short:
                    return Explained.CONTESTED(queue=line.queue)
                taken.enter_context(self._turns.after(each.queue, turn))
            for other in others:
                # A queue that can always reclaim its quota has no need to keep any back.
                can_reclaim = policy_of(queues.catalog.cluster_queues[other.queue], RECLAIM) is Policy.ANY
                if other.head is None or (can_reclaim and not queues.fair_sharing):
                    continue
                head, turn = other.head
                taken.enter_context(queues.admitting(Reservation("", other.queue, 0, turn.answer.claim, 0, 0, False)))
                pools = {pool for each in line.winners.values() for pool in each.answer.usage}
                if any(queues.trees.available(line.queue, pool) < 0 for pool in pools & turn.answer.claim.keys()):
                    return Explained.KEPT_FOR_ANOTHER(head=head)
        return None

    def _unseen_order(self, line: Line) -> Reason | None:
        """Why it cannot be told whether it is the turn of the line's winners."""
        cluster = self._cluster
        if self._blocks_admission and any(each.winners for each in self._lines.values() if each.queue != line.queue):
            return Explained.ORDER_UNKNOWN(decider="which work Kueue admits first, and then waits for")
        if (line.head or line.displaced) and self._spec(line.queue, "admissionScope"):
            return Explained.ORDER_UNKNOWN(decider="admission fair sharing")
        if cluster.sees_all:
            return None
        if self._blocks_admission:
            return Explained.NOT_VISIBLE(what="whether the work of other namespaces is ready")
        for queue in (line.queue, *self._turns.queues.trees.siblings(line.queue)):
            pending = dig(cluster.catalog.cluster_queues[queue], "status", "pendingWorkloads")
            if pending and self._spec(queue, "queueingStrategy") == "StrictFIFO":
                return Explained.NOT_VISIBLE(what=f"what waits in other namespaces for ClusterQueue {queue}")
        return None
