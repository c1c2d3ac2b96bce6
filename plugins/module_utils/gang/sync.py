"""The one routine that brings PodGroups of either API, and budgets, into line with their owners' claims."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..kube.client import CONFLICT_RETRIES, Client, Selection
from ..kube.errors import ApiError, Failure
from ..kube.namespaces import require_namespaces
from ..kube.objects import Json, uid_of, version_of
from ..kube.resources import Resource
from ..kube.scope import SCOPE_ARGS, scan_namespaces
from ..kube.transport import backoff
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, UNCHANGED, without_name
from .blueprint import Blueprint, merge_patch
from .owners import is_idle_or_gone
from .plan import CREATED, DELETED, UPDATED, Claim, Rules, Step, decide, plan
from .reporting import report_steps
from .writes import write_each

SYNC_ARGS: Json = {
    **SCOPE_ARGS,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "prune": {"type": "bool", "default": True},
}


def rules_for(run: Run, resource: Resource, maker: str) -> Rules:
    return Rules(resource, maker, absent=run.params["state"] == "absent", prune=run.params["prune"])


def read_namespaces(run: Run) -> list[str]:
    names = require_namespaces(run.client, run.params["namespaces"], run.params["namespace_selector"])
    if not names:
        run.report.warn("namespace_selector matches no namespace.")
    return names


def read_existing(client: Client, resource: Resource, namespaces: Collection[str]) -> list[Json]:
    """Call it before listing the owners. Then an owner that is missing was deleted, and is not just new."""
    return scan_namespaces(client, Selection(resource), namespaces, _trimmed)


def sync(run: Run, rules: Rules, claims: Iterable[Claim], existing: list[Json]) -> list[Step]:
    """Plan, write and report. The steps say what became of each claim, or in a dry run what would."""
    run.check_stop()
    steps = plan(claims, existing, rules)
    if not run.dry_run:
        # A deletion may free a name that another owner is waiting for.
        for outcomes in ((DELETED,), (CREATED, UPDATED)):
            due = [step for step in steps if step.outcome in outcomes]
            steps = [step for step in steps if step.outcome not in outcomes] + _take_all(run, rules, due)
    report_steps(run, rules.resource.kind, steps)
    return steps


def _take_all(run: Run, rules: Rules, steps: list[Step]) -> list[Step]:
    results = write_each(run, f"writing {rules.resource.plural}", lambda step: _take(run, rules, step), steps)
    return [
        step.instead(FAILED, without_name(str(result), step.claim.name)) if isinstance(result, Failure) else result
        for step, result in zip(steps, results, strict=True)
    ]


def _take(run: Run, rules: Rules, step: Step) -> Step:
    """Write it. If the object is no longer as the plan saw it, look again and decide anew."""
    claim, attempt = step.claim, 0
    perhaps_done: Step | None = None
    while step.outcome in (CREATED, UPDATED, DELETED):
        try:
            return _delete(run.client, rules, step) if step.outcome == DELETED else _put(run, rules, step)
        except ApiError as error:
            overtaken = error.conflict or (error.not_found and step.outcome == UPDATED)
            if not overtaken or attempt == CONFLICT_RETRIES:
                raise
            if error.may_have_landed:
                perhaps_done = step
        run.check_stop()
        time.sleep(backoff(attempt - 1) if attempt else 0)
        attempt += 1
        fresh = run.client.get(rules.resource, claim.namespace, claim.name)
        step = decide(claim, fresh and _trimmed(fresh), rules)
    # What we met may be our own write, whose reply was lost.
    landed = perhaps_done is not None and (step.before is None if perhaps_done.after is None else step.in_place)
    return replace(perhaps_done, after=step.after) if perhaps_done and landed else step


def _delete(client: Client, rules: Rules, step: Step) -> Step:
    claim, obj = step.claim, step.before or {}
    if not rules.absent and not is_idle_or_gone(client, claim.namespace, claim.owner):
        return step.instead(SKIPPED, "The owner became active again during the run.")
    deleted = client.delete(
        rules.resource, claim.namespace, claim.name, uid=uid_of(obj), resource_version=version_of(obj)
    )
    return step if deleted else Step(claim, UNCHANGED, "It was gone already.")


def _put(run: Run, rules: Rules, step: Step) -> Step:
    claim = step.claim
    if step.before is None:
        stored = run.client.create(rules.resource, step.after or {})
    else:
        patch = merge_patch(step.before, step.after)
        patch.setdefault("metadata", {})["resourceVersion"] = version_of(step.before)
        stored = run.client.patch(rules.resource, claim.namespace, claim.name, patch)
    if isinstance(claim.need, Blueprint) and (lost := claim.need.drift(stored)):
        run.report.warn(
            f"The server did not keep {', '.join(lost)} of a {rules.resource.kind} as written, so every run will "
            "write it again. Upgrade the CRD if it lacks the field, or look for a webhook that changes it."
        )
    return replace(step, after=_trimmed(stored))


def _trimmed(obj: Json) -> Json:
    metadata = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
    return {"metadata": metadata, "spec": obj.get("spec") or {}}
