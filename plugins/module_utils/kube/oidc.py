"""The ID token of a kubeconfig's `oidc` auth provider.

The kubernetes library refreshes these without verifying the issuer's certificate.
"""

from __future__ import annotations

import base64
import json
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import quote_plus, urlencode

from . import kubeconfig
from .errors import Failure
from .libraries import urllib3_library
from .objects import Json, dig
from .pools import Tls, open_pools, pem_of
from .proxies import proxy_for

EXPIRY_MARGIN_SECONDS = 10
_TIMEOUT_SECONDS = 20


class Login:
    """Keeps one user's ID token valid.

    `persist` is the option persist_config. Unset, tokens are saved only if the old refresh token is spent.
    """

    def __init__(self, context: kubeconfig.Context, persist: bool | None, warn: Callable[[str], None]) -> None:
        self._context, self._persist, self._warn = context, persist, warn
        self._config: Json = dig(context.user, "auth-provider", "config") or {}
        self._stored = self._config

    def token(self) -> tuple[str, float]:
        """A valid ID token, and when to ask again."""
        if _renew_at(self._config) <= time.time():
            # A refresh token may be good for one use, and the hosts of a fleet may share it.
            with kubeconfig.stored_provider(self._context) as stored:
                if stored.config not in (None, self._stored):
                    self._config = self._stored = stored.config or {}
                if _renew_at(self._config) <= time.time():
                    self._refresh(stored)
        return str(self._config["id-token"]), _renew_at(self._config)

    def _refresh(self, stored: kubeconfig.StoredProvider) -> None:
        before, self._config = self._config, self._config | _new_tokens(self._config)
        rotated = self._config["refresh-token"] != before["refresh-token"]
        if not (rotated or self._persist):
            return
        problem = "persist_config is false" if self._persist is False else stored.save(self._config)
        if not problem:
            self._stored = self._config
        elif rotated:
            self._warn(
                f"The OIDC issuer replaced the refresh token of {self._context.user_name!r}, and the new one was not "
                f"saved: {problem}. The next task may be refused. Let it be saved to a kubeconfig file."
            )
        else:
            self._warn(f"persist_config is set, but {problem}. Give a kubeconfig file that may be written.")


def _renew_at(config: Json) -> float:
    """The Unix time at which to renew the ID token: 0 for at once, and infinity for never."""
    if not config.get("id-token"):
        return 0
    try:
        _header, payload, _signature = str(config["id-token"]).split(".")
        expiry = json.loads(base64.urlsafe_b64decode(f"{payload}==")).get("exp")
        if expiry is None:
            return 0 if config.get("refresh-token") else float("inf")
        return float(expiry) - EXPIRY_MARGIN_SECONDS
    except (ValueError, TypeError, AttributeError):
        raise Failure("The id-token of the kubeconfig's user is not a JWT. Log in again.") from None


def _new_tokens(config: Json) -> Json:
    """Exchange the refresh token at the issuer, and return the new `id-token` and `refresh-token`."""
    if missing := [key for key in ("refresh-token", "idp-issuer-url", "client-id") if not config.get(key)]:
        raise Failure(f"The kubeconfig's user has no valid id-token, and no {missing[0]} to get one. Log in again.")
    issuer = _Issuer(config)
    status, found = issuer.ask("GET", f"{issuer.url}/.well-known/openid-configuration")
    if status != HTTPStatus.OK or not found.get("token_endpoint"):
        raise Failure(f"{issuer.name} names no token_endpoint (HTTP {status}). Check idp-issuer-url.")
    grant = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    client, secret = str(config["client-id"]), str(config.get("client-secret") or "")
    in_header = urllib3_library().make_headers(basic_auth=f"{quote_plus(client)}:{quote_plus(secret)}")
    in_form = {"client_id": client} | ({"client_secret": secret} if secret else {})
    # An issuer wants the client named in one way or the other. kubectl tries them in this order.
    for headers, form in ((in_header, grant), ({}, grant | in_form)):
        status, reply = issuer.ask("POST", str(found["token_endpoint"]), headers, form)
        if status == HTTPStatus.OK and not reply.get("error"):
            if not reply.get("id_token"):
                raise Failure(f"{issuer.name} sent no id_token. Log in again, with the scope openid.")
            return {
                "id-token": reply["id_token"],
                "refresh-token": reply.get("refresh_token") or grant["refresh_token"],
            }
    # Its description may quote the token.
    raise Failure(f"{issuer.name} refused the refresh token ({reply.get('error') or f'HTTP {status}'}). Log in again.")


class _Issuer:
    def __init__(self, config: Json) -> None:
        self.url = str(config["idp-issuer-url"]).rstrip("/")
        self.name = f"The OIDC issuer {self.url}"
        self._tls = Tls(ca=pem_of(config, "idp-certificate-authority"))

    def ask(self, method: str, url: str, headers: Json | None = None, form: Json | None = None) -> tuple[int, Json]:
        """Send a request, and return the status and the JSON body, which is empty if it cannot be read."""
        urllib3 = urllib3_library()
        # A grant is sent once and to one place: a repeat could spend the token, and a redirect give it away.
        sending: dict[str, Any] = {"retries": urllib3.Retry(5, connect=2, read=2, other=0)}
        if form:
            sending = {"retries": False, "redirect": False, "body": urlencode(form)}
            sending["headers"] = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
        try:
            with open_pools(self.url, self._tls, proxy_for(url), {}) as pools:
                response = pools.urlopen(method, url, timeout=_TIMEOUT_SECONDS, **sending)
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            cause = getattr(error, "reason", None) or error
            untrusted = isinstance(cause, urllib3.exceptions.SSLError)
            remedy = "Give its CA as idp-certificate-authority." if untrusted else "Check the network and its URL."
            raise Failure(f"{self.name} gave no reply ({cause.__cause__ or cause}). {remedy}") from None
        try:
            return response.status, dict(json.loads(response.data))
        except (ValueError, TypeError):
            return response.status, {}
