"""One cache for each kind, each fed by its own watch. The controllers read nothing else."""

import threading
from functools import partial

from tests.support.informer import follow

KINDS = ("Pod", "Job", "Workload", "LocalQueue", "ClusterQueue", "WorkloadPriorityClass")


def key_of(obj):
    return obj["metadata"].get("namespace"), obj["metadata"]["name"]


class View:
    """What the caches held at one moment, and the namespaces in which something has changed since the last view."""

    def __init__(self, objects, changed):
        self._objects, self._changed = objects, changed

    def get(self, kind, namespace, name):
        return self._objects.get(kind, {}).get((namespace, name))

    def all(self, kind):
        return self._objects[kind].values()

    def changed(self, kind):
        """A ClusterQueue has no namespace, and bears on them all."""
        return [obj for (ns, _), obj in self._objects[kind].items() if ns in self._changed or None in self._changed]

    def queues_of(self, workload):
        """Its LocalQueue and that one's ClusterQueue; None for what does not exist."""
        queue = self.get("LocalQueue", workload["metadata"]["namespace"], workload["spec"].get("queueName"))
        return queue, queue and self.get("ClusterQueue", None, queue["spec"]["clusterQueue"])


class Caches:
    def __init__(self, api, more_kinds):
        """Returns when each kind has been listed."""
        self._objects, self._changed, self._news = {}, set(), threading.Condition()
        kinds = (*KINDS, *more_kinds)
        for kind in kinds:
            api.api_version(kind)
            arguments = (api, kind, partial(self._replace, kind), partial(self._update, kind))
            threading.Thread(target=follow, args=arguments, daemon=True).start()
        with self._news:
            self._news.wait_for(lambda: len(self._objects) == len(kinds))

    def has(self, kind, namespace, name):
        return (namespace, name) in self._objects[kind]

    def touch(self, namespace):
        with self._news:
            self._changed.add(namespace)
            self._news.notify_all()

    def next_view(self):
        with self._news:
            self._news.wait_for(lambda: self._changed)
            changed, self._changed = self._changed, set()
            return View({kind: dict(objects) for kind, objects in self._objects.items()}, changed)

    def _replace(self, kind, objects):
        with self._news:
            self._objects[kind] = {key_of(obj): obj for obj in objects}
            self.touch(None)

    def _update(self, kind, event, obj):
        key = key_of(obj)
        with self._news:
            old = self._objects[kind].pop(key, None)
            if event != "DELETED":
                self._objects[kind][key] = obj
            only_status = event == "MODIFIED" and old and old.get("spec") == obj.get("spec")
            self.touch("" if key[0] is None and only_status else key[0])
