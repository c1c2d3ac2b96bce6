"""What is said of one piece of work."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from ...kube.reasons import Reason
from ...kueue.admission.quota import Pool
from ...kueue.admission.shortfall import Shortage
from ...task.report import Verdict


class Subject(NamedTuple):
    """A job, a pod or a pod group, as its user knows it."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Holding(NamedTuple):
    """Quota of one flavor's resource that some work holds."""

    subject: Subject
    cluster_queue: str
    pool: Pool
    amount: Fraction
    # Its ClusterQueue uses more of that than it owns.
    borrowed: bool


# Work that is alike shares one explanation, so they are told apart by identity.
@dataclass(frozen=True, slots=True, eq=False)
class Explanation:
    verdict: Verdict
    reason: Reason
    shortages: tuple[Shortage, ...] = ()
    # The largest of those in its way.
    holders: tuple[Holding, ...] = ()
    # If it gets quota: for each pod set, the flavor of each resource.
    flavors: tuple[dict[str, str], ...] = ()
    victims: tuple[Subject, ...] = ()


class Finding(NamedTuple):
    subject: Subject
    explanation: Explanation
    # What Kueue itself says of it, if anything.
    message: str = ""
    # How many are ahead of it in its ClusterQueue, and the one just ahead.
    ahead: int = 0
    behind: Subject | None = None
