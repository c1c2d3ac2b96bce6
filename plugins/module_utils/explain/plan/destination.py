"""Whether Kueue would manage a piece of work, and in which LocalQueue."""

from __future__ import annotations

from ...kinds.controllers.base import Controller
from ...kinds.owners import Ref
from ...kube.objects import labels_of
from ...kube.reasons import Reason
from ...kueue.api import marks
from ...kueue.model.members import kind_of
from ...routing.decision import route_of
from ...routing.model import DENY, ROUTE
from ...routing.reasons import LeftAlone
from ...task.report import Verdict
from ..model.cluster import Cluster
from ..model.explanation import Explanation
from ..model.submission import Made, Submission
from ..reasons import Explained

# Kueue gives all unlabelled work in a namespace to the LocalQueue of this name.
_DEFAULT_QUEUE = "default"


class DecidedError(Exception):
    """The verdict is known before any quota is looked at."""

    def __init__(self, verdict: Verdict, reason: Reason) -> None:
        super().__init__(str(reason))
        self.explanation = Explanation(verdict, reason)


def queue_of(submission: Submission, made: Made, cluster: Cluster) -> tuple[str, str]:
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
