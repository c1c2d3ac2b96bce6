"""From the declared objects and a snapshot to what will be written, in which order, and what is refused."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kueue.api.local_queues import LocalQueue
from ...sync.plan import CHANGES, DELETED, Claim, Step, Verdict, decide
from ...task.report import FAILED, SKIPPED
from ...task.text import some_of
from ..input.manifests import Declaration, Manifest
from ..input.options import Options
from ..kinds import Key, Objects
from .claims import claim_for, declared_policy, is_held_by_import, rules_for
from .edits import Edit
from .order import stages
from .pruning import in_use
from .risks import Risk, find_risks
from .served import as_served
from .snapshot import Snapshot
from .soundness import doubts, fault


@dataclass(frozen=True, slots=True)
class Plan:
    steps: Mapping[Key, Step]
    # The steps that write, in order.
    stages: tuple[tuple[Key, ...], ...]
    # The cluster's objects once all that is declared is in place.
    after: Objects
    risks: tuple[Risk, ...]
    warnings: tuple[str, ...]

    @property
    def refused(self) -> bool:
        return any(step.outcome == FAILED for step in self.steps.values())


def plan(declaration: Declaration, snapshot: Snapshot, options: Options) -> Plan:
    before, declared = snapshot.objects, {manifest.key: manifest for manifest in declaration.manifests}
    notes: dict[str, list[str]] = defaultdict(list)
    steps = {}
    for key, manifest in declared.items():
        steps[key], dropped = _step(manifest, snapshot)
        for path in dropped:
            version = snapshot.resources[key.kind].version
            notes[f"{key.kind} has no {path} in this cluster's {version}, so it is left out."].append(
                manifest.place(path)
            )
    after = {**before, **{key: step.after for key, step in steps.items() if step.after}}
    for key in [key for key, step in steps.items() if step.in_place]:
        if problem := fault(key, before, after, snapshot.namespaces):
            steps[key] = steps[key].instead(FAILED, f"{declared[key].place()}: {problem}")
        for doubt in (*doubts(key, before, after), *_overruled(declared[key], before)):
            notes[doubt].append(str(key))

    changed = [Edit(key, step.before, step.after) for key, step in steps.items() if step.outcome in CHANGES]
    risks = find_risks(before, after, changed, snapshot.work)
    warnings = [f"{some_of(subjects)}: {note}" for note, subjects in notes.items()]
    for risk in risks:
        if risk.name and risk.name not in options.accepted:
            reason = f"{risk.effect}. {risk.remedy}, or add {risk.name} to accept_risks."
            steps |= {key: steps[key].instead(FAILED, reason) for key in risk.causes if steps[key].outcome != FAILED}
        else:
            warnings.append(f"{risk.effect}." + (f" The risk {risk.name} is accepted." if risk.name else ""))
    if declaration.ignored:
        warnings.append(f"{some_of(declaration.ignored)}: not applied, since it is no kind of queue.")

    steps |= _removals(declared, after, snapshot, options)
    writes = [Edit(key, step.before, step.after) for key, step in steps.items() if step.outcome in CHANGES]
    left = {key: obj for key, obj in after.items() if key not in steps or steps[key].outcome != DELETED}
    return Plan(steps, stages(writes, before, after), left, tuple(risks), tuple(warnings))


def _step(manifest: Manifest, snapshot: Snapshot) -> tuple[Step, tuple[str, ...]]:
    key, live = manifest.key, snapshot.objects.get(manifest.key)
    try:
        if key.kind not in snapshot.resources:
            raise Failure(
                f"{manifest.place()}: this cluster's Kueue serves no {key.kind}. Upgrade it, or leave it out."
            )
        resource = snapshot.resources[key.kind]
        served = as_served(manifest, resource.version, snapshot.schemas[key.kind])
    except Failure as failure:
        return Step(Claim(key.namespace, key.name, {}, Verdict.BROKEN), FAILED, str(failure), live, live), ()
    step = decide(claim_for(manifest, served.content, live), live, rules_for(resource))
    # What is declared must be there when the run has passed.
    return step.instead(FAILED, step.reason) if step.outcome == SKIPPED else step, served.dropped


def _overruled(manifest: Manifest, before: Objects) -> Iterator[str]:
    live, wanted = before.get(manifest.key), declared_policy(manifest)
    if live and wanted and is_held_by_import(live) and wanted != LocalQueue(live).policy:
        yield "an import holds it, so its stopPolicy is left as it is. Run again once the import has released it."


def _removals(
    declared: Mapping[Key, Manifest], after: Objects, snapshot: Snapshot, options: Options
) -> dict[Key, Step]:
    rules = {kind: rules_for(resource) for kind, resource in snapshot.resources.items()}
    obsolete = {key for key, obj in after.items() if key not in declared and rules[key.kind].made(obj)}
    if options.prune:
        kept = in_use(obsolete, after, snapshot.work)
    else:
        kept = dict.fromkeys(obsolete, "It is no longer declared, but stays since prune is off.")
    steps = {}
    for key in obsolete:
        need = Verdict.LEAVE if key in kept else Verdict.OBSOLETE
        claim = Claim(key.namespace, key.name, {}, need, kept.get(key, "It is no longer declared."))
        steps[key] = decide(claim, after[key], rules[key.kind])
    return steps
