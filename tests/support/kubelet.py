"""As much of a scheduler and a kubelet as Kubernetes' Job controller needs."""

import threading
from contextlib import suppress

from sandbox import objects as make
from tests.support.informer import TROUBLE, follow


class Kubelet(threading.Thread):
    """Binds the pods of Jobs to `node`, runs them, and lets terminating pods go. It notes every pod that is deleted.

    With `node` set to None, it leaves the binding to a real scheduler.
    """

    def __init__(self, api):
        super().__init__(daemon=True)
        self.node = "node"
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
                    self._api.patch(
                        pod, {"metadata": {"uid": metadata["uid"]}, "status": {"phase": "Failed"}}, "status"
                    )
                    self._api.delete(pod)
            elif (
                metadata.get("generateName") and pod["status"]["phase"] == "Pending" and not spec.get("schedulingGates")
            ):
                self._run(pod)

    def _run(self, pod):
        namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
        if not pod["spec"].get("nodeName"):
            if self.node is None:
                return
            binding = {"metadata": {"name": name}, "target": {"name": self.node}}
            self._api.request("POST", self._api.path("Pod", namespace, name) + "/binding", binding)
        self._api.patch(pod, {"status": make.RUNNING}, "status")
