"""Pools of HTTP connections, with TLS and proxies as kubectl has them."""

from __future__ import annotations

import base64
import ssl
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from .errors import Failure
from .libraries import requiring, urllib3_library
from .objects import Json


@dataclass(frozen=True, slots=True)
class Tls:
    """The TLS settings of a connection. It holds PEM and not paths, so a file rotated on disk gives a new value."""

    ca: bytes = field(default=b"", repr=False)
    certificate: bytes = field(default=b"", repr=False)
    key: bytes = field(default=b"", repr=False)
    verify: bool = True
    server_name: str | None = None


def pem_of(entry: Json, name: str) -> bytes:
    """What a kubeconfig gives in base64 as `<name>-data`, or else in the file `<name>`."""
    data, path = entry.get(f"{name}-data"), entry.get(name)
    if not (data or path):
        return b""
    try:
        pem = base64.b64decode(data) if data else Path(str(path)).read_bytes()
    except OSError as error:
        raise Failure(f"Could not read the {name} {path}: {error.strerror}. Correct its path.") from None
    except (ValueError, TypeError):
        pem = b""
    # An empty CA would pass for none, and so for all of the system's.
    if not pem:
        raise Failure(f"The {name} is empty or not base64. Give a PEM file, or its base64 as {name}-data.")
    return pem


def open_pools(peer: str, tls: Tls, proxy: str | None, proxy_headers: Json, size: int = 1) -> Any:
    """Return a urllib3 PoolManager with these TLS and proxy settings. `peer` names the other side in errors."""
    urllib3 = urllib3_library()
    options: Json = {"maxsize": size, "ssl_context": _context(peer, tls)}
    if tls.server_name:
        options["server_hostname"] = tls.server_name
    if not tls.verify:
        options["cert_reqs"] = "CERT_NONE"
        warnings.simplefilter("once", urllib3.exceptions.InsecureRequestWarning)
    if not proxy:
        return urllib3.PoolManager(**options)
    try:
        url = urlsplit(proxy)
        urllib3.util.parse_url(proxy)
    except ValueError:
        raise Failure("The proxy's URL is not valid. Write it as http://host:port.") from None
    if url.scheme.startswith("socks"):
        with requiring("PySocks"):
            from urllib3.contrib.socks import SOCKSProxyManager
        return SOCKSProxyManager(proxy.replace("socks5://", "socks5h://", 1), **options)
    if url.scheme not in ("http", "https"):
        raise Failure(f"The proxy's scheme {url.scheme!r} is not supported. Use http, https or socks5.")
    if url.scheme == "https":
        # kubectl checks a proxy against the cluster's CA. A company's proxy is more often among the system's.
        options["proxy_ssl_context"] = _context(peer, tls)
        options["proxy_ssl_context"].load_default_certs()
    login, _at, address = url.netloc.rpartition("@")
    wanted = {"proxy_basic_auth": unquote(login)} | {name: value for name, value in proxy_headers.items() if value}
    return urllib3.ProxyManager(f"{url.scheme}://{address}", proxy_headers=urllib3.make_headers(**wanted), **options)


def _context(peer: str, tls: Tls) -> ssl.SSLContext:
    """Build the SSL context that all connections share: loading certificates costs more than a handshake."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Go, whatever is given as the CA is trusted, even if it is no root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        # ssl takes a key only from a file, which lasts no longer than this.
        with tempfile.NamedTemporaryFile() as ca, tempfile.NamedTemporaryFile() as chain:
            Path(ca.name).write_bytes(tls.ca)
            Path(chain.name).write_bytes(tls.certificate + b"\n" + tls.key)
            if not tls.verify:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            elif tls.ca:
                context.load_verify_locations(ca.name)
            else:
                context.load_default_certs()
            if tls.certificate:
                context.load_cert_chain(chain.name, password="")
    except OSError as error:
        raise Failure(
            f"Could not load the certificates for {peer}: {error}. They must be PEM, "
            "and a client certificate needs its own key, with no passphrase."
        ) from None
    return context
