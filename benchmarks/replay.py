"""A proxy that answers some lists itself, for a cluster too large to hold here."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from sandbox import objects as make
from sandbox.api import Json
from sandbox.cluster import Cluster
from sandbox.proxy import Call, Proxy, Reply


@contextmanager
def replaying(cluster: Cluster, namespaces: Sequence[str], nodes: int, pods: int) -> Iterator[Path]:
    """Gives a kubeconfig."""

    def pod(n: int) -> Json:
        size = {"cpu": str(1 + n % 4), "memory": "1Gi"}
        namespace = namespaces[n % len(namespaces)]
        return make.pod(namespace, f"pod-{n}", {"queue": "main"}, requests=size, node=f"node-{n % nodes}")

    def node(n: int) -> Json:
        return make.node(f"node-{n}", {"pool": "gpu"}) | {"status": {"allocatable": {"cpu": "128", "memory": "1Ti"}}}

    with replaying_lists(
        cluster, {"/api/v1/pods": ("PodList", pod, pods), "/api/v1/nodes": ("NodeList", node, nodes)}
    ) as path:
        yield path


@contextmanager
def replaying_lists(cluster: Cluster, lists: Mapping[str, tuple[str, Callable[[int], Json], int]]) -> Iterator[Path]:
    """Gives a kubeconfig. For each path, `lists` has the list's kind, the maker of its items, and their number."""

    def intercept(call: Call) -> Reply | None:
        url = urlsplit(call.path)
        listed = lists.get(url.path)
        return _page(dict(parse_qsl(url.query)), *listed) if listed else call.forward()

    with Proxy(cluster) as proxy:
        proxy.intercept = intercept
        yield proxy.kubeconfig


def _page(query: dict[str, str], kind: str, make_item: Callable[[int], Json], count: int) -> Reply:
    start = int(query.get("continue") or 0)
    items = [make_item(n) for n in range(start, min(count, start + int(query["limit"])))]
    for item in items:
        uid = f"{item['metadata']['name']:0>36}"
        item["metadata"] |= {"uid": uid, "resourceVersion": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
    metadata = {"resourceVersion": "1", "continue": str(start + len(items)) * (start + len(items) < count)}
    page = {"apiVersion": "v1", "kind": kind, "metadata": metadata, "items": items}
    return Reply(200, json.dumps(page).encode(), (("Content-Type", "application/json"),))
