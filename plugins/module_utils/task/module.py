"""The glue between Ansible and a subject's work: options in, report out."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NoReturn

from ansible.module_utils.basic import AnsibleModule

from ..kube.client import Client
from ..kube.connection import CONNECTION_ARGS, Connection
from ..kube.errors import Failure, Trouble
from ..kube.objects import Json
from ..kube.secrets import INLINE, is_inline, masked, secrets_in
from ..kube.transport import Limits
from .diffs import diff_of
from .progress import PROGRESS_FILE_VARIABLE, Progress
from .report import Report
from .text import MOST_ROWS, clipped, describe_error, printable, render

# Under this key a module hands its warnings to its action plugin, which knows where they are best shown.
HANDED_WARNINGS = "handed_warnings"

# The annotations of Limits, "int" and "float", are also Ansible's names for those types.
LIMIT_ARGS: Json = {each.name: {"type": each.type, "default": each.default} for each in fields(Limits)}
_BOUNDS = {"workers": (1, 256), "qps": (0, 1e6), "burst": (1, 1e6), "request_timeout": (0.1, 3600), "retries": (0, 100)}


class Interrupted(Failure):
    def __init__(self) -> None:
        super().__init__(Trouble.INTERRUPTED())


@dataclass(frozen=True, slots=True)
class Run:
    """What one call of a module works with."""

    client: Client
    params: Json
    report: Report
    progress: Progress = field(default_factory=Progress)
    # Set by SIGINT, SIGTERM and SIGHUP: finish the writes in flight, start no others, and clean up.
    stop: threading.Event = field(default_factory=threading.Event)
    wants_diff: bool = False
    # What the module returns besides its report.
    returns: Json = field(default_factory=dict)

    @property
    def dry_run(self) -> bool:
        return self.report.dry_run

    def check_stop(self) -> None:
        if self.stop.is_set():
            raise Interrupted

    def sleep(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise Interrupted


class ClusterModule(AnsibleModule):
    """An AnsibleModule with the connection options, which supports check mode and never shows a credential.

    It masks credentials itself. From ansible-core 2.22, Ansible masks only what it prints, and a result that is
    registered or saved in a report would keep them.
    """

    def __init__(self, argument_spec: Json, **rules: Any) -> None:
        # JSON has no reference cycles, so Python's frequent search for them, and its last one at exit, waste time.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        everything = {**CONNECTION_ARGS, **LIMIT_ARGS, **argument_spec}
        super().__init__(everything, supports_check_mode=True, **rules)  # type: ignore[no-untyped-call]

    def log(self, msg: str, log_args: Json | None = None) -> None:
        """Write to the system log. Ansible's constructor calls this with the options as `log_args`."""
        if log_args:
            options = self._without_inline_kubeconfig(log_args)
            msg = "Invoked with " + " ".join(f"{name}={value}" for name, value in options.items())
        super().log(self._masked(msg))  # type: ignore[no-untyped-call]

    def exit_json(self, **result: Any) -> NoReturn:
        super().exit_json(**self._without_credentials(result))

    def fail_json(self, msg: str, **result: Any) -> NoReturn:
        super().fail_json(**self._without_credentials({"msg": msg, **result}))

    def _without_credentials(self, result: Json) -> Any:
        invocation = {"module_args": self._without_inline_kubeconfig(self.params)}
        return self._masked(result | {"invocation": invocation})

    def _without_inline_kubeconfig(self, options: Json) -> Json:
        if is_inline(self.params.get("kubeconfig")):
            return options | {"kubeconfig": INLINE}
        return options

    def _masked(self, value: Any) -> Any:
        return masked(value, {*self.no_log_values, *secrets_in(self.params)})

    def connect(self) -> Client:
        for name, (least, most) in _BOUNDS.items():
            if self.params[name] is None or not least <= self.params[name] <= most:
                raise Failure(f"{name} is {self.params[name]}. Give a value from {least:g} to {most:g}.")
        limits = Limits(**{limit.name: self.params[limit.name] for limit in fields(Limits)})
        return Client(Connection(self.params), limits)

    def read(self, work: Callable[[Client, Json], Json]) -> NoReturn:
        """Run a module that only reads, and exit with what it returns."""
        try:
            client = self.connect()
            result = work(client, self.params)
        except Failure as failure:
            self.fail_json(str(failure))
        self.exit_json(changed=False, **result, **self._pass_on(client.connection.warnings))

    def execute(self, work: Callable[[Run], None], outcomes: Sequence[str]) -> NoReturn:
        """Run a module that writes, and exit with its report whatever happens."""
        report = Report(dry_run=self.check_mode or bool(self.params.get("dry_run")), outcomes=outcomes)
        result: Json = {}
        try:
            run = Run(self.connect(), self.params, report, wants_diff=bool(self._diff), returns=result)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, lambda *_: run.stop.set())
            if run.progress.stopped:
                raise Interrupted
            connection = run.client.connection
            report.sections["cluster"] = {"context": connection.context_name, "server": connection.public_server}
            name = connection.context_name or "(no context)"
            run.progress.introduce(f"cluster {name} at {connection.public_server}, from {connection.source}")
            try:
                work(run)
            finally:
                for warning in connection.warnings:
                    report.warn(warning)
        except Failure as failure:
            report.error(failure.reason)
        except Exception as error:  # noqa: BLE001 - a bug must not lose the record of what was written
            report.error(Trouble.BUG(error=f"{type(error).__name__}: {error}"))
            result["exception"] = traceback.format_exc()
        self._exit(report, result)

    def _exit(self, report: Report, result: Json) -> NoReturn:
        document = report.as_json()
        # As everywhere in Ansible, check mode says what would change. Outside it, a dry run has changed nothing.
        result["changed"] = report.changes > 0 and (self.check_mode or not report.dry_run)
        result |= {"summary": document["summary"], "report": document, "text": render(document, report.details)}
        if self._diff and report.before != report.after:
            result["diff"] = diff_of(report.before, report.after)
        # Ansible shows equal warnings once for all hosts, so each names its cluster.
        cluster = document.get("cluster", {})
        name = cluster.get("context") or cluster.get("server")
        result |= self._pass_on([f"{name}: {warning.strip()}" for warning in clipped(report.warnings, MOST_ROWS)])
        if report.failed:
            self.fail_json(printable(" | ".join(clipped([describe_error(e) for e in document["errors"]], 5))), **result)
        self.exit_json(**result)

    def _pass_on(self, warnings: Sequence[str]) -> Json:
        """Show the warnings, or return them as fields of the result if an action plugin will show them."""
        if PROGRESS_FILE_VARIABLE in os.environ:
            return {HANDED_WARNINGS: [printable(warning) for warning in warnings]}
        for warning in warnings:
            self.warn(printable(self._masked(warning)))
        return {}
