"""The owners of pods that Kubernetes itself has. One object stands for an owner in both twins."""

from datetime import UTC, datetime, timedelta
from itertools import count

from sandbox import objects as make
from tests.support.safety import labels
from tests.support.scene import GROUP_NAME, GROUP_TOTAL
from tests.support.twins.twin import OWNER


class Owner:
    """`size` and `image` are what its manifest in Git says."""

    kind = None
    # Whether an import with the default options must take its pods.
    is_imported = True
    # What each of its pods asks for, if not one CPU.
    requests = None

    def __init__(self, name, size=2):
        self.name, self.size, self.image = name, size, "example.com/app:1"

    def manifest(self, twin):
        metadata = make.metadata(twin.ns, self.name, {OWNER: self.name})
        return {"apiVersion": twin.api.api_version(self.kind), "kind": self.kind, "metadata": metadata} | {
            "spec": self.spec(twin)
        }

    def spec(self, twin):
        raise NotImplementedError

    def template(self, container="main", **spec):
        spec = make.pod_spec(self.requests, container, **spec)
        spec["containers"][0]["image"] = self.image
        return {"metadata": {"labels": {OWNER: self.name}}, "spec": spec}

    def create(self, twin):
        twin.api.apply(self.manifest(twin), "git")

    def wanted(self):
        """The number of its pods."""
        return self.size

    def is_at_rest(self, twin):
        """Whether its controller has acted on all that it was told, and says that the pods are ready."""
        return True

    def lose(self, twin, pod):
        name = pod["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        twin.api.request("POST", f"{twin.api.path('Pod', twin.ns, name)}/eviction", eviction)

    def lost_with(self, twin, pods):
        """These pods, and those that its own controller may end when they go."""
        return pods

    def resubmit(self, twin):
        """What a person does about missing pods where no controller replaces them."""


class Rolling(Owner):
    def spec(self, twin):
        return {"replicas": self.size, "selector": {"matchLabels": {OWNER: self.name}}, "template": self.template()}

    def is_at_rest(self, twin):
        obj = twin.get(self)
        status = obj["status"]
        counts = {status.get(field, 0) for field in ("replicas", "updatedReplicas", "readyReplicas")}
        return status.get("observedGeneration") == obj["metadata"]["generation"] and counts == {self.size}


class Deployment(Rolling):
    kind = "Deployment"


class StatefulSet(Rolling):
    kind = "StatefulSet"


class Job(Owner):
    kind = "Job"

    def spec(self, twin):
        template = self.template(restartPolicy="Never")
        return {"parallelism": self.size, "backoffLimit": 99, "podReplacementPolicy": "Failed", "template": template}

    def is_at_rest(self, twin):
        jobs = twin.api.items("Job", twin.ns, f"{OWNER}={self.name}")
        return all(job["status"].get("ready") == self.size and not job["spec"]["suspend"] for job in jobs)


class CronJob(Job):
    """Its Jobs run all day. Its schedule is one minute of the year, so it fires only when it is told to."""

    kind = "CronJob"

    def __init__(self, name):
        super().__init__(name, size=1)
        self.runs, self.ended_runs, self._today = 1, 0, datetime.now(UTC)

    def spec(self, twin):
        job = {"metadata": {"labels": {OWNER: self.name}}, "spec": super().spec(twin)}
        return {"schedule": f"{self._due():%M %H %d %m} *", "timeZone": "Etc/UTC", "jobTemplate": job}

    def create(self, twin):
        super().create(twin)
        self.fire(twin)

    def fire(self, twin):
        """Makes the controller find that it has missed the run numbered `runs`."""
        obj = twin.api.patch(twin.get(self), {"spec": {"schedule": self.spec(twin)["schedule"]}})
        last = f"{self._due() - timedelta(minutes=1):%Y-%m-%dT%H:%M:%SZ}"
        twin.api.patch(obj, {"status": {"lastScheduleTime": last}}, "status")

    def wanted(self):
        return self.runs - self.ended_runs

    def _due(self):
        """Each is earlier than the last, so that the new schedule alone sets off nothing."""
        return self._today - timedelta(minutes=5 * self.runs)


class PlainPods(Owner):
    kind = "Pod"

    def __init__(self, name):
        super().__init__(name)
        self._numbers = count()

    def create(self, twin):
        self.resubmit(twin)

    def resubmit(self, twin):
        live = [pod for pod in twin.pods(self) if "deletionTimestamp" not in pod["metadata"]]
        for _ in range(self.size - len(live)):
            pod = self._pod(live)
            pod["metadata"] |= {"namespace": twin.ns, "name": f"{self.name}-{next(self._numbers):03}"}
            live.append(twin.api.create({"kind": "Pod"} | pod))

    def _pod(self, siblings):
        return self.template()


class PodGroup(PlainPods):
    """A lost pod is replaced within its group. A group that is lost whole comes back under a new name."""

    def _pod(self, siblings):
        pod = self.template()
        group = labels(siblings[0])[GROUP_NAME] if siblings else f"{self.name}-{next(self._numbers)}"
        pod["metadata"]["labels"][GROUP_NAME] = group
        pod["metadata"]["annotations"] = {GROUP_TOTAL: str(self.size)}
        return pod
