"""Checks the safety rule from the server's side: replays what watches saw, in the order that etcd stored it."""

import uuid
from concurrent.futures import ThreadPoolExecutor

from sandbox import objects as make

QUEUE, MANAGED = "kueue.x-k8s.io/queue-name", "kueue.x-k8s.io/managed"
IMPORTED, HOLD = "scheduling.batchops.io/imported", "scheduling.batchops.io/hold"
SENTINEL = "scheduling.batchops.io/sentinel"


def labels(obj):
    return obj["metadata"].get("labels", {})


def conditions(obj):
    return {c["type"] for c in obj.get("status", {}).get("conditions", []) if c["status"] == "True"}


def is_admitted(workload):
    sound = workload["spec"].get("active", True) and not workload["metadata"].get("deletionTimestamp")
    return sound and conditions(workload) & {"Admitted", "Evicted", "Finished"} == {"Admitted"}


def is_labelled_and_running(obj):
    if obj["metadata"].get("deletionTimestamp") or SENTINEL in labels(obj):
        return False
    if obj["kind"] == "Pod":
        return MANAGED in labels(obj) and obj["status"]["phase"] not in ("Succeeded", "Failed")
    return QUEUE in labels(obj) and not conditions(obj) & {"Complete", "Succeeded", "Failed"}


def _version(obj):
    return int(obj["metadata"]["resourceVersion"])


class SafetyWatch:
    """Make it before the run, and ask it once, before the server restarts."""

    def __init__(self, api, namespace, kinds=("Pod",)):
        self._api, self._namespace = api, namespace
        self._kinds = (*kinds, "Workload", "LocalQueue")
        # After a restart a kind's cache is filled on first use, and knows no events from before that.
        for kind in self._kinds:
            api.watch(kind, namespace, "0", seconds=1)
        self._since = api.request("GET", api.path("Pod", namespace) + "?limit=1")["metadata"]["resourceVersion"]
        self._start = [obj for kind in self._kinds for obj in api.items(kind, namespace)]
        self._marker_name = f"marker-{uuid.uuid4().hex[:8]}"
        # Read as they come, because the server forgets events sooner than a slow test ends.
        readers = ThreadPoolExecutor(len(self._kinds))
        self._readings = [readers.submit(self._read_to_marker, kind) for kind in self._kinds]
        readers.shutdown(wait=False)

    def violations(self, *, held=True):
        """Each moment at which work became labelled and running without an admitted Workload, and, with `held`,
        at which a Workload of ours began to wait in a queue that was not on hold."""
        objects = {obj["metadata"]["uid"]: obj for obj in self._start}
        previous, found = self._faults(objects.values(), held), []
        for event in self.events():
            obj = event["object"]
            objects[obj["metadata"]["uid"]] = obj
            if event["type"] == "DELETED":
                del objects[obj["metadata"]["uid"]]
            current = self._faults(objects.values(), held)
            found += sorted(current - previous)
            previous = current
        return found

    def events(self):
        for kind in self._kinds:
            self._api.delete(self._api.create(self._marker(kind)))
        events = [event for reading in self._readings for event in reading.result(timeout=60)]
        return sorted(events, key=lambda event: _version(event["object"]))

    def _read_to_marker(self, kind):
        events = []
        for event in self._api.watch(kind, self._namespace, self._since):
            assert event["type"] != "ERROR", event
            if event["object"]["metadata"]["name"] == self._marker_name:
                return events
            events.append(event)
        raise AssertionError(f"The watch on {kind} ended early")

    def _marker(self, kind):
        """An object of our own, which marks the end of the kind's events."""
        name = self._marker_name
        pod_sets = [{"name": "main", "count": 1, "template": {"spec": make.pod_spec()}}]
        return {
            "Pod": make.pod(self._namespace, name, status=None),
            "Job": make.job(self._namespace, name) | {"status": None},
            "LocalQueue": make.local_queue(self._namespace, name, "none"),
            "Workload": {"kind": kind, "metadata": make.metadata(self._namespace, name), "spec": {"podSets": pod_sets}},
        }.get(kind) or make.training_job(kind, self._namespace, name, {"Worker": 1})

    @staticmethod
    def _faults(objects, held):
        workloads = [obj for obj in objects if obj["kind"] == "Workload"]
        covered = {ref["uid"] for w in workloads if is_admitted(w) for ref in w["metadata"].get("ownerReferences", [])}
        stopped = {
            o["metadata"]["name"]
            for o in objects
            if o["kind"] == "LocalQueue" and o["spec"].get("stopPolicy") == "Hold"
        }
        bare = {
            f"{obj['kind']} {obj['metadata']['name']} is labelled without an admitted Workload"
            for obj in objects
            if obj["kind"] not in ("Workload", "LocalQueue") and is_labelled_and_running(obj)
            if obj["metadata"]["uid"] not in covered
        }
        return bare | {
            f"Workload {w['metadata']['name']} waits in a queue that is not held"
            for w in workloads
            if held and IMPORTED in labels(w) and not conditions(w) and w["spec"]["queueName"] not in stopped
        }
