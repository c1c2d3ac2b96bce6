"""What Kueue would charge one piece of work, and what it would do with it if it were its turn."""

from __future__ import annotations

import json
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from ...kube.errors import Failure
from ...kube.objects import Json, annotations_of, condition, dig, is_terminating, name_of
from ...kube.pod_resources import pod_requests, stated
from ...kube.quantity import Amounts, format_quantity, larger, parse_amounts, times
from ...kube.reasons import Reason
from ...kube.resources import PODS
from ...kueue.admission import verdict as model
from ...kueue.admission.cohorts import parent_of
from ...kueue.admission.policies import WITHIN, Policy, may_preempt, policy_of
from ...kueue.admission.reasons import NotAdmitted
from ...kueue.admission.state import PodSetRequest, Queues, Request, Reservation
from ...kueue.api import marks
from ...kueue.api.cluster_queues import checks_of, covered_resources, is_active
from ...kueue.api.local_queues import NONE, LocalQueue
from ...kueue.api.usage import requests_of
from ...kueue.api.versions import PREFERS_LIMIT_TO_DEFAULT
from ...kueue.plan.charging.demand import pod_usage
from ...task.report import Verdict
from ..model.applicant import Applicant, Ask
from ..model.cluster import Cluster
from ..model.explanation import Explanation
from ..reasons import Explained
from .holders import Holders, NodeRoom, reservations_of
from .quota import explain_verdict

# The reasons for which a ClusterQueue is inactive, and that are told from its spec.
_KNOWN_INACTIVITY = ("Stopped", "FlavorNotFound", "AdmissionCheckNotFound", "AdmissionCheckInactive")
_NO_MODEL = model.Verdict(model.Outcome.UNKNOWN)


class Turn(NamedTuple):
    explanation: Explanation
    # The model's answer, with the quota that the work would take or claim.
    answer: model.Verdict = _NO_MODEL
    # Whether Kueue has it in its ClusterQueue's order, where it can hold up others.
    is_in_line: bool = False

    @property
    def gets_quota(self) -> bool:
        return self.is_in_line and bool(self.answer.flavors)


