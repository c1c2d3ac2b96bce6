"""The findings on work that has no Workload: where it would be queued, and what would become of it there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from ...kinds.abilities import MULTIKUEUE
from ...kinds.controllers.base import Controller
from ...kinds.owners import Ref
from ...kube.errors import Failure
from ...kube.nodes import why_no_node
from ...kube.objects import Json, annotations_of, dig, labels_of
from ...kube.reasons import Reason
from ...kueue.api import marks
from ...kueue.input.options import Options
from ...kueue.model.members import kind_of, read_member
from ...kueue.model.operated import Context
from ...kueue.model.snapshot import snapshot_of
from ...kueue.model.work import Work
from ...kueue.plan.charging.priority import priority_of
from ...kueue.plan.steps import Candidate
from ...routing.decision import route_of
from ...routing.model import DENY, ROUTE
from ...routing.reasons import LeftAlone
from ...task.report import Verdict
from ...task.text import some_of
from ..model.applicant import Applicant, Ask
from ..model.cluster import Cluster
from ..model.explanation import Explanation, Finding
from ..model.submission import Made, Submission, made_by
from ..reasons import Explained
from .lines import Lines
from .turn import requests_for

# Kueue gives all unlabelled work in a namespace to the LocalQueue of this name.
_DEFAULT_QUEUE = "default"


class DecidedError(Exception):
    """The verdict is known before any quota is looked at."""

    def __init__(self, verdict: Verdict, reason: Reason) -> None:
        super().__init__(str(reason))
        self.explanation = Explanation(verdict, reason)


class Submissions:
    """Judges each piece of work alone, as if it were submitted now."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._lines = cluster, Lines(cluster)
        self._when_idle = Lines(replace(cluster, applicants=(), sees_all=True))
        empty = snapshot_of(datetime.fromtimestamp(cluster.now, UTC), {}, [], [], [])
        self._snapshot = replace(empty, catalog=cluster.catalog, settings=cluster.settings)

    def explain(self, submission: Submission) -> Finding:
        made, subject = made_by(submission), submission.subject
        try:
            queue, ruled_class = _queue_of(submission, made, self._cluster)
            applicant = self._applicant(submission, made, queue, ruled_class)
        except DecidedError as decided:
            return Finding(subject, decided.explanation)
        except Failure as failure:  # an annotation that Kueue's webhook would refuse too
            return Finding(subject, Explanation(Verdict.NEVER, Explained.REFUSED(cause=failure.reason.cause)))
        # A controller that is scaled to zero is judged by the first replica that it will get.
        replicas = [applicant] * max(made.replicas, 1)
        finding = self._of_all(self._lines.of_new(replicas), applicant)
        if len(replicas) > 1 and finding.explanation.verdict is Verdict.WAITS:
            return self._unless_too_many(finding, replicas)
        return finding

    def _applicant(self, submission: Submission, made: Made, queue: str, ruled_class: str) -> Applicant:
        """The Workload that Kueue would make."""
        cluster, kind, first = self._cluster, made.kind, made.objects[0]
        if refusal := kind.refusal(first, cluster.referred):
            raise DecidedError(Verdict.NEVER, Explained.REFUSED(cause=refusal))
        if kind.is_pod and submission.place and first["spec"].get("nodeName"):
            raise DecidedError(Verdict.NEVER, Explained.GATED_ON_A_NODE())
        context = Context(cluster.referred, cluster.settings.release, cluster.settings.version)
        work = Work(tuple(read_member(kind, _as_stored(obj), Options(), context, whole=True) for obj in made.objects))
        lead = work.lead
        if lead.refusal or (lead.doubt and len(lead.doubt.readings) > 1):
            cause = lead.refusal or f"{lead.doubt.why if lead.doubt else ''}."
            raise DecidedError(Verdict.UNKNOWN, Explained.UNCOUNTABLE(cause=cause))
        try:
            if work.is_group:
                work.require_whole()
        except Failure as failure:
            raise DecidedError(Verdict.UNKNOWN, Explained.UNCOUNTABLE(cause=failure.reason)) from None
        try:
            priority = priority_of(Candidate(work, queue, None, ruled_class), self._snapshot).value
        except Failure as failure:
            if cluster.unread:
                raise DecidedError(Verdict.UNKNOWN, Explained.NOT_VISIBLE(what="its priority class")) from None
            raise DecidedError(Verdict.NEVER, Explained.NO_WORKLOAD(cause=failure.reason)) from None
        pod_sets = work.pod_sets
        if made.counts:
            counted = zip(work.members, made.counts, strict=True)
            pod_sets = tuple(replace(pod.pod_sets[0], count=count) for pod, count in counted)
        asks = tuple(Ask.of(each.unpack() | {"topologyRequest": each.topology_request}) for each in pod_sets)
        gates = annotations_of(first).get(marks.GATED_BY)
        pause = Explained.GATED(gates=gates, annotation=marks.GATED_BY) if gates else None
        unmodelled = ""
        if lead.mark(marks.PREBUILT_WORKLOAD):
            unmodelled = "it names a prebuilt Workload"
        elif dig(first, *kind.run_policy, "managedBy") == MULTIKUEUE:
            unmodelled = "MultiKueue decides where it runs"
        subject, newest = submission.subject, math.inf
        return Applicant(
            subject, queue, priority, newest, newest, asks, pause=pause, unmodelled=unmodelled, is_pod=kind.is_pod
        )

    def _of_all(self, findings: Sequence[Finding], applicant: Applicant) -> Finding:
        """One finding for all the replicas: that of the first which would not run, or else of all that would."""
        victims = tuple(victim for each in findings for victim in each.explanation.victims)
        checked: list[tuple[dict[str, str], ...]] = []
        for started, finding in enumerate(findings):
            explanation = finding.explanation
            if explanation.flavors and explanation.flavors not in checked:
                checked.append(explanation.flavors)
                explanation = self._on_nodes(explanation, applicant)
            if explanation.verdict not in (Verdict.STARTS, Verdict.PREEMPTS):
                if started:
                    reason = Explained.SOME_REPLICAS(started=started, replicas=len(findings), next=explanation.reason)
                    explanation = replace(explanation, reason=reason, victims=victims)
                return finding._replace(explanation=explanation, ahead=findings[0].ahead, behind=findings[0].behind)
        explanation = next((each.explanation for each in findings if each.explanation.victims), findings[0].explanation)
        facts = dict(explanation.reason.facts)
        facts["nodes"] = next(filter(None, (each.explanation.reason["nodes"] for each in findings)), "")
        if victims:
            facts["victims"] = some_of(list(map(str, victims)))
        explanation = replace(explanation, reason=explanation.reason.code(**facts), victims=victims)
        return findings[0]._replace(explanation=explanation)

    def _unless_too_many(self, finding: Finding, replicas: Sequence[Applicant]) -> Finding:
        """Replicas do not end to make room for each other, so those that an idle cohort lacks room for never start."""
        when_idle = [each.explanation for each in self._when_idle.of_new(replicas)]
        fitting = sum(bool(each.flavors) for each in when_idle)
        if not 0 < fitting < len(replicas):
            return finding
        reason = Explained.TOO_MANY_REPLICAS(fitting=fitting, replicas=len(replicas), queue=replicas[0].queue)
        return finding._replace(explanation=Explanation(Verdict.NEVER, reason, when_idle[fitting].shortages))

    def _on_nodes(self, explanation: Explanation, applicant: Applicant) -> Explanation:
        """The explanation, or `stuck` if no node of the flavors that it gets can run one of its pods."""
        catalog, nodes = self._cluster.catalog, self._cluster.nodes
        for ask, names in zip(applicant.asks, explanation.flavors, strict=True):
            runtime = ask.pod_spec.get("runtimeClassName")
            if runtime and runtime not in catalog.overheads:
                return replace(explanation, verdict=Verdict.STUCK, reason=Explained.NO_RUNTIME_CLASS(name=runtime))
            if nodes is None or not ask.pods:
                continue
            requests = requests_for(applicant, ask, self._cluster)
            on_nodes = {
                name: amount for name, amount in requests.items() if name not in (catalog.devices.backing or ())
            }
            flavors = [catalog.flavors[name] for name in dict.fromkeys(names.values())]
            if cause := why_no_node(nodes, ask.pod_spec, on_nodes, flavors):
                return replace(explanation, verdict=Verdict.STUCK, reason=Explained.NO_NODE(cause=cause))
        return explanation


