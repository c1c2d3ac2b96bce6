"""Stand-ins for the two parts of Kueue that an import talks to. The API server that calls them is real."""

import base64
import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3

from sandbox.api import RefusedError
from sandbox.processes import wait_for
from tests.support.safety import QUEUE, SENTINEL, labels


class QueueController(threading.Thread):
    """Confirms holds and answers sentinels. Clear `confirms` or `answers` to make it fall behind."""

    def __init__(self, api, namespace):
        super().__init__(daemon=True)
        self.confirms = self.answers = True
        self._api, self._namespace = api, namespace
        self._stopping = threading.Event()

    def __enter__(self):
        self._reconcile()
        self.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self.join()

    def run(self):
        while not self._stopping.wait(0.05):
            with suppress(RefusedError, urllib3.exceptions.HTTPError):
                self._reconcile()

    def _reconcile(self):
        workloads = self._api.items("Workload", self._namespace)
        for workload in workloads if self.answers else ():
            if SENTINEL in labels(workload) and "status" not in workload:
                verdict = {"type": "QuotaReserved", "status": "False", "reason": "Inadmissible", "message": ""}
                verdict["lastTransitionTime"] = workload["metadata"]["creationTimestamp"]
                self._api.patch(workload, {"status": {"conditions": [verdict]}}, "status")
        for queue in self._api.items("LocalQueue", self._namespace):
            stopped = queue["spec"].get("stopPolicy", "None") != "None"
            active = {
                "type": "Active",
                "status": str(not stopped),
                "reason": "Stopped" if stopped else "Ready",
                "message": "",
                "observedGeneration": queue["metadata"]["generation"],
                "lastTransitionTime": queue["metadata"]["creationTimestamp"],
            }
            if self.confirms and queue.get("status", {}).get("conditions") != [active]:
                self._api.patch(queue, {"status": {"conditions": [active]}}, "status")


def hook(name, url, ca_file, group, plural, operations=("UPDATE",), **more):
    return {
        "name": name,
        "clientConfig": {"url": url, "caBundle": base64.b64encode(ca_file.read_bytes()).decode()},
        "rules": [
            {"apiGroups": [group], "apiVersions": ["*"], "operations": list(operations), "resources": plural.split()}
        ],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        **more,
    }


class _ImmutableQueueLabel(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        allowed = labels(request["object"]).get(QUEUE) == labels(request["oldObject"]).get(QUEUE)
        status = {"code": 403, "message": f"metadata.labels[{QUEUE}]: field is immutable"}
        body = json.dumps(review | {"response": {"uid": request["uid"], "allowed": allowed, "status": status}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def queue_label_webhook(cluster, pod, names=("vpod.kb.io", "vjob.kb.io")):
    """Refuses, in the namespace of `pod`, any change of the queue label, as Kueue does for running work."""
    api, namespace = cluster.api, pod["metadata"]["namespace"]
    server = ThreadingHTTPServer(("127.0.0.1", 0), _ImmutableQueueLabel)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.ca_file, cluster.key_file)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    url, here = f"https://127.0.0.1:{server.server_port}/", {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    hooks = [
        hook(
            name, url, cluster.ca_file, *(("batch", "jobs") if "job" in name else ("", "pods")), namespaceSelector=here
        )
        for name in names
    ]
    metadata = {"name": f"{namespace}-validating-webhook-configuration"}
    configuration = api.create({"kind": "ValidatingWebhookConfiguration", "metadata": metadata, "webhooks": hooks})
    try:
        wait_for(lambda: refuses_queue_label(api, pod), "the webhook to apply")
        yield configuration
    finally:
        api.delete(configuration)
        server.shutdown()
        server.server_close()


def refuses_queue_label(api, pod, field_manager="test"):
    own = api.path("Pod", pod["metadata"]["namespace"], pod["metadata"]["name"])
    path = f"{own}?dryRun=All&fieldManager={field_manager}"
    try:
        api.request("PATCH", path, {"metadata": {"labels": {QUEUE: "other"}}}, "application/merge-patch+json")
    except RefusedError as error:
        return "denied the request" in str(error)
    return False