class Turns:
    """Judges work against one snapshot. Work that is alike is judged once."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, settings = cluster, cluster.settings
        reservations = list(reservations_of(cluster))
        # Fair sharing only ever turns a verdict into `unknown`, so it is assumed where it cannot be ruled out.
        fair_sharing = settings.fair_sharing or bool(settings.unknown)
        self.queues = Queues(cluster.catalog, (each for _subject, each in reservations), fair_sharing=fair_sharing)
        self._holders = Holders(self.queues, reservations)
        self._room = NodeRoom(cluster, (each for _subject, each in reservations))
        self._known: dict[tuple[object, ...], Turn] = {}
        # Where a Workload may preempt newer ones of its own priority, its age among those counts. These are their ages,
        # by ClusterQueue and priority.
        self._ages: dict[tuple[str, int], list[float]] = {}
        for name, queue in cluster.catalog.cluster_queues.items():
            if policy_of(queue, WITHIN) is Policy.LOWER_OR_NEWER_EQUAL_PRIORITY:
                for held in sorted(self.queues.reservations[name], key=lambda each: each.created):
                    self._ages.setdefault((name, held.priority), []).append(held.created)

    def of(self, applicant: Applicant) -> Turn:
        queue = applicant.subject.namespace, applicant.queue
        local_queue = self._cluster.local_queues.get(queue)
        ages = self._ages.get((local_queue.cluster_queue, applicant.priority), ()) if local_queue and self._ages else ()
        key = (
            queue,
            applicant.priority,
            applicant.asks,
            applicant.active,
            applicant.pause,
            applicant.is_pod,
            applicant.kueue_reason,
            applicant.unmodelled,
            bisect(ages, applicant.created),
        )
        if (turn := self._known.get(key)) is None:
            turn = self._known[key] = self._judge(applicant, local_queue)
        return turn

    @contextmanager
    def after(self, queue: str, turn: Turn) -> Iterator[None]:
        """Meanwhile, work is judged as if the work of this turn had got its quota."""
        known, self._known = self._known, {}
        now, usage, victims = self._cluster.now, turn.answer.usage, turn.answer.victims
        admitted = Reservation("", queue, 0, usage, now, now, evicted=False)
        with self.queues.admitting(admitted, victims), self._room.admitting(usage, victims):
            yield
        self._known = known

    def _judge(self, applicant: Applicant, local_queue: LocalQueue | None) -> Turn:
        if not applicant.active:
            return _never(Explained.DEACTIVATED())
        if not applicant.queue:
            return _never(Explained.NO_QUEUE_NAME(label=marks.QUEUE))
        if local_queue is None:
            return _never(Explained.NO_LOCAL_QUEUE(queue=f"{applicant.subject.namespace}/{applicant.queue}"))
        if self._cluster.sees_queues:
            turn = self._in_cluster_queue(applicant, local_queue.cluster_queue)
        elif applicant.kueue_reason == "Misconfigured":
            # Its reasons about quota tell less: they are about the flavors of its last turn alone.
            turn = _never(Explained.MISCONFIGURED())
        else:
            turn = Turn(Explanation(Verdict.UNKNOWN, Explained.NOT_VISIBLE(what="its ClusterQueue")))
        pause = applicant.pause
        if local_queue.policy != NONE:
            code = Explained.HELD_BY_A_RUN if marks.HOLD in annotations_of(local_queue.obj) else Explained.HELD
            pause = code(queue=str(local_queue))
        if pause is None:
            return turn
        if turn.explanation.verdict is Verdict.NEVER:
            return Turn(turn.explanation)
        # Whether it could start afterwards may be beyond this account's sight.
        is_unseen = turn.explanation.reason.code is Explained.NOT_VISIBLE
        return Turn(Explanation(Verdict.UNKNOWN if is_unseen else Verdict.WAITS, pause))

    def _in_cluster_queue(self, applicant: Applicant, name: str) -> Turn:
        cluster, namespace = self._cluster, applicant.subject.namespace
        queue = cluster.catalog.cluster_queues.get(name)
        if queue is None or is_terminating(queue):
            return _never(Explained.NO_CLUSTER_QUEUE(queue=name))
        if reason := self._inactivity(queue):
            return _never(reason)
        if applicant.unmodelled:
            return Turn(
                Explanation(Verdict.UNKNOWN, Explained.NOT_MODELLED(decider=applicant.unmodelled)), is_in_line=True
            )
        for ask in applicant.asks:
            for problem in _limit_problems(ask.pod_spec, cluster.catalog.limit_ranges.get(namespace, [])):
                return _never(Explained.OUTSIDE_LIMIT_RANGE(problem=problem))._replace(is_in_line=True)
        try:
            pod_sets = tuple(_pod_set_request(applicant, ask, queue, cluster) for ask in applicant.asks)
        except Failure as failure:
            return Turn(Explanation(Verdict.UNKNOWN, Explained.UNCOUNTABLE(cause=failure.reason)), is_in_line=True)
        labels = cluster.namespaces.get(namespace)
        request = Request(name, namespace, labels, applicant.priority, applicant.created, pod_sets)
        answer = model.judge(self.queues, request)
        explanation = explain_verdict(answer, self.queues, request, self._holders, self._room)
        if doubt := self._doubt(applicant, queue, answer, explanation):
            explanation = replace(explanation, verdict=Verdict.UNKNOWN, reason=doubt, flavors=(), victims=())
        is_kept_out = explanation.reason.code in (Explained.NAMESPACE_NOT_SELECTED, Explained.FLAVOR_MISSING)
        return Turn(explanation, answer, not is_kept_out and dig(queue, "spec", "stopPolicy") in (None, NONE))

    def _inactivity(self, queue: Json) -> Reason | None:
        """Why the ClusterQueue admits nothing, apart from a hold and a missing flavor, which the model knows of."""
        catalog, name = self._cluster.catalog, name_of(queue)
        for check in checks_of(queue):
            if not is_active(catalog.admission_checks.get(check)):
                return Explained.CHECK_INACTIVE(queue=name, check=check)
        kind, top = self.queues.trees.root(name)
        if kind == "Cohort" and parent_of(catalog.cohorts.get(top)):
            return Explained.COHORT_CYCLE(queue=name, cohort=top)
        active = condition(queue, "Active") or {}
        is_current = active.get("observedGeneration") == queue["metadata"].get("generation")
        if active.get("status") == "False" and is_current and active.get("reason") not in _KNOWN_INACTIVITY:
            return Explained.QUEUE_INACTIVE(queue=name, message=active.get("message", ""))
        return None

    def _doubt(self, applicant: Applicant, queue: Json, answer: model.Verdict, said: Explanation) -> Reason | None:
        """What may not be read, and could overturn the model's answer."""
        cluster, namespace = self._cluster, applicant.subject.namespace
        is_charged = all(ask.charged for ask in applicant.asks)
        if (
            said.reason.code in (Explained.RESOURCE_NOT_COVERED, Explained.QUOTA_TOO_SMALL)
            and cluster.settings.unknown
            and not is_charged
        ):
            return Explained.NOT_VISIBLE(what="Kueue's configuration")
        for reason in answer.reasons if applicant.is_pod else ():
            is_about_a_taint = reason.code is NotAdmitted.TAINT_NOT_TOLERATED
            if is_about_a_taint and f'"{reason["taint"]}"' in applicant.asks[0].demand:
                return Explained.NOT_VISIBLE(what=f"whether the API server lets pods tolerate {reason['taint']}")
        if said.verdict is Verdict.NEVER or said.reason.code is Explained.HELD:
            return None
        # Kueue says that work waits for quota only if its namespace has passed.
        is_selected = cluster.namespaces.get(namespace) is not None or applicant.kueue_reason == "WaitingForQuota"
        if dig(queue, "spec", "namespaceSelector") and not is_selected:
            return Explained.NOT_VISIBLE(what="the labels of its namespace")
        if not cluster.sees_all and may_preempt(queue) and (answer.reasons or answer.victims):
            return Explained.NOT_VISIBLE(what="the priorities of work in other namespaces")
        if (unread := cluster.unread - {PODS.kind}) and not is_charged:
            return Explained.NOT_VISIBLE(what=f"the objects of kind {min(unread)}")
        return None


