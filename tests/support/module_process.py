"""Runs a module's real main() in a process of its own, which a test can signal or kill.

The processes are forked from a server that has the slow imports done, so a call costs milliseconds.
"""

import functools
import importlib
import json
import multiprocessing.forkserver
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

from sandbox.commands import ROOT, sealed_environment

_PLUGINS = "ansible_collections.batchops.scheduling.plugins"
_MODULES = [f"{_PLUGINS}.modules.{path.stem}" for path in (ROOT / "plugins/modules").glob("*.py")]
_CONTEXT = multiprocessing.get_context("forkserver")
# Each process runs pytest's script again, and so imports pytest.
_CONTEXT.set_forkserver_preload(["pytest", "kubernetes", "jmespath", __name__, *_MODULES])


@functools.cache
def _start_fork_server():
    """It ignores this process's `sys.path`, and is silent about what it then cannot import."""
    with mock.patch.dict(os.environ, PYTHONPATH=f"{ROOT}{os.pathsep}{ROOT / 'collections'}"):
        multiprocessing.forkserver.ensure_running()


def _set_constant(dotted, value):
    """In the file that defines it, and in each that has imported it."""
    path, constant = dotted.rsplit(".", 1)
    original = getattr(importlib.import_module(f"{_PLUGINS}.module_utils.{path}"), constant)
    for name, module in list(sys.modules.items()):
        if name.startswith(_PLUGINS) and vars(module).get(constant) is original:
            setattr(module, constant, value)


def _main(name, folder, environment, constants):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(f"{folder}/stdout", os.O_WRONLY | os.O_CREAT), 1)
    tempfile.tempdir = folder
    sys.argv = [name, f"{folder}/args.json"]
    for dotted, value in constants.items():
        _set_constant(dotted, value)
    importlib.import_module(f"{_PLUGINS}.modules.{name}").main()


class ModuleProcess:
    """`constants` shortens a wait that has no option, as in {"kueue.apply.protocol.lease.HEARTBEAT_SECONDS": 1}."""

    def __init__(self, name, args, *, check=False, diff=False, env=None, constants=None):
        self._folder = tempfile.TemporaryDirectory()
        folder = self._folder.name
        modes = {"_ansible_check_mode": check, "_ansible_diff": diff}
        Path(folder, "args.json").write_text(json.dumps({"ANSIBLE_MODULE_ARGS": args | modes}, default=str))
        self._process = _CONTEXT.Process(
            target=_main, args=(name, folder, sealed_environment() | (env or {}), constants or {}), daemon=True
        )
        _start_fork_server()
        self._process.start()
        self.pid = self._process.pid

    @property
    def running(self):
        return self._process.is_alive()

    def result(self, seconds=200):
        """What the module returned, always with `failed`; None if it was killed."""
        self._process.join(seconds)
        if self._process.is_alive():
            self._process.kill()
            raise TimeoutError(f"The module hung for {seconds} s")
        with self._folder as folder:
            if self._process.exitcode < 0:
                return None
            result = {"failed": False} | json.loads(Path(folder, "stdout").read_text())
        assert "This is a bug" not in result.get("msg", ""), result["msg"]
        return result
