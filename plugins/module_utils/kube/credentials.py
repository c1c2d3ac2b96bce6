"""Which of a user's credentials are sent, in kubectl's order, with the explicit options laid over them.

A client certificate is always sent, and with it the first of these that the user has: tokenFile, token, username and
password, auth-provider, exec.

- A tokenFile is read again every minute. While it is missing or empty, the last token serves, or else `token`.
- An exec plugin is not run if the user has a client certificate. It is asked again when its credential expires or is
  rejected.
"""

from __future__ import annotations

import base64
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from . import cloud_providers, exec_plugin, kubeconfig, oidc
from .errors import Failure
from .objects import Json, dig
from .pools import Tls, pem_of

# Tokens and certificates in files are rotated without notice, so they are read again this often.
_REREAD_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Credentials:
    authorization: str | None = field(repr=False)
    tls: Tls
    renew_at: float


class User:
    """The source of one kubeconfig user's credentials. `cluster` is the context's, with the options laid over it."""

    def __init__(self, context: kubeconfig.Context, cluster: Json, options: Json, warn: Callable[[str], None]) -> None:
        self._context, self._cluster, self._options = context, cluster, options
        self._provider = dig(context.user, "auth-provider", "name")
        self._login = oidc.Login(context, options.get("persist_config"), warn)
        self._last_token = str(context.user.get("token") or "")

    def credentials(self) -> Credentials:
        cluster, user, options, now = self._cluster, self._context.user, self._options, time.time()
        ca = pem_of(cluster, "certificate-authority") if cluster["server"].startswith("https") else b""
        tls = Tls(ca, verify=not cluster["insecure-skip-tls-verify"], server_name=cluster.get("tls-server-name"))
        if "client_cert" in options:
            tls = _with_certificate(
                tls, {"client-certificate": options["client_cert"], "client-key": options["client_key"]}
            )
        # The server prefers a certificate to a token, so the kubeconfig's must not ride along with an explicit one.
        if "api_key" in options:
            return Credentials(_bearer(options["api_key"]), tls, math.inf)
        if "username" in options and "password" in options:
            return Credentials(_basic(options["username"], options["password"]), tls, math.inf)
        if "client_cert" not in options:
            tls = _with_certificate(tls, user)
        authorization, renew_at = self._authorization()
        has_own_certificate = tls.certificate and "client_cert" not in options
        if user.get("exec") and not authorization and not has_own_certificate:
            issued = exec_plugin.run(user["exec"], cluster, ca)
            tls = tls if tls.certificate else replace(tls, certificate=issued.certificate, key=issued.key)
            renew_at = issued.expiry - oidc.EXPIRY_MARGIN_SECONDS
            return Credentials(_bearer(issued.token) if issued.token else None, tls, max(renew_at, now + 1))
        if self._provider and not (authorization or tls.certificate):
            raise Failure(f"The auth provider {self._provider!r} is not supported. Use an exec plugin in its place.")
        return Credentials(authorization, tls, max(min(renew_at, now + _REREAD_SECONDS), now + 1))

    def _authorization(self) -> tuple[str | None, float]:
        """The Authorization header, if the kubeconfig gives one without an exec plugin, and when to renew it."""
        user, url = self._context.user, urlsplit(self._cluster["server"])
        if url.username:
            return _basic(unquote(url.username), unquote(url.password or "")), math.inf
        if self._provider in cloud_providers.NAMES and (
            token := cloud_providers.token(self._context, bool(self._options.get("persist_config")))
        ):
            return _bearer(token), math.inf
        if token := self._token():
            return _bearer(token), math.inf
        if user.get("username"):
            return _basic(user["username"], user.get("password") or ""), math.inf
        if self._provider == "oidc":
            token, renew_at = self._login.token()
            return _bearer(token), renew_at
        return None, math.inf

    def _token(self) -> str:
        """The token in tokenFile, or else the last one known: the file may be missing or empty while it rotates."""
        if path := self._context.user.get("tokenFile"):
            try:
                self._last_token = Path(path).read_text("utf-8", "replace").strip() or self._last_token
                problem = "It is empty"
            except OSError as error:
                problem = str(error.strerror)
            if not self._last_token:
                raise Failure(f"Could not read a token from {path}: {problem}. Log in again, or correct tokenFile.")
        return self._last_token


def impersonation(options: Json, user: Json) -> list[tuple[str, str]]:
    """The headers that make the server take us for someone else."""
    name = options.get("impersonate_user") or user.get("as")
    details = [("Uid", user["as-uid"])] if user.get("as-uid") else []
    details += [("Group", group) for group in options.get("impersonate_groups") or user.get("as-groups") or []]
    for key, values in (user.get("as-user-extra") or {}).items():
        details += [(f"Extra-{quote(str(key), safe='')}", value) for value in values or []]
    if details and not name:
        raise Failure("Groups, a UID or extras are impersonated, but no user. Set impersonate_user, or as.")
    headers = [("User", name), *details] if name else []
    return [(f"Impersonate-{key}", _header_text(str(value), "An impersonated name")) for key, value in headers]


def _with_certificate(tls: Tls, user: Json) -> Tls:
    certificate = pem_of(user, "client-certificate")
    return replace(tls, certificate=certificate, key=pem_of(user, "client-key")) if certificate else tls


def _bearer(token: str) -> str:
    return f"Bearer {_header_text(token.strip(), 'The token')}"


def _basic(name: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{name}:{password}'.encode()).decode()}"


def _header_text(text: str, what: str) -> str:
    if not text.isprintable():
        raise Failure(f"{what} holds a line break or a control character. Give it as one line.")
    # The server reads UTF-8, and http.client writes Latin-1.
    return text.encode().decode("latin-1")
