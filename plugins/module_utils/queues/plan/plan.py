"""From the declared objects and a snapshot to what will be written, in which order, and what is refused."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kueue.api.local_queues import LocalQueue
from ...sync.plan import CHANGES, DELETED, Claim, Step, Verdict, decide
from ...task.report import FAILED, SKIPPED
from ...task.text import some_of
from ..input.manifests import Declaration, Manifest
from ..kinds import Key, Objects
from ..reasons import QueueReason
from .claims import claim_for, declared_policy, is_held_by_import, rules_for
from .edits import Edit, Risk, stages
from .overcommit import overcommits
from .pruning import NAMED_BY_TEMPLATES, in_use
from .risks import find_risks
from .served import as_served
from .snapshot import Snapshot
from .soundness import missing_reference_warning, why_unsound
from .stranding import Stranding


@dataclass(frozen=True, slots=True)
class Plan:
    steps: Mapping[Key, Step]
    # The steps that write, in order.
    stages: tuple[tuple[Key, ...], ...]
    # The cluster's objects once all that is declared is in place.
    after: Objects
    risks: tuple[Risk, ...]
    warnings: tuple[str, ...]
    # Whether the verdict could be another if the snapshot had the cluster's controllers.
    depends_on_controllers: bool


def plan(declaration: Declaration, snapshot: Snapshot, *, prune: bool = False, accepted: Collection[str] = ()) -> Plan:
    """`accepted` has the names of the risks to take."""
    before, declared = snapshot.objects, {manifest.key: manifest for manifest in declaration.manifests}
    steps = {key: _step(manifest, snapshot) for key, manifest in declared.items()}
    after = {**before, **{key: step.after for key, step in steps.items() if step.after}}
    for key in [key for key, step in steps.items() if step.in_place]:
        if reason := why_unsound(declared[key], snapshot, after):
            steps[key] = steps[key].instead(FAILED, reason)

    edits = _edits(steps)
    warnings = _notes(declaration, snapshot, after)
    rules = {kind: rules_for(resource) for kind, resource in snapshot.resources.items()}
    # What an earlier run created, and is no longer declared.
    obsolete = {key for key, obj in before.items() if key not in declared and rules[key.kind].made(obj)}
    strandings = list(Stranding(snapshot, after, edits).risks()) if edits else []
    risks = [
        *find_risks(before, after, edits, snapshot.work),
        *overcommits(before, after, edits, snapshot.work, retired=obsolete if prune else ()),
        *strandings,
    ]
    for risk in risks:
        if risk.code is None:
            warnings.append(f"{risk.effect}.")
        elif str(risk.code) in accepted:
            warnings.append(f"{risk.effect}. The risk {risk.code} is accepted.")
        else:
            reason = risk.code(effect=risk.effect, remedy=risk.remedy)
            steps |= {key: steps[key].instead(FAILED, reason) for key in risk.causes if steps[key].outcome != FAILED}

    kept = in_use(obsolete, after, snapshot) if prune else dict.fromkeys(obsolete, QueueReason.PRUNE_OFF())
    for key in obsolete:
        need = Verdict.LEAVE if key in kept else Verdict.OBSOLETE
        claim = Claim(key.namespace, key.name, {}, need, kept.get(key, QueueReason.UNDECLARED()))
        steps[key] = decide(claim, after[key], rules[key.kind])
    left = {key: obj for key, obj in after.items() if key not in steps or steps[key].outcome != DELETED}
    prunes_a_name = prune and any(key.kind in NAMED_BY_TEMPLATES for key in obsolete)
    order = stages(_edits(steps), before, after)
    return Plan(steps, order, left, tuple(risks), tuple(warnings), prunes_a_name or bool(strandings))


def _edits(steps: Mapping[Key, Step]) -> list[Edit]:
    return [Edit(key, step.before, step.after) for key, step in steps.items() if step.outcome in CHANGES]


def _step(manifest: Manifest, snapshot: Snapshot) -> Step:
    key, live = manifest.key, snapshot.objects.get(manifest.key)
    try:
        if key.kind not in snapshot.resources:
            raise Failure(QueueReason.KIND_NOT_SERVED(place=manifest.place(), kind=key.kind))
        resource = snapshot.resources[key.kind]
        content = as_served(manifest, resource.version, snapshot.schemas[key.kind])
    except Failure as failure:
        return Step(Claim(key.namespace, key.name, {}, Verdict.BROKEN), FAILED, failure.reason, live, live)
    step = decide(claim_for(manifest, content, live), live, rules_for(resource))
    # What is declared must be there when the run has passed.
    return step.instead(FAILED, step.reason) if step.outcome == SKIPPED else step


def _notes(declaration: Declaration, snapshot: Snapshot, after: Objects) -> list[str]:
    """The warnings about what is declared, whether or not this run changes it."""
    subjects: dict[str, list[str]] = defaultdict(list)
    for manifest in declaration.manifests:
        notes = []
        live, policy = snapshot.objects.get(manifest.key), declared_policy(manifest)
        if live and policy and is_held_by_import(live) and policy != LocalQueue(live).policy:
            notes.append("an import holds it, so its stopPolicy is left as it is. Run again once the import has ended.")
        if manifest.key in after and (note := missing_reference_warning(manifest.key, snapshot.objects, after)):
            notes.append(note)
        if manifest.version in snapshot.unserved:
            notes.append(
                f"this cluster does not serve {manifest.version}. The manifest is converted here, but kubectl, "
                "Argo CD and Flux would refuse it."
            )
        for note in notes:
            subjects[note].append(str(manifest.key))
    if declaration.ignored:
        subjects["not applied, since kueue_queues does not manage this kind."] += declaration.ignored
    return [f"{some_of(names)}: {note}" for note, names in subjects.items()]
