"""Kubernetes' rules for names, labels and annotations."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .errors import Failure

_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NAMESPACE = re.compile(_DNS_LABEL)
_SUBDOMAIN = re.compile(rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*")
_WORD = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?")
_WORD_LENGTH = 63
_SUBDOMAIN_LENGTH = 253
_WORD_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"


def is_system_namespace(name: str) -> bool:
    """Whether Kubernetes or its distribution keeps its own parts in a namespace of this name."""
    return name == "openshift" or name.startswith(("kube-", "gke-", "gmp-", "openshift-"))


def is_object_name(name: str) -> bool:
    return len(name) <= _SUBDOMAIN_LENGTH and bool(_SUBDOMAIN.fullmatch(name))


def is_label_value(value: str) -> bool:
    return value == "" or (len(value) <= _WORD_LENGTH and bool(_WORD.fullmatch(value)))


def is_label_key(key: str) -> bool:
    prefix, slash, word = key.rpartition("/")
    return bool(word) and is_label_value(word) and (not slash or is_object_name(prefix))


def require_namespace_name(name: str) -> None:
    if len(name) > _WORD_LENGTH or not _NAMESPACE.fullmatch(name):
        raise Failure(f"{name!r} cannot be a namespace. Use at most 63 lower-case letters, digits or '-'.")


def require_label_key(key: Any, where: str) -> None:
    if not isinstance(key, str) or not is_label_key(key):
        raise Failure(f"{where}: {key!r} is not a valid key. After an optional DNS prefix and '/', use {_WORD_RULE}.")


def require_text(value: Any, where: str) -> str:
    # YAML has already turned 007 into 7 and no into False; converting back would be a guess.
    if not isinstance(value, str):
        raise Failure(f"{where}: the value {value!r} is not text. Put it in quotes.")
    return value


def require_label_value(value: Any, where: str) -> None:
    if not is_label_value(require_text(value, where)):
        raise Failure(f"{where}: {value!r} is not a valid label value. Use {_WORD_RULE}.")


def require_labels(labels: Mapping[str, Any], where: str) -> None:
    for key, value in labels.items():
        require_label_key(key, where)
        require_label_value(value, f"{where}, {key}")
