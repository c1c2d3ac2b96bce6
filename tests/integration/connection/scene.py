"""One kubeconfig, and whom kubectl and this collection each connect as with it."""

import base64
import json
import re
import shutil
import subprocess

from ansible_collections.batchops.scheduling.plugins.module_utils.kube.connection import Connection
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.transport import Limits, Request, Transport

from sandbox.binaries import binary
from tests.integration.connection.servers import Issuer, Server, Tunnel, WhoAmI, id_token

REFUSED = "refused"
EXEC_V1 = "client.authentication.k8s.io/v1"


def plugin(status=None, script='printf %s "$REPLY"', reply=None, **fields):
    reply = reply or json.dumps(
        {"apiVersion": EXEC_V1, "kind": "ExecCredential", "status": status or {"token": "exec"}}
    )
    command = {"command": "sh", "args": ["-c", script], "env": [{"name": "REPLY", "value": reply}]}
    return {"exec": {"apiVersion": EXEC_V1, "interactiveMode": "Never", **command, **fields}}


def oidc(habit="plain", **changes):
    config = {
        "idp-issuer-url": f"<issuer>/{habit}",
        "idp-certificate-authority-data": "<base64 root.crt>",
        "client-id": "cli",
        "client-secret": "s",
        "id-token": id_token("stale", -60),
        "refresh-token": "r",
    } | {name.replace("_", "-"): value for name, value in changes.items()}
    return {"auth-provider": {"name": "oidc", "config": {k: v for k, v in config.items() if v is not None}}}


class Scene:
    """In a kubeconfig's text, <api>, <issuer>, <proxy>, <folder>, <base64 FILE> and <json FILE> are filled in."""

    def __init__(self, pki, folder, stack, server="server", issuer="server", proxy=None):
        self.folder = shutil.copytree(pki, folder / "a folder")
        self.path = self.folder / "config"
        self.api = stack.enter_context(Server(WhoAmI, pki, server))
        self.issuer = stack.enter_context(Server(Issuer, pki, issuer))
        self.proxy = stack.enter_context(Server(Tunnel, pki, proxy))
        self.proxy.target = self.api.server_port
        for name, text in {"token": "file\n", "empty": ""}.items():
            (self.folder / name).write_text(text)
        (self.folder / "plugin").write_text('#!/bin/sh\nprintf %s "$REPLY"\n')
        (self.folder / "plugin").chmod(0o700)

    def fill(self, text):
        def value(found):
            if found[2]:
                content = (self.folder / found[2]).read_bytes()
                return (
                    base64.b64encode(content).decode() if found[1] == "base64" else json.dumps(content.decode())[1:-1]
                )
            return str(self.folder) if found[1] == "folder" else getattr(self, found[1]).url

        return re.sub(r"<(api|issuer|proxy|folder|base64|json) ?([\w.]*)>", value, text)

    def document(self, user=None, cluster=None):
        cluster = {"server": "<api>", "certificate-authority": "root.crt"} | (cluster or {})
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {k: v for k, v in cluster.items() if v is not None}}],
            "users": [{"name": "it", "user": {"token": "t"} if user is None else user}],
        }
        return self._filled(document)

    def _filled(self, value):
        if isinstance(value, dict):
            return {key: self._filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item) for item in value]
        return self.fill(value) if isinstance(value, str) else value

    def write(self, user=None, cluster=None):
        self.path.write_text(json.dumps(self.document(user, cluster)))

    def kubectl(self):
        """The identity, or REFUSED. `said` has the reason."""
        command = [binary("kubectl"), "get", "--raw", "/whoami"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        self.said = done.stderr
        return self._with_proxy(json.loads(done.stdout)) if done.returncode == 0 else REFUSED

    def ours(self, **options):
        try:
            self.connection = Connection(options)
            transport = Transport(self.connection, Limits(retries=0))
            return self._with_proxy(transport.call(Request("GET", "/whoami", "ask")))
        except Failure as failure:
            self.said = str(failure)
            return REFUSED

    def _with_proxy(self, identity):
        logins, self.proxy.seen = self.proxy.seen, []
        return identity | ({"proxy": logins[0]} if logins else {})
