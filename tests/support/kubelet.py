"""As much of a scheduler and a kubelet as Kubernetes' Job controller needs."""

import threading
from contextlib import suppress

from sandbox import objects as make
from tests.support.informer import TROUBLE, follow


class Kubelet(threading.Thread):
    """Binds the pods of Jobs to `node`, runs them, and lets terminating pods go. It notes every pod that is deleted.

    With `node` set to None, it leaves the binding to a real scheduler. With `runs_all`, it also runs the pods whose
    names were not generated, which a test usually keeps pending or starts itself.
    """

    def __init__(self, api):
        super().__init__(daemon=True)
        self.node, self.runs_all, self.running = "node", False, make.RUNNING
        self.deleted = set()
        self._api, self._ended = api, threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        """The watch ends with the API server."""
        self._ended.set()

    def run(self):
        follow(self._api, "Pod", self._tend_all, self._tend, self._ended)

    def _tend_all(self, pods):
        for pod in pods:
            self._tend("ADDED", pod)

    def _tend(self, event, pod):
        metadata, spec = pod["metadata"], pod["spec"]
        with suppress(*TROUBLE):
            if event == "DELETED" or metadata.get("deletionTimestamp"):
                self.deleted.add((metadata["namespace"], metadata["name"]))
                if event != "DELETED" and metadata.get("deletionGracePeriodSeconds"):
                    self._end(pod)
            elif pod["status"]["phase"] == "Pending" and not spec.get("schedulingGates"):
                self._run(pod)

    def _end(self, pod):
        """Its containers ended long ago, so that the Job controller replaces it without its back-off of 10 s."""
        metadata, ended = pod["metadata"], {"terminated": {"exitCode": 137, "finishedAt": "2020-01-01T00:00:00Z"}}
        containers = [{"name": each["name"], "state": ended} for each in pod["spec"]["containers"]]
        status, same = {"phase": "Failed", "containerStatuses": containers}, {"uid": metadata["uid"]}
        self._api.patch(pod, {"metadata": same, "status": status}, "status")
        path = self._api.path("Pod", metadata["namespace"], metadata["name"])
        self._api.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": same})

    def _run(self, pod):
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        if not (self.runs_all or pod["metadata"].get("generateName")):
            return
        if not pod["spec"].get("nodeName"):
            if self.node is None:
                return
            binding = {"metadata": {"name": name}, "target": {"name": self.node}}
            self._api.request("POST", self._api.path("Pod", namespace, name) + "/binding", binding)
        self._api.patch(pod, {"status": self.running}, "status")
