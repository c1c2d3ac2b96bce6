"""List, then watch: an endless stream of predictions that survives lost connections."""

from __future__ import annotations

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http import HTTPStatus

from ...kube.client import Client, Selection
from ...kube.errors import ApiError, Failure, ForbiddenError
from ...kube.objects import Json, version_of
from ...kube.resources import PODS, VOLCANO_POD_GROUPS
from ...kube.transport import backoff
from ...kube.watch import Watch
from ..model.api import COMMANDS, VOLCANO_JOBS, JobKey, Subject, requiring_volcano
from ..model.command import Command
from ..model.job import Job, PodGroup
from ..model.pod import JOB_NAME, Pod
from ..predict.backlog import Backlog
from ..predict.cache import Change, ControllerCache
from ..predict.prediction import Prediction

WATCH_SECONDS = 300
_TICK_SECONDS = 0.05
# Watches that end sooner than this are opened again after ever longer pauses.
_HEALTHY_SECONDS = 10
_MOST_DOUBLINGS = 8
# An API server that has just started refuses everyone until it has read the roles.
_MOST_REFUSALS = 5
# These say nothing against the version that a watch has reached.
_TRANSIENT_STATUSES = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
)

log = logging.getLogger("batchops.scheduling.volcano_jobs")


@dataclass(slots=True)
class _Feed:
    selection: Selection
    parse: Callable[[Json], Subject | None]
    # Up to where it has been read.
    version: str = ""


class Stream:
    """`emit` gets each prediction, and whether it was worked out from a list because the change itself was missed."""

    def __init__(
        self,
        client: Client,
        namespaces: Sequence[str] | None,
        emit: Callable[[Prediction, bool], None],
        stop: threading.Event,
    ) -> None:
        self._client, self._emit, self._stop = client, emit, stop
        self._cache, self._backlog = ControllerCache(), Backlog()
        # Changes whose job had yet to arrive when the watches ended.
        self._early: list[Change] = []
        self._refusals_left = 0
        self._feeds: list[_Feed] = []
        for namespace in namespaces or [""]:
            # Jobs are listed last, so that the job of everything else is known.
            self._feeds += [
                _Feed(Selection(COMMANDS, namespace), Command.parse),
                _Feed(Selection(VOLCANO_POD_GROUPS, namespace), PodGroup.parse),
                _Feed(Selection(PODS, namespace, labels=JOB_NAME), Pod.parse),
                _Feed(Selection(VOLCANO_JOBS, namespace), Job.parse),
            ]

    def run(self) -> None:
        """Emit predictions until `stop` is set. Raises only if the first list fails, or a permission stays missing."""
        self._cache.load(self._list())
        log.info("Watching Volcano Jobs at %s", self._client.connection.public_server)
        must_list, failures = False, 0
        while not self._stop.is_set():
            started = time.monotonic()
            try:
                if must_list:
                    self._early.clear()
                    for prediction in self._cache.catch_up(self._list()):
                        self._emit(prediction, True)
                    must_list = False
                self._watch()
            except Failure as failure:
                if isinstance(failure, ForbiddenError):
                    if not self._refusals_left:
                        raise
                    self._refusals_left -= 1
                # After a mere cut the server replays every change, which tells more than a list could.
                if isinstance(failure, ApiError) and failure.status not in _TRANSIENT_STATUSES:
                    must_list = True
                log.warning("%s Trying again.", failure)
            failures = 0 if time.monotonic() - started > _HEALTHY_SECONDS else failures + 1
            self._stop.wait(backoff(min(failures, _MOST_DOUBLINGS)))

    def _list(self) -> list[Subject]:
        subjects: list[Subject] = []
        with requiring_volcano():
            for feed in self._feeds:
                listing = self._client.scan(feed.selection, feed.parse)
                subjects += listing.items
                feed.version = listing.resource_version
        return subjects

    def _watch(self) -> None:
        """Watch all feeds until one watch ends. They begin and end together, so that none runs ahead of the others."""
        inbox: queue.SimpleQueue[Change] = queue.SimpleQueue()
        ended = threading.Event()
        errors: list[Exception] = []

        def read(feed: _Feed, watch: Watch) -> None:
            try:
                for kind, obj in watch:
                    if kind != "BOOKMARK" and (subject := feed.parse(obj)):
                        inbox.put(Change(subject, deleted=kind == "DELETED"))
                    feed.version = version_of(obj)
            except Exception as error:  # noqa: BLE001 - raised again in the stream's own thread
                errors.append(error)
            finally:
                ended.set()

        with ExitStack() as stack:
            threads = []
            opening = (Watch(self._client, feed.selection, feed.version, WATCH_SECONDS) for feed in self._feeds)
            watches = [stack.enter_context(closing(watch)) for watch in opening]
            self._refusals_left = _MOST_REFUSALS
            while self._early:
                self._backlog.add(self._early.pop(0), time.monotonic())
            for feed, watch in zip(self._feeds, watches, strict=True):
                threads.append(threading.Thread(target=read, args=(feed, watch), daemon=True))
                threads[-1].start()
            while not ended.wait(_TICK_SECONDS) and not self._stop.is_set():
                self._apply_due(inbox, last=False)
        for thread in threads:
            thread.join()
        self._apply_due(inbox, last=True)
        if errors:
            raise next((error for error in errors if isinstance(error, ApiError)), errors[0])

    def _apply_due(self, inbox: queue.SimpleQueue[Change], *, last: bool) -> None:
        """Move the inbox into the backlog, and apply the changes that are due, or with `last` all of them."""
        for _count in range(inbox.qsize()):
            self._backlog.add(inbox.get_nowait(), time.monotonic())
        until = math.inf if last else time.monotonic()
        jobless: set[JobKey] = set()
        while change := self._backlog.pop(until):
            key = change.subject.key
            if last and (key in jobless or not (isinstance(change.subject, Job) or self._cache.knows_job(key))):
                # Cached now, it would give no event, and neither a replay nor a list would bring it back.
                jobless.add(key)
                self._early.append(change)
                continue
            prediction = self._apply(change)
            if prediction and prediction.effect.kills_job and not prediction.choice.delay:
                # Volcano takes a job's events one at a time, so those during a kill meet the job as it is after it.
                for consequence in self._backlog.pop_kill(prediction.job):
                    self._apply(consequence)

    def _apply(self, change: Change) -> Prediction | None:
        if prediction := self._cache.apply(change):
            self._emit(prediction, False)
        return prediction
