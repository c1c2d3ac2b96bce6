"""The pod groups that release 1.1.0 made of a StatefulSet's or a LeaderWorkerSet's pods, as it stored them."""

import json

from tests.support.safety import MANAGED, QUEUE
from tests.support.scene import GROUP_NAME, GROUP_TOTAL

KUEUE = "kueue.x-k8s.io/"
PARENT = f"{KUEUE}pod-suspending-parent"
ADDED, RECORD = "scheduling.batchops.io/added", "scheduling.batchops.io/future-work"


def record_of(labels):
    before = {"labels": {}, "annotations": {}}
    return {RECORD: json.dumps({"format": 1, "labels": labels, "before": before, "frozen": None})}


def group_marks(name, total, *, of_stateful_set=True):
    """The labels and annotations of one of its pods."""
    labels = {QUEUE: "main", MANAGED: "true", GROUP_NAME: name}
    annotations = {GROUP_TOTAL: str(total), f"{KUEUE}pod-group-serving": "true", f"{KUEUE}role-hash": "main"}
    if of_stateful_set:
        labels[f"{KUEUE}prebuilt-workload-name"] = name
        annotations |= {
            PARENT: "statefulset",
            f"{KUEUE}pod-group-fast-admission": "true",
            f"{KUEUE}pod-group-pod-index-label": "apps.kubernetes.io/pod-index",
        }
    record = json.dumps({"format": 1, "labels": labels, "annotations": annotations})
    return {"labels": labels, "annotations": annotations | {ADDED: record}}
