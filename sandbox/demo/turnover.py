"""The work turns over: all of it ends, and is submitted again from manifests that name no queue."""

from __future__ import annotations

from ..api import Api, Json
from .unqueued import TEAMS

_QUEUE = "kueue.x-k8s.io/queue-name"


def manifests(api: Api) -> list[Json]:
    """The teams' work as people and controllers submitted it. Call it before the import labels anything."""
    found = []
    for obj in (obj for team in TEAMS for kind in ("PyTorchJob", "Pod") for obj in api.items(kind, team)):
        metadata = obj["metadata"]
        if all(owner["kind"] != "PyTorchJob" for owner in metadata.get("ownerReferences", [])):
            kept = {key: metadata[key] for key in ("namespace", "name", "labels", "ownerReferences") if key in metadata}
            spec = {key: value for key, value in obj["spec"].items() if key != "nodeName"}
            found.append({"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": kept, "spec": spec})
    return found


def show(api: Api, work: list[Json]) -> None:
    print("\n\n### Turn the work over: all of it ends, and comes again with no queue label\n", flush=True)
    for obj in (obj for team in TEAMS for kind in ("PyTorchJob", "Pod") for obj in api.items(kind, team)):
        api.delete(obj)
    print(f"  {'NEW WORK':32}LOCALQUEUE")
    for obj in api.create_all(work):
        title = f"{obj['kind']} {obj['metadata']['namespace']}/{obj['metadata']['name']}"
        queue = obj["metadata"].get("labels", {}).get(_QUEUE)
        if not queue:
            raise SystemExit(f"{title} was not routed.")
        print(f"  {title:32}{queue}")
    print(f"\nAll {len(work)} have a queue. No Kueue runs here; on your cluster it would now admit them.", flush=True)
