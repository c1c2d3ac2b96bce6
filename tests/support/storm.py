"""Seeded faults between a module and the real API server."""

import json
import os
import random
import signal
import threading
import time

from sandbox.cluster import CONTROLLERS, PRODUCT
from sandbox.proxy import Reset, refusal

_TIMEOUT_SECONDS = 1.5


def small_pages(api):
    """So that there are tokens to expire, but not so many, after other tests' leavings, that no list gets through."""
    return {"kube.client._PAGE_SIZE": max(3, *(len(api.items(kind)) // 3 for kind in ("Workload", "ClusterQueue")))}


class Storm:
    """The seed fixes the sequence of faults; which request meets which still depends on the threads."""

    def __init__(self, proxy, seed, tokens=None, rate=0.15, writes=15):
        """The first of the two `tokens` expires during the run. A kill comes within so many `writes`."""
        self.random = random.Random(seed)
        self.meddle = self.before_forward = self.after_write = self.restart = lambda *_: None
        self._tokens, self._rate = tokens or [proxy.cluster.tokens[user] for user in (PRODUCT, CONTROLLERS)], rate
        self._proxy, self._lock = proxy, threading.Lock()
        self._calls = self._writes = 0
        self._down, self._process, self._restarter = False, None, None
        self._token_expires_at = self.random.randrange(1, 40)
        self._kill_at = self.random.choice([None, None, self.random.randrange(1, writes)])
        self._token_file = proxy.cluster.folder / f"token-{proxy.server_port}"
        self._set_token(0)

    def run(self, start, *, with_restart=False, **args):
        """The result of `start(**args)` under faults; None if it was killed."""
        kubeconfig = json.loads(self._proxy.kubeconfig.read_text())
        kubeconfig["users"][0]["user"] = {"tokenFile": str(self._token_file)}
        self._restart_at = self.random.randrange(1, 4) if with_restart else None
        self._kill_at = None if with_restart else self._kill_at
        # With few retries some faults get through, and must be reported.
        retries = 8 if with_restart else self.random.choice([0, 1, 8, 8])
        self._rate = 0.02 if retries == 0 else self._rate
        self._proxy.intercept = self._intercept
        self._process = start(kubeconfig=kubeconfig, request_timeout=_TIMEOUT_SECONDS, retries=retries, **args)
        result = self._process.result()
        self._down = True
        if self._restarter:
            self._restarter.join()
        assert self._restarter or not with_restart, result["text"]
        return result

    def _set_token(self, nth):
        self._token = self._tokens[nth]
        self._token_file.write_text(self._token)

    def _choose(self, call):
        self._calls += 1
        if self._calls == self._token_expires_at:
            self._set_token(1)
        if call.authorization != f"Bearer {self._token}":
            return "401"
        if self.random.random() < 0.05:
            self.meddle()
        if self.random.random() > self._rate:
            return None
        faults = ["429", "500", "503", "reset", "reset", "cut watches"]
        faults += [] if call.is_watch else ["lost reply"] * 4 + ["stall"]
        return self.random.choice(faults + ["410"] * 4 * ("continue=" in call.path and not self._restart_at))

    def _intercept(self, call):
        with self._lock:
            if self._down:
                raise Reset
            fault = self._choose(call)
        if fault == "reset":
            raise Reset
        if fault and fault.isdigit():
            return refusal(int(fault), retry_after=1 if fault == "429" else None)
        if fault == "cut watches":
            self._proxy.cut_watches()
        self.before_forward(call)
        reply = call.forward()
        if call.is_write:
            self._written(call, reply)
        if fault == "stall":
            time.sleep(_TIMEOUT_SECONDS * 1.2)
        if fault in ("stall", "lost reply"):
            raise Reset
        return reply

    def _written(self, call, reply):
        with self._lock:
            self.after_write(call, reply)
            self._writes += 1
            if self._writes == self._kill_at and not self._down:
                os.kill(self._process.pid, signal.SIGKILL)
            if self._writes == self._restart_at:
                self._down = True
                self._restarter = threading.Thread(target=self._restart)
                self._restarter.start()

    def _restart(self):
        self.restart()
        self._down = not self._process.running
