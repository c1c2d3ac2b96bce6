"""Work that is done once in ansible-playbook's own process, so that no later run or fork has to repeat it."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

from ansible.plugins.loader import filter_loader, test_loader

_PLUGINS = __name__.rsplit(".", 2)[0]
_PRIVATE_CODE = (f"{_PLUGINS}.module_utils.", f"{_PLUGINS}.plugin_utils.")


class _CachingFinder:
    """Has Python itself load our private code, with its cache of bytecode. Ansible would compile it in every run."""

    def find_spec(self, name: str, folders: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        if not (folders and name.startswith(_PRIVATE_CODE)):
            return None
        file = Path(folders[0], f"{name.rpartition('.')[2]}.py")
        return spec_from_file_location(name, file) if file.is_file() else None


@cache
def warm_up() -> None:
    sys.meta_path.insert(0, _CachingFinder())
    # Ansible loads all its filters and tests at the first use of one, which would be in each fork.
    filter_loader.get("join")
    test_loader.get("defined")
    # What is loaded stays to the end, so a search for garbage in it is wasted. In a fork that would also copy it.
    gc.freeze()
    gc.set_threshold(50_000)
