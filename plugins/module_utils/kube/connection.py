"""kubernetes.core's connection options, and the server and credentials that they lead to."""

from __future__ import annotations

import ipaddress
import os
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from . import exec_plugin, kubeconfig
from .errors import Failure
from .libraries import kubernetes_library
from .objects import Json, dig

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
# A token in a file is rotated without notice, so it is read again this often.
_REREAD_SECONDS = 60
_EXPIRY_MARGIN_SECONDS = 10
_SECRET_FIELDS = {"token", "password", "client-key-data", "client-certificate-data"}
_SECRET_FIELDS |= {"id-token", "refresh-token", "access-token", "client-secret"}


@dataclass(frozen=True, slots=True)
class Credentials:
    authorization: str | None = field(repr=False)
    ca_file: str | None
    cert_file: str | None
    key_file: str | None
    renew_at: float


class Connection:
    """One cluster, and credentials for it that renew themselves."""

    def __init__(self, params: Mapping[str, Any]) -> None:
        self._options = options = with_environment(params)
        self._context = _choose_context(options)
        cluster, user = self._context.cluster, self._context.user
        self.context_name = self._context.name
        server = str(options.get("host") or cluster["server"]).rstrip("/")
        self.server = server if "://" in server else f"https://{server}"
        self.tls_server_name: str | None = cluster.get("tls-server-name")
        self.verify: bool = options.get("validate_certs", not cluster.get("insecure-skip-tls-verify"))
        self.proxy = _choose_proxy(options, cluster, self.server)
        self.proxy_headers: Json = options.get("proxy_headers", {})
        self.impersonation = _impersonation(options, user)
        self._lock = threading.Lock()
        self._credentials: Credentials | None = None

    @property
    def public_server(self) -> str:
        """The server's URL with no user or password in it."""
        url = urlsplit(self.server)
        return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()

    def credentials(self, rejected: Credentials | None = None) -> Credentials:
        """Current credentials. Pass those that got a 401 to renew them, once for all threads."""
        with self._lock:
            if self._credentials is None or self._credentials is rejected or time.time() >= self._credentials.renew_at:
                self._credentials = self._load()
            return self._credentials

    def _load(self) -> Credentials:
        user, renew_at = self._current_user()
        cluster = {**self._context.cluster, "server": self.server}
        if "ca_cert" in self._options:
            cluster = {"server": self.server, "certificate-authority": self._options["ca_cert"]}
        document = {
            "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": cluster}],
            "users": [{"name": "it", "user": user}],
        }
        kubernetes = kubernetes_library()
        persist = (lambda: kubeconfig.save_user(self._context)) if self._options.get("persist_config") else None
        loaded = kubernetes.client.Configuration()
        try:
            kubernetes.config.kube_config.KubeConfigLoader(document, config_persister=persist).load_and_set(loaded)
        except (kubernetes.config.ConfigException, ValueError, OSError) as error:
            raise Failure(f"Could not load the credentials for {self.public_server}: {error}") from None
        token = next(iter(loaded.api_key.values()), None)
        if token and not token.strip().isprintable():
            raise Failure("The token holds a line break or a control character. Give it as one line.")
        return Credentials(token and token.strip(), loaded.ssl_ca_cert, loaded.cert_file, loaded.key_file, renew_at)

    def _current_user(self) -> tuple[Json, float]:
        """The kubeconfig's user with the explicit options laid over it, and when to ask again."""
        options, user, now = self._options, dict(self._context.user), time.time()
        if "client_cert" in options and "client_key" in options:
            user = {key: value for key, value in user.items() if not key.startswith("client-")}
            user |= {"client-certificate": options["client_cert"], "client-key": options["client_key"]}
        # The server prefers a certificate to a token, so the kubeconfig's must not ride along with an explicit one.
        certificate = {key: user[key] for key in ("client-certificate", "client-key") if "client_cert" in options}
        if "api_key" in options:
            return {**certificate, "token": options["api_key"]}, float("inf")
        if "username" in options and "password" in options:
            return {**certificate, "username": options["username"], "password": options["password"]}, float("inf")
        if plugin := user.pop("exec", None):
            issued, expiry = exec_plugin.run(plugin, self._context.cluster)
            return user | issued, max(expiry.timestamp() - _EXPIRY_MARGIN_SECONDS, now + 1) if expiry else float("inf")
        return user, now + _REREAD_SECONDS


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


def secrets_in(params: Mapping[str, Any]) -> Iterator[str]:
    """The credentials inside options that cannot be no_log as a whole, since their other parts must stay readable."""
    inline = params.get("kubeconfig")
    if isinstance(inline, str) and ("\n" in inline or inline.lstrip().startswith("{")):
        yield inline
    urls = [params.get("proxy"), params.get("host")]
    urls += [dig(entry, "cluster", "proxy-url") for entry in dig(inline, "clusters") or []]
    for url in urls:
        if isinstance(url, str) and "@" in url:
            yield url.rpartition("@")[0].split("://")[-1]
    for entry in dig(inline, "users") or []:
        for holder in (dig(entry, "user"), dig(entry, "user", "auth-provider", "config")):
            yield from (str(dig(holder, key)) for key in _SECRET_FIELDS if dig(holder, key))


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
            return kubeconfig.Context("", {}, {}, "", None)
        # kubectl, too, prefers an explicit KUBECONFIG to the pod's service account.
        if not os.environ.get("KUBECONFIG") and (in_cluster := _in_cluster()):
            return in_cluster
    return kubeconfig.load(options.get("kubeconfig")).select(options.get("context"))


def _in_cluster() -> kubeconfig.Context | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and (_SERVICE_ACCOUNT / "token").is_file()):
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": str(_SERVICE_ACCOUNT / "ca.crt")}
    return kubeconfig.Context("in-cluster", cluster, {"tokenFile": str(_SERVICE_ACCOUNT / "token")}, "", None)


def _choose_proxy(options: Json, cluster: Json, server: str) -> str | None:
    def variable(name: str) -> str:
        return os.environ.get(name.upper()) or os.environ.get(name) or ""

    url = urlsplit(server)
    proxy, exceptions = options.get("proxy") or cluster.get("proxy-url"), options.get("no_proxy", "")
    if not proxy and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        proxy, exceptions = variable(f"{url.scheme}_proxy"), exceptions or variable("no_proxy")
    if not proxy or _bypasses(url.netloc, url.hostname or "", exceptions):
        return None
    return str(proxy if "://" in proxy else f"http://{proxy}")


def _bypasses(netloc: str, hostname: str, exceptions: str) -> bool:
    for exception in exceptions.split(","):
        try:
            if ipaddress.ip_address(hostname) in ipaddress.ip_network(exception.strip(), strict=False):
                return True
        except ValueError:
            continue
    return bool(exceptions and proxy_bypass_environment(netloc, {"no": exceptions}))


def _impersonation(options: Json, user: Json) -> list[tuple[str, str]]:
    name = options.get("impersonate_user") or user.get("as")
    groups = options.get("impersonate_groups") or user.get("as-groups") or []
    return ([("Impersonate-User", name)] if name else []) + [("Impersonate-Group", group) for group in groups]