def _never(reason: Reason) -> Turn:
    return Turn(Explanation(Verdict.NEVER, reason))


def requests_for(applicant: Applicant, ask: Ask, cluster: Cluster) -> Amounts:
    """What one pod requests once it has its defaults."""
    catalog = cluster.catalog
    # The API server gives a pod its defaults in the order that later releases of Kueue follow for a template.
    version = PREFERS_LIMIT_TO_DEFAULT if applicant.is_pod else cluster.settings.version
    limit_ranges = catalog.limit_ranges.get(applicant.subject.namespace, ())
    return requests_of(ask.pod_spec, limit_ranges, catalog.overheads, version)


def _pod_set_request(applicant: Applicant, ask: Ask, cluster_queue: Json, cluster: Cluster) -> PodSetRequest:
    """The pod set as the model of admission takes it. Fails if its devices cannot be counted."""
    spec, settings = ask.pod_spec, cluster.settings
    if ask.charged and ask.pods:
        one_pod = times(parse_amounts(json.loads(ask.charged)), Fraction(1, ask.pods))
    else:
        requests = requests_for(applicant, ask, cluster)
        one_pod = pod_usage(requests, spec, applicant.subject.namespace, cluster.catalog, settings)
    if settings.ignores_uncovered:
        one_pod = {name: amount for name, amount in one_pod.items() if name in covered_resources(cluster_queue)}
    return PodSetRequest(ask.pods, one_pod, spec, ask.min_count, json.loads(ask.topology or "{}"))


def _limit_problems(spec: Json, limit_ranges: list[Json]) -> Iterator[str]:
    """A clause for each way in which a pod's resources break their own limits, or those of its namespace."""
    items = [item for each in limit_ranges for item in dig(each, "spec", "limits") or ()]
    for container in (*spec["initContainers"], *spec["containers"]):
        requests, limits = stated(container, "requests"), stated(container, "limits")
        for name, amount in requests.items():
            if amount > limits.get(name, amount):
                yield f"A container requests more {name} than its limit"
        for item in items:
            if item.get("type") == "Container":
                yield from _out_of_range("A container", limits | requests, larger(requests, limits), item)
    for item in items:
        if item.get("type") == "Pod":
            yield from _out_of_range("Its pod", pod_requests(spec), pod_requests(spec), item)


def _out_of_range(who: str, least: Amounts, most: Amounts, item: Json) -> Iterator[str]:
    for name, bound in parse_amounts(item.get("max")).items():
        if most.get(name, bound) > bound:
            yield f"{who} asks for more than the {format_quantity(bound, name)} {name} that a LimitRange allows"
    for name, bound in parse_amounts(item.get("min")).items():
        if least.get(name, bound) < bound:
            yield f"{who} asks for less than the {format_quantity(bound, name)} {name} that a LimitRange requires"
