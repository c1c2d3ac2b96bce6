"""Running a kubeconfig's credential plugin."""

from __future__ import annotations

import base64
import json
import math
import os
import subprocess
from dataclasses import dataclass

from .errors import Failure
from .libraries import yaml_library
from .objects import Json, dig, parse_time

_TIMEOUT_SECONDS = 120
_CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")


@dataclass(frozen=True, slots=True, repr=False)
class Issued:
    token: str
    certificate: bytes
    key: bytes
    expiry: float


def run(plugin: Json, cluster: Json, ca: bytes) -> Issued:
    """Run the plugin, and return the token or certificate that it issues."""
    command = str(plugin.get("command") or "")
    environment = dict(os.environ)
    for entry in plugin.get("env") or []:
        environment[str(entry["name"])] = "" if entry.get("value") is None else str(entry["value"])
    environment["KUBERNETES_EXEC_INFO"] = json.dumps(_request(plugin, cluster, ca), default=str)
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
    yaml = yaml_library()
    try:
        parse = json.loads if process.stdout.lstrip().startswith("{") else yaml.safe_load
        return _issued(parse(process.stdout)["status"])
    except (yaml.YAMLError, ValueError, KeyError, TypeError, AttributeError):
        raise Failure(
            f"The credential plugin {command} printed no ExecCredential with a token or a certificate. "
            "Check that kubectl works with this context."
        ) from None


def _request(plugin: Json, cluster: Json, ca: bytes) -> Json:
    """The ExecCredential that the plugin is given in KUBERNETES_EXEC_INFO."""
    spec: Json = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {key: cluster[key] for key in _CLUSTER_FIELDS if cluster.get(key)}
        if ca:
            spec["cluster"]["certificate-authority-data"] = base64.b64encode(ca).decode()
        for extension in cluster.get("extensions") or []:
            if dig(extension, "name") == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = extension.get("extension")
    return {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}


def _issued(status: Json) -> Issued:
    token = str(status.get("token") or "")
    certificate, key = (str(status.get(name) or "").encode() for name in ("clientCertificateData", "clientKeyData"))
    if bool(certificate) != bool(key) or not (token or certificate):
        raise ValueError
    expiry = status.get("expirationTimestamp")
    return Issued(token, certificate, key, parse_time(str(expiry)).timestamp() if expiry else math.inf)
