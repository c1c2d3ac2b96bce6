"""Lists a kind and then watches it, through restarts of the API server."""

import threading
from contextlib import suppress

import urllib3

from sandbox.api import RefusedError

TROUBLE = (RefusedError, urllib3.exceptions.HTTPError)


def follow(api, kind, on_list, on_event, ended=None):
    """Call `on_list(objects)` after each list, and `on_event(type, obj)` for what follows it, until `ended` is set."""
    ended = ended or threading.Event()
    while not ended.is_set():
        # ValueError is an event that was cut in two.
        with suppress(*TROUBLE, ValueError):
            listing = api.request("GET", api.path(kind))
            on_list([{"apiVersion": listing["apiVersion"], "kind": kind} | obj for obj in listing["items"]])
            for event in api.watch(kind, None, listing["metadata"]["resourceVersion"], seconds=7200):
                if event["type"] == "ERROR":
                    break
                on_event(event["type"], event["object"])
        ended.wait(0.2)