def _as_stored(obj: Json) -> Json:
    """The object with the fields that the API server would give it."""
    given = obj["metadata"]
    metadata = {"name": given.get("generateName"), "uid": "", "creationTimestamp": ""} | given
    return {"status": {}} | obj | {"metadata": metadata}


def _queue_of(submission: Submission, made: Made, cluster: Cluster) -> tuple[str, str]:
    """The work's LocalQueue, and the WorkloadPriorityClass that routing would give it. Raises if it would have none."""
    _require_managed(submission, made, cluster)
    namespace, obj = submission.subject.namespace, made.objects[0]
    if queue := labels_of(obj).get(marks.QUEUE):
        return queue, ""
    path = submission.kind.labels_path if isinstance(submission.kind, Controller) else ("metadata", "labels")
    unqueued = Explained.NO_QUEUE_LABEL(label=marks.QUEUE, where=".".join(path))
    if not submission.place:  # it exists, and routing acts only on what is created
        raise DecidedError(Verdict.UNQUEUED, unqueued)
    routes, labels = cluster.routes.get(namespace), cluster.namespaces[namespace]
    decision = route_of(obj, labels or {}, routes)
    # A route ends with its LocalQueue.
    mode = routes.mode if routes and (namespace, decision.queue) in cluster.local_queues else ""
    is_managed = cluster.settings.manages_namespace(labels)
    # In the order in which the API server calls them: mutating policies, Kueue's webhook, validating policies.
    if mode == ROUTE:
        return decision.queue, decision.priority_class
    if not cluster.sees_routes:
        raise DecidedError(Verdict.UNKNOWN, Explained.NOT_VISIBLE(what="the routes of its namespace"))
    if is_managed and (namespace, _DEFAULT_QUEUE) in cluster.local_queues:
        return _DEFAULT_QUEUE, ""
    if mode == DENY:
        raise DecidedError(Verdict.NEVER, Explained.DENIED(label=marks.QUEUE, queue=decision.queue))
    if is_managed and cluster.settings.manages_unlabelled_jobs:
        raise DecidedError(Verdict.NEVER, Explained.NO_QUEUE_NAME(label=marks.QUEUE))
    if decision.reason and decision.reason.code is not LeftAlone.NO_ROUTES:
        unqueued = Explained.NOT_ROUTED(cause=decision.reason)
    raise DecidedError(Verdict.UNQUEUED, unqueued)


