"""kubernetes.core's connection options, and the server and credentials that they lead to.

`as`, `as-uid`, `as-groups` and `as-user-extra` are honoured, and so is `tls-server-name`. The `certificate-authority`
may be a root, an intermediate or the server's own certificate.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ansible.module_utils.parsing.convert_bool import boolean

from . import kubeconfig
from .credentials import Credentials, User, impersonation
from .errors import Failure, Trouble
from .objects import Json
from .proxies import proxy_for

CONNECTION_ARGS: Json = {
    "kubeconfig": {"type": "raw"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "path", "aliases": ["cert_file"]},
    "client_key": {"type": "path", "aliases": ["key_file"], "no_log": False},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "proxy_headers": {
        "type": "dict",
        "options": {
            "proxy_basic_auth": {"type": "str", "no_log": True},
            "basic_auth": {"type": "str", "no_log": True},
            "user_agent": {"type": "str"},
        },
    },
    "persist_config": {"type": "bool"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
}

_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


class Connection:
    """One cluster, and credentials for it that renew themselves."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        options = with_environment(params)
        context = _choose_context(options)
        cluster = _cluster(options, context.cluster)
        self.context_name, self.source = context.name, context.source
        url = urlsplit(cluster["server"])
        # With no user or password in it.
        self.public_server = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        self.proxy = proxy_for(self.public_server, cluster.get("proxy-url"), options.get("no_proxy", ""))
        self.proxy_headers: Json = options.get("proxy_headers", {})
        self.impersonation = impersonation(options, context.user)
        self.warnings: list[str] = []
        self._user = User(context, cluster, options, self.warnings.append)
        self._lock = threading.Lock()
        self._credentials: Credentials | None = None

    def credentials(self, rejected: Credentials | None = None) -> Credentials:
        """Return valid credentials. Pass those that got a 401 to renew them, once for all threads."""
        with self._lock:
            if self._credentials is None or self._credentials is rejected or time.time() >= self._credentials.renew_at:
                try:
                    self._credentials = self._user.credentials()
                except Failure as failure:
                    raise Failure(Trouble.NO_CREDENTIALS(explanation=failure.reason)) from None
            return self._credentials


def with_environment(params: Mapping[str, Any]) -> Json:
    """The connection options that are set, by a parameter or else by a K8S_AUTH_* variable."""
    options: Json = {}
    for name, spec in CONNECTION_ARGS.items():
        value = params.get(name)
        if value is None and spec["type"] == "dict":
            value = {key: os.environ.get(f"K8S_AUTH_{name}_{key}".upper()) for key in spec["options"]}
        elif value is None:
            value = _from_environment([name, *spec.get("aliases", [])], spec["type"])
        # An empty kubeconfig or context stays, to be refused: dropping it would select the current cluster.
        if value is not None and (value != "" or name in ("kubeconfig", "context")):
            options[name] = value
    if ("client_cert" in options) != ("client_key" in options):
        raise Failure("client_cert and client_key go together. Give both.")
    return options


def _from_environment(names: list[str], option_type: str) -> Any:
    text = next(filter(None, (os.environ.get(f"K8S_AUTH_{name.upper()}") for name in names)), None)
    if text is None:
        return None
    if option_type == "bool":
        return text.lower() not in ("0", "false", "no")
    return text.split(",") if option_type == "list" else text


def _choose_context(options: Json) -> kubeconfig.Context:
    if "kubeconfig" not in options and "context" not in options:
        if "host" in options and (
            {"api_key", "client_cert"} & options.keys() or {"username", "password"} <= options.keys()
        ):
            return kubeconfig.Context("", "the connection options")
        # kubectl would take ~/.kube/config first. This order is kubernetes.core's.
        if not os.environ.get("KUBECONFIG") and (in_cluster := _in_cluster()):
            return in_cluster
    return kubeconfig.load(options.get("kubeconfig")).select(options.get("context"))


def _in_cluster() -> kubeconfig.Context | None:
    """The context of the pod's service account, or None outside a pod that has one."""
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and (_SERVICE_ACCOUNT / "token").is_file()):
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": str(_SERVICE_ACCOUNT / "ca.crt")}
    passed_over = os.path.exists(os.path.expanduser(kubeconfig.DEFAULT_PATH))  # noqa: PTH110, PTH111 - HOME may be unusable
    source = "the pod's service account" + (f", not {kubeconfig.DEFAULT_PATH}" if passed_over else "")
    return kubeconfig.Context("in-cluster", source, cluster, {"tokenFile": str(_SERVICE_ACCOUNT / "token")})


def _cluster(options: Json, stored: Json) -> Json:
    """The kubeconfig's cluster with the options laid over it."""
    insecure = boolean(stored.get("insecure-skip-tls-verify"), strict=False)
    cluster = stored | {
        "server": _server_url(str(options.get("host") or stored["server"])),
        "insecure-skip-tls-verify": not options.get("validate_certs", not insecure),
        "proxy-url": options.get("proxy") or stored.get("proxy-url"),
    }
    if "ca_cert" in options:
        cluster |= {"certificate-authority": options["ca_cert"], "certificate-authority-data": None}
    return cluster


def _server_url(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"https://{text}")
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url._replace(path=url.path.rstrip("/"), query="", fragment="").geturl()
    raise Failure(f"The server {text.rpartition('@')[2]!r} is not a valid URL. Write it as https://host:port.")
