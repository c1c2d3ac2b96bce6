"""The writes of one stage, and their dry runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...kube.errors import ApiError
from ...kube.objects import Json, annotations_of
from ...kube.resources import Resource
from ...kueue.api import marks
from ...sync.apply.engine import apply
from ...sync.desired import merge_patch
from ...sync.plan import CHANGES, CREATED, DELETED, UPDATED, Step
from ...task.module import Run
from ...task.report import FAILED, without_name
from ..kinds import Key
from ..plan.claims import changed_fields, rules_for
from ..plan.plan import Plan

Steps = dict[Key, Step]
_OVERTAKEN = "Someone changed it after the plan was made. Run again."


@dataclass(frozen=True, slots=True)
class Writer:
    run: Run
    resources: Mapping[str, Resource]

    def try_out(self, plan: Plan) -> Steps:
        """The steps that the server or a webhook would refuse, as failures."""
        keys = [key for key, step in plan.steps.items() if step.outcome in (CREATED, UPDATED)]
        verdicts = self.run.client.each(lambda key: self._refusal(key, plan.steps[key]), keys)
        return {key: plan.steps[key].instead(FAILED, why) for key, why in zip(keys, verdicts, strict=True) if why}

    def prune(self, stage: Steps, fresh: Plan) -> Steps:
        """Delete those objects of a stage that a fresh plan would delete too. Returns the steps as they ended."""
        kept = {key: fresh.steps[key] for key in stage if key in fresh.steps and fresh.steps[key].outcome != DELETED}
        return stage | kept | self.write({key: step for key, step in stage.items() if key not in kept})

    def write(self, stage: Steps) -> Steps:
        """Write one stage, and return its steps as they ended."""
        if not stage:
            return {}
        kind = next(iter(stage)).kind

        def objection(before: Json | None, after: Json | None) -> str:
            """Why not to retry after a conflict, if so. A new status is fine, but the plan did not judge a new spec."""
            metadata = (after or {})["metadata"]
            planned = stage[Key(kind, metadata["name"], metadata.get("namespace", ""))].before
            holds = {annotations_of(side or {}).get(marks.HOLD) for side in (planned, before)}
            same = (planned is None) == (before is None) and not changed_fields(planned, before) and len(holds) == 1
            return "" if same else _OVERTAKEN

        rules = replace(rules_for(self.resources[kind]), objection=objection)
        taken = apply(self.run, rules, list(stage.values()), CHANGES, lambda _client, _claim: "")
        return {Key(kind, step.claim.name, step.claim.namespace): step for step in taken}

    def _refusal(self, key: Key, step: Step) -> str:
        """Why the server refuses the step as a dry run; empty if it does not, or if that cannot be told."""
        client, resource = self.run.client, self.resources[key.kind]
        self.run.check_stop()
        try:
            if step.before is None:
                client.create(resource, step.after or {}, dry_run=True)
            else:
                client.patch(resource, key.namespace, key.name, merge_patch(step.before, step.after), dry_run=True)
        except ApiError as error:
            if not error.refused:
                raise
            if error.conflict or (error.not_found and step.before):
                return ""  # The second read will show what has changed.
            if not (self.run.dry_run and error.forbidden and " cannot " in error.detail):
                return without_name(str(error), key.name)
            self.run.report.warn(
                "This account may not try the writes as dry runs, so the server may yet refuse what the plan allows."
            )
        return ""