def _require_managed(submission: Submission, made: Made, cluster: Cluster) -> None:
    """Raise if the work could not be created, or Kueue would not give it a Workload whatever its labels."""
    namespace, settings = submission.subject.namespace, cluster.settings
    if namespace not in cluster.namespaces:
        raise DecidedError(Verdict.NEVER, Explained.NO_NAMESPACE(namespace=namespace))
    if submission.kind.name in cluster.unserved:
        raise DecidedError(Verdict.NEVER, Explained.KIND_NOT_SERVED(kind=submission.kind.name))
    if not cluster.has_kueue:
        raise DecidedError(Verdict.UNQUEUED, Explained.NO_KUEUE())
    if (controller := Ref.above(made.objects[0])) and kind_of(controller):
        raise DecidedError(Verdict.UNKNOWN, Explained.PART_OF_A_JOB(kind=controller.kind, name=controller.name))
    if not settings.unknown and not _is_on(made.framework, settings.frameworks):
        raise DecidedError(Verdict.UNQUEUED, Explained.KIND_NOT_MANAGED(framework=made.framework))
    labels = cluster.namespaces[namespace]
    if not (settings.manages_namespace(labels) if made.kind.is_pod else settings.watches_namespace(labels)):
        raise DecidedError(Verdict.UNQUEUED, Explained.NAMESPACE_NOT_MANAGED(namespace=namespace))


def _is_on(framework: str, frameworks: frozenset[str]) -> bool:
    """Kueue switches its integration for pods on by itself if that for a controller of pods is on."""
    of_pods = ("deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset")
    return framework in frameworks or (framework == "pod" and not frameworks.isdisjoint(of_pods))
