"""The kinds of work that the stand-in manages: how each is read, compared with a Workload, started and stopped."""

import hashlib
from collections import Counter

from tests.support.safety import MANAGED, QUEUE, conditions, labels
from tests.support.scene import GROUP_TOTAL

GATE, POD_FINALIZER = "kueue.x-k8s.io/admission", "kueue.x-k8s.io/managed"
TOPOLOGY_GATE, PRIORITY_CLASS = "kueue.x-k8s.io/topology", "kueue.x-k8s.io/priority-class"
GROUP_NAME, MAX_SECONDS = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/max-exec-time-seconds"
_ROLE, _MIN_PARALLELISM = "kueue.x-k8s.io/role-hash", "kueue.x-k8s.io/job-min-parallelism"


def is_deleted(obj):
    return "deletionTimestamp" in obj["metadata"]


def is_gated(pod):
    return {"name": GATE} in pod["spec"].get("schedulingGates", [])


def _has_ended(pod):
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def _annotation(obj, key):
    return obj["metadata"].get("annotations", {}).get(key)


def _compared(pod_set):
    def without_repeats(container):
        return container | {"env": list({each["name"]: each for each in container.get("env", [])}.values())}

    spec = pod_set["template"]["spec"]
    containers = [list(map(without_repeats, spec.get(key, []))) for key in ("initContainers", "containers")]
    return pod_set["count"], pod_set.get("minCount"), containers


class Work:
    def __init__(self, *members):
        self.members, self.lead = members, members[0]

    @property
    def max_seconds(self):
        return int(labels(self.lead)[MAX_SECONDS]) if MAX_SECONDS in labels(self.lead) else None

    @property
    def workload_name(self):
        kind, metadata = self.lead["kind"], self.lead["metadata"]
        identity = (kind, self.lead["apiVersion"].rpartition("/")[0], metadata["name"], metadata["uid"])
        digest = hashlib.sha1("\n".join(identity).encode()).hexdigest()
        return f"{kind.lower()}-{metadata['name']}"[:247] + f"-{digest[:5]}"

    def matches(self, workload):
        spec = workload["spec"]
        return spec.get("maximumExecutionTimeSeconds") == self.max_seconds and self._fits(spec["podSets"])

    def _fits(self, pod_sets):
        return list(map(_compared, pod_sets)) == list(map(_compared, self.pod_sets))


class Job(Work):
    managed = property(lambda self: QUEUE in labels(self.lead))
    suspended = property(lambda self: bool(self.lead["spec"].get("suspend")))
    active = property(lambda self: bool(self.lead["status"].get("active")))
    finished = property(lambda self: bool(conditions(self.lead) & {"Complete", "Failed"}))

    @property
    def ready(self):
        status = self.lead["status"]
        return status.get("ready", 0) + status.get("succeeded", 0) >= self.pod_sets[0]["count"]

    @property
    def pod_sets(self):
        spec, least = self.lead["spec"], _annotation(self.lead, _MIN_PARALLELISM)
        count = min(spec["parallelism"], spec.get("completions", spec["parallelism"]))
        pod_set = {"name": "main", "count": count, "template": {"spec": spec["template"]["spec"]}}
        return [pod_set | ({"minCount": int(least)} if least else {})]

    def start(self, writer):
        writer.patch(self.lead, {"spec": {"suspend": False}})

    def stop(self, writer):
        if not self.suspended:
            writer.patch(self.lead, {"spec": {"suspend": True}})


class Pod(Work):
    managed = property(lambda self: any(labels(pod).get(MANAGED) == "true" for pod in self.members))
    suspended = property(lambda self: any(map(is_gated, self.members)))
    finished = property(lambda self: all(map(_has_ended, self.members)))
    ready = property(lambda self: all("Ready" in conditions(pod) for pod in self.members))
    # Kueue takes the quota of a single pod back without waiting for it to go.
    active = False

    @property
    def pod_sets(self):
        return [{"name": "main", "count": 1, "template": {"spec": self.lead["spec"]}}]

    def start(self, writer):
        for pod in filter(is_gated, self.members):
            others = [gate for gate in pod["spec"]["schedulingGates"] if gate["name"] not in (GATE, TOPOLOGY_GATE)]
            writer.patch(pod, {"spec": {"schedulingGates": others}})

    def stop(self, writer):
        for pod in self.members:
            if not (is_deleted(pod) or is_gated(pod) or _has_ended(pod)):
                writer.delete(pod)


class PodGroup(Pod):
    """One managed member is enough to put all of them at stake."""

    active = property(lambda self: not all(_has_ended(pod) or is_deleted(pod) for pod in self.members))
    workload_name = property(lambda self: labels(self.lead)[GROUP_NAME])

    @property
    def ready(self):
        return super().ready and len(self.members) >= int(_annotation(self.lead, GROUP_TOTAL))

    @property
    def pod_sets(self):
        roles = {_annotation(pod, _ROLE): pod for pod in self.members if _annotation(pod, _ROLE)}
        counts = Counter(_annotation(pod, _ROLE) for pod in self.members if not _has_ended(pod))
        return [
            {"name": role, "count": counts[role], "template": {"spec": roles[role]["spec"]}} for role in sorted(roles)
        ]

    def _fits(self, pod_sets):
        room = {each["name"]: each["count"] for each in pod_sets}
        return list(room) == sorted(room) and all(each["count"] <= room.get(each["name"], -1) for each in self.pod_sets)
