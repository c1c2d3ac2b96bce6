"""Which proxy leads to a URL, by the rules that kubectl has from Go. Python's own differ in most details."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}


def proxy_for(url: str, chosen: str | None = None, no_proxy: str = "") -> str | None:
    """Return the URL of the proxy to use for `url`, or None for a direct connection.

    `chosen` comes before the environment's proxy, and `no_proxy` replaces the environment's exceptions.
    """
    target = urlsplit(url)
    # In the option, unlike the variable, ".example.com" covers example.com too.
    proxy, exceptions = chosen, [entry.strip().lstrip(".") for entry in no_proxy.split(",")]
    if not proxy and not _is_loopback(target.hostname or ""):
        proxy = _variable(f"{target.scheme}_proxy")
        exceptions = exceptions if no_proxy else _variable("no_proxy").split(",")
    if not proxy or any(_covers(entry.strip().lower(), target) for entry in exceptions):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name) or ""


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _covers(entry: str, target: SplitResult) -> bool:
    """Whether one entry of no_proxy matches the target's host and port."""
    host = target.hostname or ""
    address = _address(host)
    if entry == "*":
        return True
    if "/" in entry:
        with suppress(ValueError):
            return address is not None and address in ip_network(entry, strict=False)
        return False
    if with_port := re.fullmatch(r"(?:\[(.+)\]|([^:]+)):(\d*)", entry):
        if with_port[3] not in ("", str(target.port or _DEFAULT_PORTS.get(target.scheme))):
            return False
        entry = with_port[1] or with_port[2]
    if address or not entry:
        return address is not None and address == _address(entry)
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
