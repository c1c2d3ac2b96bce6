"""A headless Chromium, driven through its DevTools pipe."""

import itertools
import json
import os
import shutil
import subprocess

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1360,1000"
)


def find_browser():
    return os.environ.get("CHROMIUM_BIN") or next(filter(None, map(shutil.which, _NAMES)), None)


class Browser:
    def __init__(self, profile):
        # Chromium will not start its sandbox as root.
        flags = [*_FLAGS.split(), f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        # It reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", find_browser(), *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._ids, self._unread, self._tab = itertools.count(1), b"", {}
        self.events = []
        target = self.send("Target.createTarget", url="about:blank")
        self._tab = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self._tab = {}
        self.send("Browser.close")
        self._process.communicate(timeout=60)

    def open(self, path):
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def seen(self, event):
        return [message["params"] for message in self.events if message.get("method") == event]

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")

    def box(self, selector):
        node = f"document.querySelector({json.dumps(selector)})"
        return self.evaluate(f"{node}.scrollIntoView({{block: 'center'}}), {node}.getBoundingClientRect().toJSON()")

    def click(self, selector):
        box = self.box(selector)
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def type(self, selector, text):
        self.evaluate(f"(node => (node.focus(), node.select()))(document.querySelector({json.dumps(selector)}))")
        self.send("Input.insertText", text=text)

    def choose(self, selector, value):
        change = f"node.value = {json.dumps(value)}, node.dispatchEvent(new Event('change'))"
        self.evaluate(f"(node => ({change}))(document.querySelector({json.dumps(selector)}))")

    def send(self, method, **params):
        number = next(self._ids)
        self._process.stdin.write(json.dumps({"id": number, "method": method, "params": params, **self._tab}).encode())
        self._process.stdin.write(b"\0")
        while (message := self._receive()).get("id") != number:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read(1 << 20)
            assert chunk, "The browser has exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
