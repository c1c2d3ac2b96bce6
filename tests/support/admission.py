"""Serves admission webhooks on loopback."""

import base64
import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class DeniedError(Exception):
    """Raise it to refuse the request."""


class AdmissionServer(ThreadingHTTPServer):
    """`review(path, request)` may change `request["object"]` in place, or raise DeniedError."""

    request_queue_size = 128

    def __init__(self, review, certificate, key, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.review, self.url = review, f"https://127.0.0.1:{self.server_port}"
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # the API server has stopped waiting
            super().handle()

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"]))
        review, sent = json.loads(text), json.loads(text)["request"]["object"]
        request = review.pop("request")
        response = {"uid": request["uid"], "allowed": True}
        try:
            self.server.review(self.path.partition("?")[0], request)
        except DeniedError as denied:
            response |= {"allowed": False, "status": {"code": 403, "message": str(denied)}}
        if changed := [key for key, value in request["object"].items() if value != sent.get(key)]:
            patch = json.dumps([{"op": "add", "path": f"/{key}", "value": request["object"][key]} for key in changed])
            response |= {"patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}
        body = json.dumps(review | {"response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
