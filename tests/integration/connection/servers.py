"""What a client meets on its way: an API server that says who called, an OIDC issuer, and a proxy."""

import base64
import contextlib
import json
import select
import socket
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, unquote_plus


def id_token(subject, seconds=3600):
    claims = {"sub": subject} | ({} if seconds is None else {"exp": int(time.time()) + seconds})
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


class Server(ThreadingHTTPServer):
    def __init__(self, handler, pki, certificate):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        self.seen = []
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(pki / f"{certificate}.crt", pki / f"{certificate}.key")
            tls.load_verify_locations(pki / "root.crt")
            tls.verify_mode = ssl.CERT_OPTIONAL
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):  # a client that does not trust us hangs up
            super().handle()

    def reply(self, status, document, **headers):
        body = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class WhoAmI(Handler):
    def do_GET(self):
        identity = {}
        if isinstance(self.connection, ssl.SSLSocket) and (certificate := self.connection.getpeercert()):
            identity["certificate"] = certificate["subject"][0][0][1]
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            identity["basic"] = base64.b64decode(value).decode()
        elif value.startswith("e30."):
            identity["oidc"] = json.loads(base64.urlsafe_b64decode(value.split(".")[1] + "=="))["sub"]
        elif scheme:
            identity["token"] = value
        for name, value in self.headers.items():
            if name.lower().startswith("impersonate-"):
                key = unquote(name.lower().removeprefix("impersonate-"))
                identity.setdefault(key, []).append(value.encode("latin-1").decode())
        self.reply(200, identity)


class Issuer(Handler):
    """The path names its habit. It takes each refresh token once, and records the grants that reach it."""

    def do_GET(self):
        habit = self.path.split("/")[1]
        if habit == "moved":
            return self.reply(302, {}, Location="/plain/.well-known/openid-configuration")
        if habit == "missing" or self.path != f"/{habit}/.well-known/openid-configuration":
            return self.reply(404, {})
        return self.reply(200, {"token_endpoint": f"{self.server.url}/{habit}/token"})

    def do_POST(self):
        habit = self.path.split("/")[1]
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        header = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if habit == "form" and header:
            return self.reply(401, {"error": "invalid_client"})
        client = unquote_plus(header) or f"{form['client_id']}:{form.get('client_secret', '')}"
        grant = form["refresh_token"]
        spent = habit == "rotating" and grant in self.server.seen
        self.server.seen.append(grant)
        if spent or grant == "revoked" or form["grant_type"] != "refresh_token":
            return self.reply(400, {"error": "invalid_grant", "error_description": f"{grant} is no good"})
        tokens = {"access_token": "unused", "token_type": "Bearer"}
        tokens |= {} if habit == "oauth" else {"id_token": id_token(f"refreshed by {client}")}
        return self.reply(200, tokens | ({"refresh_token": f"{grant}+"} if habit == "rotating" else {}))


class Tunnel(Handler):
    """Whatever host is asked for, it leads to the loopback port `server.target`."""

    def do_CONNECT(self):
        login = base64.b64decode(self.headers.get("Proxy-Authorization", "").removeprefix("Basic ")).decode()
        self.server.seen.append(login)
        with socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: upstream, upstream: self.connection}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
