"""The pod_labels module: read the pods, plan each one's edit, and patch those that differ."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..kube.client import Client, Selection
from ..kube.errors import Failure
from ..kube.namespaces import require_namespaces
from ..kube.objects import Json, name_of, namespace_of, stub_of
from ..kube.resources import PODS
from ..kube.scope import scan_namespaces
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, UNCHANGED, without_name
from .plan import Edit, Wish, Wishes

UPDATED = "updated"
OUTCOMES = (UPDATED, UNCHANGED, SKIPPED, FAILED)


@dataclass(frozen=True, slots=True)
class _Found:
    # Thousands of whole pods would not fit in memory.
    stub: Json
    edit: Edit


def label_pods(run: Run) -> None:
    wishes = Wishes(_placed(run.client, run.params, _parse(run.params)))

    def digest(pod: Json) -> _Found | None:
        edit = wishes.plan(pod)
        return _Found(stub_of(pod), edit) if edit else None

    found = scan_namespaces(run.client, Selection(PODS, labels=run.params["label_selector"]), wishes.namespaces, digest)
    plan_failed = any(pod.edit.error for pod in found)
    advance = run.progress.meter("labelling pods", sum(bool(pod.edit.after) for pod in found))

    def settle(pod: _Found) -> Edit:
        if pod.edit.after and plan_failed:
            return Edit(skip="Another pod failed the plan, so nothing was written.")
        if run.dry_run or not pod.edit.after:
            return pod.edit
        advance()
        return _write(run, pod, wishes)

    for pod, edit in zip(found, run.client.each(settle, found), strict=True):
        namespace, name = namespace_of(pod.stub), name_of(pod.stub)
        outcome = FAILED if edit.error else SKIPPED if edit.skip else UPDATED if edit.after else UNCHANGED
        run.report.record("Pod", namespace, name, outcome, edit.error or edit.skip)
        if outcome == UPDATED:
            run.report.changes += 1
            run.report.diff(f"Pod {namespace}/{name}", _set_keys(edit.before), _set_keys(edit.after))
    run.report.details.append(f"  Pods whose labels or annotations change: {run.report.changes}")


def _parse(params: Json) -> list[Wish]:
    modes = {"overwrite": params["overwrite"], "absent": params["state"] == "absent"}
    if params["selections"] is None:
        return [Wish.parse({**params, "namespaces": None}, "", **modes)]
    return [Wish.parse(entry, f"selections[{index}].", **modes) for index, entry in enumerate(params["selections"])]


def _placed(client: Client, params: Json, wishes: list[Wish]) -> list[Wish]:
    """The wishes, with the module's namespaces for those that name none."""
    if named := sorted({name for wish in wishes for name in wish.namespaces}):
        require_namespaces(client, named)
    if all(wish.namespaces for wish in wishes):
        return wishes
    default = frozenset(require_namespaces(client, params["namespaces"], params["namespace_selector"]))
    return [replace(wish, namespaces=wish.namespaces or default) for wish in wishes]


def _write(run: Run, found: _Found, wishes: Wishes) -> Edit:
    written = found.edit

    def change(pod: Json) -> Json | None:
        nonlocal written
        edit = found.edit if pod is found.stub else wishes.plan(pod) or Edit(skip="It no longer matches.")
        if edit != Edit():  # with nothing left to do, our own write landed and its reply was lost
            written = edit
        return {"metadata": edit.after} if edit.after else None

    try:
        run.check_stop()
        exists = run.client.update(PODS, found.stub, change)
    except Failure as failure:
        return Edit(error=without_name(str(failure), name_of(found.stub)))
    return written if exists else Edit(skip="It is gone.")


def _set_keys(sections: Json) -> Json:
    return {
        section: {key: value for key, value in keys.items() if value is not None} for section, keys in sections.items()
    }
