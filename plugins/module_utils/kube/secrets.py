"""Finding the credentials in a module's options, and keeping them out of what it logs and returns."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .objects import Json, dig

MASK = "********"
# Shown in place of an inline kubeconfig, since an exec plugin's arguments can hold credentials under any name.
INLINE = "(inline)"

_USER_FIELDS = ("token", "password", "client-key-data", "client-certificate-data")
_PROVIDER_FIELDS = ("id-token", "refresh-token", "access-token", "client-secret")


def is_inline(kubeconfig: Any) -> bool:
    """Whether the kubeconfig option holds a kubeconfig's content, and not its path."""
    if isinstance(kubeconfig, str):
        return "\n" in kubeconfig or kubeconfig.lstrip().startswith("{")
    return kubeconfig is not None


def secrets_in(params: Mapping[str, Any]) -> Iterator[str]:
    """The credentials inside options that cannot be no_log as a whole, since their other parts must stay readable."""
    kubeconfig = params.get("kubeconfig")
    if isinstance(kubeconfig, str) and is_inline(kubeconfig):
        yield kubeconfig
    urls = [params.get("proxy"), params.get("host")]
    for entry in _entries(kubeconfig, "clusters"):
        urls += [dig(entry, "cluster", "server"), dig(entry, "cluster", "proxy-url")]
    for url in urls:
        if isinstance(url, str) and "@" in url:
            yield url.rpartition("@")[0].split("://")[-1]
    for entry in _entries(kubeconfig, "users"):
        values = [dig(entry, "user", field) for field in _USER_FIELDS]
        values += [dig(entry, "user", "auth-provider", "config", field) for field in _PROVIDER_FIELDS]
        yield from (str(value) for value in values if value)


def masked(value: Any, secrets: Collection[str]) -> Any:
    """Return the value with each secret replaced by a mask, in text at any depth."""
    if not secrets:
        return value
    if isinstance(value, dict):
        return {key: masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item, secrets) for item in value]
    if isinstance(value, str):
        # The longest first, since one secret may contain another.
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            value = value.replace(secret, MASK)
    return value


def _entries(kubeconfig: Any, section: str) -> list[Json]:
    """The entries of one list of an inline kubeconfig, which has not been validated yet."""
    entries = dig(kubeconfig, section)
    return entries if isinstance(entries, list) else []
