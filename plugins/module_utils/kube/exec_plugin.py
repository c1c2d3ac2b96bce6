"""Running a kubeconfig's credential plugin.

The kubernetes library runs these with no timeout, and on a failure only logs and goes on anonymously.
"""

from __future__ import annotations

import base64
import json
import os
import subprocess
from datetime import datetime

from .errors import Failure
from .objects import Json, parse_time

_TIMEOUT_SECONDS = 120
_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")


def run(plugin: Json, cluster: Json) -> tuple[Json, datetime | None]:
    """What the plugin hands out, as the fields of a kubeconfig user, and when that expires."""
    command = str(plugin.get("command") or "")
    environment = {
        **os.environ,
        **{entry["name"]: str(entry["value"]) for entry in plugin.get("env") or []},
        "KUBERNETES_EXEC_INFO": json.dumps(_request(plugin, cluster)),
    }
    try:
        process = subprocess.run(  # noqa: S603 - running this command is what the kubeconfig asks for
            [command, *map(str, plugin.get("args") or [])],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except OSError as error:
        hint = plugin.get("installHint") or "Install it, or correct the kubeconfig."
        raise Failure(f"Could not run the credential plugin {command}: {error.strerror}. {hint}") from None
    except subprocess.TimeoutExpired:
        raise Failure(
            f"The credential plugin {command} gave no answer in {_TIMEOUT_SECONDS} s. Log in first."
        ) from None
    if process.returncode:
        said = process.stderr.strip()[-500:]
        raise Failure(f"The credential plugin {command} exited with {process.returncode}: {said} Log in again.")
    try:
        return _credentials(json.loads(process.stdout)["status"])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Failure(
            f"The credential plugin {command} printed no ExecCredential with a token or a certificate. "
            "Check that kubectl works with this context."
        ) from None


def _request(plugin: Json, cluster: Json) -> Json:
    spec: Json = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {key: cluster[key] for key in _CLUSTER_FIELDS if key in cluster}
        for extension in cluster.get("extensions") or []:
            if extension.get("name") == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = extension.get("extension")
    return {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}


def _credentials(status: Json) -> tuple[Json, datetime | None]:
    user = {"token": status["token"]} if status.get("token") else {}
    if not user or status.get("clientCertificateData"):
        user["client-certificate-data"] = base64.b64encode(status["clientCertificateData"].encode()).decode()
        user["client-key-data"] = base64.b64encode(status["clientKeyData"].encode()).decode()
    expiry = status.get("expirationTimestamp")
    return user, parse_time(expiry) if expiry else None
