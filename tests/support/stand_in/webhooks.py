"""Kueue's admission webhooks: they keep new work from starting, and the queue label of running work from changing."""

from functools import reduce

from tests.support.admission import DeniedError
from tests.support.safety import MANAGED, QUEUE, conditions, labels
from tests.support.scene import GROUP_NAME, GROUP_TOTAL

from .operated import OPERATED, kinds_in
from .work import GATE, MAX_SECONDS, POD_FINALIZER, PRIORITY_CLASS, TOPOLOGY_GATE, is_gated

_FRAMEWORKS = {"Pod": "pod", "Job": "batch/job"}


class Webhooks:
    def __init__(self, caches, frameworks):
        self._caches, self._frameworks = caches, frameworks

    def review(self, path, request):
        new, old, kind = request["object"], request.get("oldObject"), request["kind"]["kind"]
        if kind == "Workload" and old:
            _validate_workload(old, new)
        elif kind in kinds_in(self._frameworks):
            _review_operated(OPERATED[kind](new), old, mutating=path.startswith("/mutate"))
        elif kind in ("Deployment", "StatefulSet") and kind.lower() in self._frameworks:
            _review_controller(new, old, mutating=path.startswith("/mutate"))
        elif _FRAMEWORKS.get(kind) in self._frameworks:
            has_default = self._caches.has("LocalQueue", request["namespace"], "default")
            if path.startswith("/mutate"):
                _hold_back(new, has_default)
            elif old:
                _validate_work(old, new, has_default)


def _review_operated(work, old, *, mutating):
    queue = labels(work.lead).get(QUEUE)
    if mutating:
        if queue and not work.lead["metadata"].get("ownerReferences"):
            reduce(lambda spec, key: spec.setdefault(key, {}), work.suspend_in, work.spec)["suspend"] = True
        return
    moved = bool(old) and labels(old).get(QUEUE) != queue and not work.suspended
    errors = [f'metadata.labels[{QUEUE}]: Invalid value: "{queue}": field is immutable'] * moved
    if errors := errors + (work.forbidden() if queue else []):
        raise DeniedError(errors[0] if len(errors) == 1 else f"[{', '.join(errors)}]")


def _review_controller(new, old, *, mutating):
    """It marks the template on every write, as Kueue does. A StatefulSet's later pods are left to the real one."""
    queue, template = labels(new).get(QUEUE), new["spec"]["template"]["metadata"]
    if mutating and queue:
        template.setdefault("annotations", {})["kueue.x-k8s.io/pod-suspending-parent"] = new["kind"].lower()
        template["labels"] |= {QUEUE: queue, MANAGED: "true"} if new["kind"] == "Deployment" else {}
    elif old and not mutating and labels(old).get(QUEUE) != queue and (old["status"].get("readyReplicas") or not queue):
        raise DeniedError(f'metadata.labels[{QUEUE}]: Invalid value: "{queue}": field is immutable')


def _hold_back(obj, has_default):
    metadata, spec = obj["metadata"], obj["spec"]
    if any(ref["kind"] == "Job" for ref in metadata.get("ownerReferences", [])):
        return
    if has_default:
        metadata["labels"] = {QUEUE: "default"} | labels(obj)
    if QUEUE not in labels(obj):
        return
    if obj["kind"] == "Job":
        spec["suspend"] = True
        return
    metadata["labels"][MANAGED] = "true"
    metadata["finalizers"] = list(dict.fromkeys([*metadata.get("finalizers", []), POD_FINALIZER]))
    if not is_gated(obj):
        spec["schedulingGates"] = [*spec.get("schedulingGates", []), {"name": GATE}, {"name": TOPOLOGY_GATE}]


def _validate_work(old, new, has_default):
    waiting = new["spec"].get("suspend") or is_gated(new) or new["status"].get("phase") in ("Succeeded", "Failed")
    for label in () if waiting else (QUEUE, MAX_SECONDS):
        if labels(old).get(label) != labels(new).get(label):
            raise DeniedError(f"metadata.labels[{label}]: field is immutable")
    if PRIORITY_CLASS in labels(old) and PRIORITY_CLASS not in labels(new):
        raise DeniedError(f"metadata.labels[{PRIORITY_CLASS}]: the class cannot be removed")
    if has_default and QUEUE in labels(old) and QUEUE not in labels(new):
        raise DeniedError(f"metadata.labels[{QUEUE}]: required where a LocalQueue is named default")
    annotations = new["metadata"].get("annotations", {})
    if new["kind"] == "Pod" and (GROUP_NAME in labels(new) | annotations) != (GROUP_TOTAL in annotations):
        raise DeniedError(f"metadata.labels[{GROUP_NAME}]: a group needs both its name and its total")


def _validate_workload(old, new):
    if "QuotaReserved" in conditions(old) & conditions(new):
        for field in ("podSets", "queueName"):
            if old["spec"].get(field) != new["spec"].get(field):
                raise DeniedError(f"spec.{field}: field is immutable")
    before, after = (each.get("status", {}).get("admission") for each in (old, new))
    if before and after and before != after:
        raise DeniedError("status.admission: field is immutable")
