"""The volcano_jobs event source: its options, its events, and the bridge from threads to asyncio."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..kube.client import Client
from ..kube.connection import CONNECTION_ARGS, Connection
from ..kube.errors import Failure
from ..kube.namespaces import require_namespaces
from ..kube.objects import Json
from ..kube.selectors import Selector
from ..kube.transport import Limits
from ..task.text import printable
from .predict.events import EVENTS, NOTABLE_EVENTS
from .predict.prediction import Prediction
from .read.stream import Stream

ARGUMENTS: Json = {
    **CONNECTION_ARGS,
    "namespaces": {"type": "list", "elements": "str", "aliases": ["namespace"]},
    "label_selector": {"type": "str"},
    "events": {"type": "list", "elements": "str", "choices": list(EVENTS), "default": list(NOTABLE_EVENTS)},
}


async def serve(queue: asyncio.Queue[Json], args: Mapping[str, Any]) -> None:
    """Put events on the queue until cancelled."""
    options, loop, stop = _validated(args), asyncio.get_running_loop(), threading.Event()
    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()

    def put(event: Json) -> None:
        if not stop.is_set():
            asyncio.run_coroutine_threadsafe(queue.put(event), loop).result()

    def work() -> None:
        try:
            stream_events(options, put, stop)
            ended.set_result(None)
        except BaseException as error:  # noqa: BLE001 - raised again in the event loop
            ended.set_exception(error)

    # Not the loop's executor, whose threads would hold up the exit while a request is retried.
    threading.Thread(target=work, daemon=True).start()
    try:
        await asyncio.wrap_future(ended)
    finally:
        stop.set()


def stream_events(options: Json, put: Callable[[Json], None], stop: threading.Event) -> None:
    selector, namespaces = Selector.parse(options["label_selector"]), options["namespaces"]
    client = Client(Connection(options), Limits(retries=3))
    if namespaces is not None:
        namespaces = require_namespaces(client, namespaces)
    cluster = client.connection.context_name or client.connection.public_server

    def emit(prediction: Prediction, missed: bool) -> None:
        job = prediction.job
        if prediction.event.name in options["events"] and selector.matches(job.labels):
            more = {"cluster": cluster, "queue": job.queue, "labels": dict(job.labels), "missed": missed}
            put(_without_templates(prediction.as_json() | more))

    Stream(client, namespaces, emit, stop).run()


def _validated(args: Mapping[str, Any]) -> Json:
    result = ArgumentSpecValidator(ARGUMENTS).validate(dict(args))
    if result.error_messages:
        raise Failure(f"The options of volcano_jobs are not valid: {' '.join(result.error_messages)}")
    if not result.validated_parameters["events"]:
        raise Failure("events is empty, so nothing would be emitted. Name some, or leave the option out.")
    return dict(result.validated_parameters)


def _without_templates(value: Any) -> Any:
    """The value with each opening brace escaped. A rulebook hands events to playbooks, where one opens a template."""
    if isinstance(value, dict):
        return {key: _without_templates(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_without_templates(entry) for entry in value]
    return printable(value).replace("{", r"\x7b") if isinstance(value, str) else value
