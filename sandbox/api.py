"""Setting up and inspecting a sandbox, by kind name. Independent of the client under test."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

Json = dict[str, Any]


class RefusedError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"{status}: {body}")
        self.status = status


class Api:
    """A kind is named as `Pod`, or as `PodGroup.scheduling.volcano.sh` where groups share a name.

    A bare `Job` is the batch one.
    """

    def __init__(self, server: str, ca_file: Path, token: str) -> None:
        self._server = server
        self._headers = {"Authorization": f"Bearer {token}"}
        self._pool = urllib3.PoolManager(ca_certs=str(ca_file), maxsize=64, retries=False, timeout=120)
        self._kinds: dict[str, tuple[str, str]] = {}

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Json:
        headers = {**self._headers, "Content-Type": content_type}
        response = self._send(method, path, body=None if body is None else json.dumps(body), headers=headers)
        return dict(json.loads(response.data)) if response.data.startswith(b"{") else {}

    def api_version(self, kind: str) -> str:
        if kind not in self._kinds:
            self._discover()
        return self._kinds[kind][0]

    def path(self, kind: str, namespace: str | None = None, name: str | None = None) -> str:
        api_version = self.api_version(kind)
        parts = ["/apis" if "/" in api_version else "/api", api_version, namespace and f"namespaces/{namespace}"]
        return "/".join(filter(None, [*parts, self._kinds[kind][1], name]))

    def create(self, obj: Json) -> Json:
        """Create it, and then write its status if it has one. With no apiVersion, the kind's preferred one is used."""
        obj = {"apiVersion": self.api_version(_kind(obj)), **obj}
        created = self.request("POST", self.path(_kind(obj), obj["metadata"].get("namespace")), obj)
        if obj.get("status") and created.get("status") != obj["status"]:
            return self.patch(created, {"status": obj["status"]}, "status")
        return created

    def create_all(self, objects: Iterable[Json]) -> list[Json]:
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.create, objects))

    def get(self, kind: str, namespace: str | None, name: str) -> Json | None:
        try:
            return self.request("GET", self.path(kind, namespace, name))
        except RefusedError as error:
            if error.status == 404:
                return None
            raise

    def fresh(self, obj: Json) -> Json:
        return self.request("GET", self._own_path(obj))

    def items(self, kind: str, namespace: str | None = None, selector: str = "") -> list[Json]:
        listing = self.request("GET", f"{self.path(kind, namespace)}?{urlencode({'labelSelector': selector})}")
        typed = {"apiVersion": listing["apiVersion"], "kind": kind.partition(".")[0]}
        return [typed | item for item in listing["items"]]

    def patch(self, obj: Json, patch: Json | list[Json], subresource: str = "") -> Json:
        content_type = f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"
        return self.request("PATCH", f"{self._own_path(obj)}/{subresource}".rstrip("/"), patch, content_type)

    def apply(self, obj: Json, manager: str) -> Json:
        obj = {"apiVersion": self.api_version(_kind(obj)), **obj}
        path = f"{self._own_path(obj)}?force=true&fieldManager={manager}"
        return self.request("PATCH", path, obj, "application/apply-patch+yaml")

    def delete(self, obj: Json, grace_seconds: int = 0) -> None:
        """There is no kubelet, so with a grace period a scheduled pod stays terminating."""
        options = {"gracePeriodSeconds": grace_seconds, "propagationPolicy": "Background"}
        self.request("DELETE", self._own_path(obj), options)

    def watch(self, kind: str, namespace: str | None, resource_version: str = "", seconds: int = 600) -> Iterator[Json]:
        query = urlencode({"watch": "true", "resourceVersion": resource_version, "timeoutSeconds": seconds})
        path = f"{self.path(kind, namespace)}?{query}"
        response = self._send("GET", path, headers=self._headers, preload_content=False, timeout=None)
        return (json.loads(line) for line in response if line.strip())

    def _send(self, method: str, path: str, **options: Any) -> urllib3.BaseHTTPResponse:
        """A server that has just started answers 429 until its cache of the kind is filled.

        Under a mutating policy it answers 503 for a new custom kind, until it has read the kind's schema.
        """
        for _ in range(100):
            response = self._pool.request(method, self._server + path, **options)
            if response.status < 300:
                return response
            refusal = RefusedError(response.status, response.data.decode())
            is_new_kind = response.status == 503 and b"CustomResourceDefinitions are created" in response.data
            if response.status != 429 and not is_new_kind:
                break
            time.sleep(0.2)
        raise refusal

    def _own_path(self, obj: Json) -> str:
        return self.path(_kind(obj), obj["metadata"].get("namespace"), obj["metadata"]["name"])

    def _discover(self) -> None:
        # A group lists its preferred version first, and may serve a kind only in another.
        served = [
            each["groupVersion"] for group in self.request("GET", "/apis")["groups"] for each in group["versions"]
        ]
        for api_version in ["v1", *served]:
            for entry in self.request("GET", f"/{'apis' if '/' in api_version else 'api'}/{api_version}")["resources"]:
                if "/" not in entry["name"]:
                    for name in (entry["kind"], _kind({"kind": entry["kind"], "apiVersion": api_version})):
                        self._kinds.setdefault(name, (api_version, entry["name"]))


def _kind(obj: Json) -> str:
    return f"{obj['kind']}.{obj.get('apiVersion', '').rpartition('/')[0]}".rstrip(".")
