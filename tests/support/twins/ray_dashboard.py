"""What KubeRay hears from every Ray cluster: its job runs, and its application serves."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_SERVING = {"applications": {"app": {"status": "RUNNING", "deployments": {"model": {"status": "HEALTHY"}}}}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(_SERVING if self.path.startswith("/api/serve/") else {"status": "RUNNING"})

    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self._reply({"stopped": True})

    def do_POST(self):
        self.do_PUT()

    def _reply(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def ray_dashboard():
    """Gives its port on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()
