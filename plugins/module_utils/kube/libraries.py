"""Third-party libraries, imported on first use so that a missing one gets Ansible's usual message."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ansible.module_utils.basic import missing_required_lib

from .errors import Failure


@contextmanager
def requiring(distribution: str) -> Iterator[None]:
    """Turn an ImportError in the block into a Failure that names the library to install."""
    try:
        yield
    except ImportError:
        raise Failure(missing_required_lib(distribution)) from None


def yaml_library() -> Any:
    with requiring("PyYAML"):
        import yaml
    return yaml


def jmespath_library() -> Any:
    with requiring("jmespath"):
        import jmespath
    return jmespath


def urllib3_library() -> Any:
    with requiring("urllib3"):
        import urllib3
    return urllib3
