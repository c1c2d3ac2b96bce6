"""What a watch saw of pods and Jobs: how each was created, and which pods are there and which were deleted."""

import threading
import uuid
from collections import defaultdict

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.informer import follow
from tests.support.safety import labels


def uid(obj):
    return obj["metadata"]["uid"]


class Journal:
    """It also sees a pod that comes and goes between two looks at the cluster."""

    def __init__(self, api):
        self._api, self._ended = api, threading.Event()
        self._born, self._pods, self._deleted = {}, defaultdict(dict), defaultdict(dict)
        self._marker = api.create(make.pod("default", "marker"))
        for kind in ("Pod", "Job"):
            arguments = (api, kind, self._note_all, self._note, self._ended)
            threading.Thread(target=follow, args=arguments, daemon=True).start()
        self.catch_up()

    def stop(self):
        self._ended.set()

    def catch_up(self):
        """Until it has seen all that has happened to pods."""
        stamp = {"stamp": uuid.uuid4().hex}
        self._api.patch(self._marker, {"metadata": {"labels": stamp}})
        wait_for(lambda: stamp in map(labels, self.pods("default")), "the watch on pods")

    def pods(self, namespace):
        """As far as the watch has got. Waiting on this costs the API server nothing."""
        return list(self._pods[namespace].values())

    def as_created(self, obj):
        return wait_for(lambda: self._born.get(uid(obj)), f"the watch to show {obj['metadata']['name']}")

    def deleted_pods(self, namespace):
        """By UID. A pod counts from the moment that it is terminating."""
        return self._deleted[namespace].copy()

    def _note_all(self, objects):
        for obj in objects:
            self._note("ADDED", obj)

    def _note(self, event, obj):
        namespace = obj["metadata"]["namespace"]
        self._born.setdefault(uid(obj), obj)
        if obj["kind"] != "Pod":
            return
        if event == "DELETED" or "deletionTimestamp" in obj["metadata"]:
            self._deleted[namespace].setdefault(uid(obj), obj)
        self._pods[namespace][uid(obj)] = obj
        if event == "DELETED":
            del self._pods[namespace][uid(obj)]
