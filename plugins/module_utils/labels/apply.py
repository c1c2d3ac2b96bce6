"""The pod_labels module: read the pods, plan each one's edit, and patch those that differ."""

from __future__ import annotations

from dataclasses import replace

from ..kube.client import Client, Selection
from ..kube.errors import Failure
from ..kube.namespaces import require_namespaces
from ..kube.objects import Json, name_of, namespace_of, stub_of
from ..kube.resources import PODS
from ..kube.scope import scan_namespaces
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

    def digest(pod: Json) -> tuple[Json, Edit] | None:
        # Thousands of whole pods would not fit in memory.
        edit = plan(pod, index)
        return (stub_of(pod), edit) if edit else None

    found = scan_namespaces(run.client, Selection(PODS, labels=run.params["label_selector"]), namespaces, digest)
    plan_failed = any(edit.outcome == FAILED for _stub, edit in found)
    tick_progress = run.progress.meter("labelling pods", sum(edit.outcome == UPDATED for _stub, edit in found))

    def settle(stub: Json, edit: Edit) -> tuple[Json, Edit]:
        if edit.after and plan_failed:
            return stub, Edit(SKIPPED, Labelling.PLAN_FAILED())
        if run.dry_run or not edit.after:
            return stub, edit
        tick_progress()
        return stub, _write(run, stub, edit, index)

    for stub, edit in run.client.each(lambda pod: settle(*pod), found):
        namespace, name = namespace_of(stub), name_of(stub)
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


def _write(run: Run, stub: Json, planned: Edit, index: SelectorIndex[PodSelection]) -> Edit:
    """Patch one pod, planning again if it has changed. Returns the edit that was made, or why none was."""
    written = planned

    def change(pod: Json) -> Json | None:
        nonlocal written
        edit = planned if pod is stub else plan(pod, index) or Edit(SKIPPED, Labelling.NO_LONGER_SELECTED())
        if edit.outcome != UNCHANGED:  # with nothing left to do, our own write landed and its reply was lost
            written = edit
        return {"metadata": edit.after} if edit.after else None

    try:
        run.check_stop()
        exists = run.client.update(PODS, stub, change)
    except Failure as failure:
        return Edit(FAILED, unnamed(failure.reason, name_of(stub)))
    return written if exists else Edit(SKIPPED, Labelling.GONE())
