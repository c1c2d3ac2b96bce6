"""Runs the event source as ansible-rulebook does: by its path, in an event loop."""

import asyncio
import contextlib
import runpy
import threading

from sandbox.commands import ROOT
from sandbox.processes import wait_for

SOURCE = ROOT / "extensions/eda/plugins/event_source/volcano_jobs.py"


class Listener:
    def __init__(self, **args):
        self.events, self.error = [], None
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(runpy.run_path(str(SOURCE))["main"](self, args))
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join()
        self._loop.close()

    def _run(self):
        try:
            with contextlib.suppress(asyncio.CancelledError):
                self._loop.run_until_complete(self._task)
        except Exception as error:  # noqa: BLE001 - the test looks at it
            self.error = error

    async def put(self, event):
        self.events.append(event)

    def until(self, name, count=1):
        """All events so far, once that many have this name."""
        wait_for(lambda: self.error or sum(event["event"] == name for event in self.events) >= count, name)
        assert self.error is None
        return list(self.events)
