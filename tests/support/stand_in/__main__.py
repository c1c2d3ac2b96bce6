"""Takes the manager's own command line and configuration, and runs the controllers until it is killed."""

import argparse
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from sandbox.api import Api
from tests.support.admission import AdmissionServer

from . import owners, queue_status, workloads
from .caches import Caches
from .operated import kinds_in
from .scheduler import Scheduler
from .webhooks import Webhooks
from .writer import Writer


class _Ready(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", type=Path, required=True)
    configuration = json.loads(parser.parse_args().config.read_text())
    kubeconfig = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    cluster, user = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]
    api = Api(cluster["server"], cluster["certificate-authority"], user["token"])
    frameworks, webhook = configuration["integrations"]["frameworks"], configuration["webhook"]

    operated = kinds_in(frameworks)
    caches = Caches(api, operated + ["TrainingRuntime"] * ("TrainJob" in operated))

    def retry(obj):
        scheduler.forget(obj)
        caches.touch(obj["metadata"].get("namespace"))

    writer = Writer(api, retry)
    scheduler = Scheduler(writer)
    certificate = (Path(webhook["certDir"], name) for name in ("tls.crt", "tls.key"))
    with AdmissionServer(Webhooks(caches, frameworks).review, *certificate, webhook["port"]):
        host, port = configuration["health"]["healthProbeBindAddress"].split(":")
        threading.Thread(target=HTTPServer((host, int(port)), _Ready).serve_forever, daemon=True).start()
        while True:
            view = caches.next_view()
            owners.reconcile(view, writer, frameworks, reports_readiness="waitForPodsReady" in configuration)
            workloads.reconcile(view, writer)
            scheduler.cycle(view)
            queue_status.reconcile(view, writer)


main()
