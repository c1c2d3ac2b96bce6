"""Running a module in a fork of Ansible's worker, which has its code loaded already.

Ansible would zip the module's source once for each run, and start a Python that compiles it again for each host. That
takes several times as long as a small cluster's plan.

This relies on private parts of Ansible, so it is done only on the releases that it was tested with.
"""

from __future__ import annotations

import gc
import importlib
import io
import json
import multiprocessing
import os
import signal
import ssl
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from ansible.release import __version__ as ansible_version

from ..module_utils.kube.errors import Failure
from ..module_utils.kube.libraries import urllib3_library
from ..module_utils.kube.objects import Json

ANSIBLE_RELEASE = tuple(int(part) for part in ansible_version.split(".")[:2])
# Add a release once `make ansible-versions` passes with it.
TESTED_RELEASES = ((2, 18), (2, 19), (2, 20), (2, 21), (2, 22))

# Ansible loads an action before it forks for each host, so these are paid once. A module tells of a missing library.
with suppress(Failure):
    urllib3_library()
# OpenSSL looks up its algorithms for the first context.
ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
with suppress(ImportError):  # the codecs of a module's options and result, from ansible-core 2.19
    for _direction in ("c2m", "m2c"):
        importlib.import_module(f"ansible.module_utils._internal._json._profiles._module_legacy_{_direction}")


def can_fork(interpreter: str | None, environment: Mapping[str, str]) -> bool:
    """Whether a fork would behave as a new process does. On macOS a fork may not use the network."""
    if ANSIBLE_RELEASE not in TESTED_RELEASES:
        return False
    read_at_start = any(name.startswith(("PYTHON", "LD_", "OPENSSL_")) for name in environment)
    return sys.platform == "linux" and interpreter == sys.executable and not read_at_start


def run_forked(main: Callable[[], None], args: Json, environment: Mapping[str, str], folder: str) -> Json:
    """Run a module, and return its `rc`, `stdout` and `stderr`.

    It gets a process of its own, so that its signal handlers, threads and environment end with it.
    """
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as stderr,
    ):

        def child() -> None:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_DFL)
            # A garbage collection would touch, and so copy, all the memory that the fork shares.
            gc.freeze()
            _leave_controller_mode()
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
        return {"rc": process.exitcode, "stdout": stdout.read(), "stderr": stderr.read()}


def read_result(action: Any, output: Json) -> Json:
    """A module's result, as Ansible's own parser makes it from the output of `run_forked`.

    The parser decodes warnings, and takes out the list of secrets that a module sends from ansible-core 2.22 on.
    """
    if not output["stdout"].rstrip().endswith("}"):
        message = f"The module ended with no result (exit code {output['rc']}). Run it again to finish."
        return {"failed": True, "msg": message, "rc": output["rc"], "module_stderr": output["stderr"]}
    parse = action._parse_returned_data  # noqa: SLF001 - as Ansible's own actions do
    if ANSIBLE_RELEASE < (2, 19):
        return dict(parse(output))
    parsed = parse(output, "legacy")
    if ANSIBLE_RELEASE < (2, 21):
        return dict(parsed)
    parsed.remove_internal_keys()
    return dict(parsed.as_result_dict(for_round_trip=True))


def _leave_controller_mode() -> None:
    """Have Ansible put warnings into the module's result. In controller mode they would end with the fork."""
    if ANSIBLE_RELEASE >= (2, 19):
        internals: Any = importlib.import_module("ansible.module_utils._internal")
        internals.is_controller = False
