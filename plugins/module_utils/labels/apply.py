"""The pod_labels module: read the pods, plan each one's edit, and patch those that differ."""

from __future__ import annotations

from dataclasses import replace

from ..kube.client import Client, Selection
from ..kube.namespaces import require_namespaces
from ..kube.objects import Json, name_of, namespace_of
from ..kube.resources import PODS
from ..kube.scope import scan_namespaces
from ..sync.apply.writes import write_each
from ..sync.desired import present
from ..sync.plan import UPDATED
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, UNCHANGED, unnamed
from .index import SelectorIndex
from .plan import Edit, PodSelection, plan
from .reasons import Labelling

OUTCOMES = (UPDATED, UNCHANGED, SKIPPED, FAILED)


def label_pods(run: Run) -> None:
    selections = _with_namespaces(run.client, run.params, _parse(run.params))
    index = SelectorIndex((each.namespaces, each.selector, each) for each in selections)
    namespaces = {name for each in selections for name in each.namespaces}
    listed = Selection(PODS, labels=run.params["label_selector"])
    edits = scan_namespaces(run.client, listed, namespaces, lambda pod: plan(pod, index))

    updates = [edit for edit in edits if edit.outcome == UPDATED]
    if any(edit.outcome == FAILED for edit in edits):
        updates = [Edit(edit.pod, SKIPPED, Labelling.PLAN_FAILED()) for edit in updates]
    else:
        updates = write_each(
            run,
            "labelling pods",
            updates,
            lambda edit: _write(run.client, edit, index),
            lambda edit, error: Edit(edit.pod, FAILED, unnamed(error, name_of(edit.pod))),
        )

    for edit in [edit for edit in edits if edit.outcome != UPDATED] + updates:
        namespace, name = namespace_of(edit.pod), name_of(edit.pod)
        run.report.record("Pod", namespace, name, edit.outcome, edit.reason)
        if edit.outcome == UPDATED:
            run.report.changes += 1
            before = {section: present(keys) for section, keys in edit.before.items()}
            after = {section: present(keys) for section, keys in edit.after.items()}
            run.report.diff(f"Pod {namespace}/{name}", before, after)
    run.report.details.append(f"  Pods whose labels or annotations change: {run.report.changes}")


def _parse(params: Json) -> list[PodSelection]:
    modes = {"overwrite": params["overwrite"], "absent": params["state"] == "absent"}
    if params["selections"] is None:
        return [PodSelection.parse({**params, "namespaces": None}, "", **modes)]
    return [
        PodSelection.parse(entry, f"selections[{index}].", **modes) for index, entry in enumerate(params["selections"])
    ]


def _with_namespaces(client: Client, params: Json, selections: list[PodSelection]) -> list[PodSelection]:
    """The selections, with the module's namespaces for those that name none."""
    if named := sorted({name for each in selections for name in each.namespaces}):
        require_namespaces(client, named)
    if all(each.namespaces for each in selections):
        return selections
    default = frozenset(require_namespaces(client, params["namespaces"], params["namespace_selector"]))
    return [replace(each, namespaces=each.namespaces or default) for each in selections]


def _write(client: Client, planned: Edit, index: SelectorIndex[PodSelection]) -> Edit:
    """Patch one pod, planning again if it has changed. Returns the edit that was made, or why none was."""
    stub, written = planned.pod, planned

    def change(pod: Json) -> Json | None:
        nonlocal written
        edit = planned if pod is stub else plan(pod, index) or Edit(stub, SKIPPED, Labelling.NO_LONGER_SELECTED())
        if edit.outcome != UNCHANGED:  # with nothing left to do, our own write landed and its reply was lost
            written = edit
        return {"metadata": edit.after} if edit.after else None

    exists = client.update(PODS, stub, change)
    return written if exists else Edit(stub, SKIPPED, Labelling.GONE())
