"""The controllers' writes. Each carries a precondition only where Kueue's does, so stale caches do the same harm."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from tests.support.informer import TROUBLE

_RETRY_SECONDS = 0.2
_ADMISSION_CONDITIONS = ("QuotaReserved", "Admitted", "Evicted", "Preempted")


def condition(name, status, reason, message=""):
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"type": name, "status": str(status), "reason": reason, "message": message, "lastTransitionTime": now}


def _as_cached(obj):
    return {"resourceVersion": obj["metadata"]["resourceVersion"]}


class Writer:
    """Writes go out side by side, and none is repeated while the cache shows the same version of its object."""

    def __init__(self, api, retry):
        self._api, self._retry = api, retry
        self._pool, self._sent = ThreadPoolExecutor(10), set()

    def create(self, obj, owner):
        self._send(owner, "create", lambda: self._api.create(obj))

    def delete(self, obj):
        """By name, whatever the object has become. Kueue checks no more than a pod's UID."""
        path = self._api.path(obj["kind"], obj["metadata"]["namespace"], obj["metadata"]["name"])
        options = {"preconditions": {"uid": obj["metadata"]["uid"]}}
        self._send(obj, "delete", lambda: self._api.request("DELETE", path, options))

    def patch(self, obj, patch, subresource=""):
        guarded = patch | {"metadata": patch.get("metadata", {}) | _as_cached(obj)}
        path = self._api.path(obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"])
        url = f"{path}/{subresource}".rstrip("/") + "?fieldManager=kueue"
        send = partial(self._api.request, "PATCH", url, guarded, "application/merge-patch+json")
        self._send(obj, f"patch {subresource} {sorted(patch)}", send)

    def remove_finalizer(self, obj, name):
        if name in (finalizers := obj["metadata"].get("finalizers", [])):
            self.patch(obj, {"metadata": {"finalizers": [each for each in finalizers if each != name]}})

    def finish(self, workload, reason):
        self._apply(workload, "kueue-job-controller", {"conditions": [condition("Finished", True, reason)]}, {})

    def set_readiness(self, workload, ready):
        status = {"conditions": [condition("PodsReady", ready, "Started" if ready else "WaitForRecovery")]}
        self._apply(workload, "kueue-readiness", status, _as_cached(workload))

    def set_admission(self, workload, admission, *conditions, loose=False):
        """With `loose`, it lands on whatever has been written since the cached version."""
        cached = workload.get("status", {}).get("conditions", [])
        merged = {each["type"]: each for each in (*cached, *conditions) if each["type"] in _ADMISSION_CONDITIONS}
        status = {"conditions": list(merged.values())} | ({"admission": admission} if admission else {})
        self._apply(workload, "kueue-admission", status, {} if loose else _as_cached(workload))

    def evict(self, workload, reason, message="", *, loose=False):
        evicted = condition("Evicted", True, reason, message)
        self.set_admission(workload, workload["status"]["admission"], evicted, loose=loose)

    def unreserve(self, workload, reason, message, *, loose=False):
        reserved = condition("QuotaReserved", False, reason, message)
        admitted = (
            [condition("Admitted", False, "NoReservation")] if workload.get("status", {}).get("admission") else []
        )
        self.set_admission(workload, None, reserved, *admitted, loose=loose)

    def _apply(self, workload, manager, status, preconditions):
        metadata = {key: workload["metadata"][key] for key in ("namespace", "name", "uid")} | preconditions
        body = {"apiVersion": workload["apiVersion"], "kind": "Workload", "metadata": metadata, "status": status}
        path = self._api.path("Workload", metadata["namespace"], metadata["name"])
        url = f"{path}/status?force=true&fieldManager={manager}"
        action = str([(each["type"], each["status"], each["reason"]) for each in status["conditions"]])
        self._send(workload, action, lambda: self._api.request("PATCH", url, body, "application/apply-patch+yaml"))

    def _send(self, obj, action, write):
        metadata = obj["metadata"]
        key = metadata["uid"], metadata["resourceVersion"], action

        def again():
            self._sent.discard(key)
            self._retry(obj)

        def attempt():
            try:
                write()
            except TROUBLE as error:
                print(action, obj["kind"], metadata["name"], error, flush=True)
                # After a conflict, the newer version is on its way to the cache. A name in use may yet come free.
                if getattr(error, "status", None) not in (404, 409) or action == "create":
                    threading.Timer(_RETRY_SECONDS, again).start()

        if key not in self._sent:
            self._sent.add(key)
            self._pool.submit(attempt)
