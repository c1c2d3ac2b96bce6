"""The moments of an import or undo, told from its requests, and a way to make something happen at one."""

import itertools
import json
import threading

from tests.support.kueue_scene import SENTINEL
from tests.support.real_kueue import RealManager
from tests.support.safety import QUEUE


def _writes(call, method, *plurals):
    return call.is_write and call.method == method and any(f"/{plural}" in call.path for plural in plurals)


def _label_changes(call):
    patch = json.loads(call.body) if _writes(call, "PATCH", "pods/", "jobs/") else None
    return patch.get("metadata", {}).get("labels") or {} if isinstance(patch, dict) else {}


def holding(call):
    return _writes(call, "PATCH", "localqueues/", "clusterqueues/")


def asking_for_proof(call):
    return call.is_write and call.method == "POST" and SENTINEL.encode() in call.body


def creating(call):
    return _writes(call, "POST", "workloads") and not asking_for_proof(call)


def admitting(call):
    return _writes(call, "PATCH", "workloads/") and "/status" in call.path and b'"podSetAssignments"' in call.body


def labelling(call):
    return bool(_label_changes(call).get(QUEUE))


def unlabelling(call):
    return _label_changes(call).get(QUEUE, "") is None


def kill_points(kueue):
    """Beside the real manager every write, and beside the stand-in, which always runs, every fourth."""
    return itertools.count(1) if isinstance(kueue, RealManager) else itertools.count(2, 4)


class Once:
    """An interceptor that acts at the first call that `moment` picks. Others that it picks wait for the action.

    `Once(a, b, then=Once(c, d))` does both.
    """

    def __init__(self, moment, action, *, landed=False, then=lambda call: call.forward()):
        """With `landed`, the call reaches the server first, and only its reply waits."""
        self._moment, self._action, self._landed, self._then = moment, action, landed, then
        self._lock, self._begun, self.happened = threading.Lock(), False, False

    def __call__(self, call):
        if self._landed:
            reply = self._then(call)
            self._act_at(call)
            return reply
        self._act_at(call)
        return self._then(call)

    def _act_at(self, call):
        if not self.happened and self._moment(call):
            with self._lock:
                if not self._begun:
                    self._begun = True
                    self._action()
                    self.happened = True
