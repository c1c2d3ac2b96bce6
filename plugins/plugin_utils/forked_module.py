"""Running a module in a fork of Ansible's worker, which has its code loaded already.

Ansible would zip the module's source once for each run, and start a Python that compiles it again for each host. That
takes several times as long as a small cluster's plan.
"""

from __future__ import annotations

import gc
import io
import json
import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress

from ..module_utils.kube.errors import Failure
from ..module_utils.kube.libraries import urllib3_library
from ..module_utils.kube.objects import Json

# Ansible loads an action before it forks for each host, so this is paid once. A module tells of a missing library.
with suppress(Failure):
    urllib3_library()


def can_fork(interpreter: str | None, environment: Mapping[str, str]) -> bool:
    """Whether a new process would be the same Python as this one. On macOS a fork may not use the network."""
    read_at_start = any(name.startswith(("PYTHON", "LD_", "OPENSSL_")) for name in environment)
    return sys.platform == "linux" and interpreter == sys.executable and not read_at_start


def run_forked(main: Callable[[], None], args: Json, environment: Mapping[str, str], folder: str) -> Json:
    """In a process of its own, so that its signal handlers, threads and environment end with it."""
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as stderr,
    ):

        def child() -> None:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_DFL)
            # A collection would touch, and so copy, all the memory that the fork shares.
            gc.freeze()
            os.environ.update(environment)
            os.chdir(folder)
            # As when a developer runs a module by hand.
            stdin = io.TextIOWrapper(io.BytesIO(json.dumps({"ANSIBLE_MODULE_ARGS": args}).encode()))
            sys.argv, sys.stdin, sys.stdout, sys.stderr = [main.__module__], stdin, stdout, stderr
            main()

        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        process.start()
        process.join()
        stdout.seek(0)
        stderr.seek(0)
        try:
            return dict(json.load(stdout))
        except ValueError:
            message = f"The module ended with no result (exit code {process.exitcode}). Run it again to finish."
            return {"failed": True, "msg": message, "rc": process.exitcode, "module_stderr": stderr.read()}
