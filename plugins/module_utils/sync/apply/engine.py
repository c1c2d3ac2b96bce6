"""The one routine that brings the objects of any resource into line with the claims on them.

A failed list ends the run before any write. The owner is read again just before each deletion, which carries the
object's UID as a precondition.

A run costs one request for each write, one more for each pruned object, and one for each 500 objects listed.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ...kube.client import CONFLICT_RETRIES, Client, Selection
from ...kube.errors import ConflictError, NotFoundError
from ...kube.objects import Json, name_of, namespace_of, uid_of, version_of
from ...kube.reasons import Reason
from ...kube.resources import Resource
from ...kube.scope import scan_namespaces
from ...kube.transport import backoff
from ...task.module import Run
from ...task.report import FAILED, SKIPPED, UNCHANGED, unnamed
from ..desired import Desired, merge_patch
from ..plan import CHANGES, CREATED, DELETED, UPDATED, Claim, Existing, Rules, Step, decide, plan
from ..reasons import Syncing
from ..report import report_steps
from .writes import write_each

# Asked just before an object is pruned: why to keep it after all, if so.
Recheck = Callable[[Client, Claim], Reason | None]


def read_existing(client: Client, resource: Resource, namespaces: Collection[str] = ("",)) -> Existing:
    """List the objects of a resource, by namespace and name.

    Call it before listing the owners. Then an owner that is missing was deleted, and is not just new.
    """
    found = scan_namespaces(client, Selection(resource), namespaces, _without_status)
    return {(namespace_of(obj), name_of(obj)): obj for obj in found}


def sync(run: Run, rules: Rules, claims: Iterable[Claim], existing: Existing, recheck: Recheck) -> list[Step]:
    """Plan, write and report. The steps say what became of each claim, or in a dry run what would."""
    run.check_stop()
    steps = plan(claims, existing, rules)
    # A deletion may free a name that another owner is waiting for.
    for outcomes in ((DELETED,), (CREATED, UPDATED)):
        steps = apply(run, rules, steps, outcomes, recheck)
    report_steps(run.report, rules, steps, diff=run.wants_diff)
    return steps


def apply(run: Run, rules: Rules, steps: list[Step], outcomes: Collection[str], recheck: Recheck) -> list[Step]:
    """Write the steps with these outcomes in parallel, and return all steps. To order writes, call it per stage."""
    if run.dry_run:
        return steps
    return [step for step in steps if step.outcome not in outcomes] + write_each(
        run,
        f"writing {rules.resource.plural}",
        [step for step in steps if step.outcome in outcomes],
        lambda step: _write_step(run, rules, step, recheck),
        lambda step, error: step.instead(FAILED, unnamed(error, step.claim.name)),
    )


def _write_step(run: Run, rules: Rules, step: Step, recheck: Recheck) -> Step:
    """Write one step and return its result. If the object has changed since the plan, read it and decide anew."""
    claim, attempt = step.claim, 0
    perhaps_done: Step | None = None
    while step.outcome in CHANGES:
        try:
            return _delete(run.client, rules, step, recheck) if step.outcome == DELETED else _put(run, rules, step)
        except (ConflictError, NotFoundError) as error:
            overtaken = isinstance(error, ConflictError) or step.outcome == UPDATED
            if not overtaken or attempt == CONFLICT_RETRIES:
                raise
            if error.may_have_landed:
                perhaps_done = step
        run.check_stop()
        time.sleep(backoff(attempt - 1) if attempt else 0)
        attempt += 1
        fresh = run.client.get(rules.resource, *claim.key)
        step = decide(claim, fresh and _without_status(fresh), rules)
    # What we met may be our own write, whose reply was lost.
    if perhaps_done is not None:
        was_deletion = perhaps_done.after is None
        landed = step.before is None if was_deletion else step.in_place
        if landed:
            return replace(perhaps_done, after=step.after)
    return step


def _delete(client: Client, rules: Rules, step: Step, recheck: Recheck) -> Step:
    claim, obj = step.claim, step.before or {}
    if not rules.absent and (reason := recheck(client, claim)):
        return step.instead(SKIPPED, reason)
    deleted = client.delete(rules.resource, *claim.key, uid=uid_of(obj), resource_version=version_of(obj))
    return step if deleted else Step(claim, UNCHANGED, Syncing.ALREADY_GONE(kind=rules.resource.kind))


def _put(run: Run, rules: Rules, step: Step) -> Step:
    """Create or patch the step's object, and warn if the server does not keep a field as written."""
    claim = step.claim
    if step.before is None:
        stored = run.client.create(rules.resource, step.after or {}, field_manager=rules.field_manager)
    else:
        patch = merge_patch(step.before, step.after)
        patch.setdefault("metadata", {})["resourceVersion"] = version_of(step.before)
        stored = run.client.patch(rules.resource, *claim.key, patch, field_manager=rules.field_manager)
    if isinstance(claim.need, Desired) and (lost := claim.need.drift(stored)):
        run.report.warn(
            f"The server did not keep {', '.join(lost)} of a {rules.resource.kind} as written, so every run will "
            "write it again. Upgrade the CRD if it lacks the field, or look for a webhook that changes it."
        )
    return replace(step, after=_without_status(stored))


def _without_status(obj: Json) -> Json:
    """The object without its status, which no plan depends on."""
    return {key: value for key, value in obj.items() if key != "status"}
