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
from .overcommit import overcommits
from .pruning import NAMED_BY_TEMPLATES, in_use
from .risk import Risk
from .risks import find_risks
from .served import as_served
from .snapshot import Snapshot
from .soundness import doubt, fault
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

    @property
    def refused(self) -> bool:
        return any(step.outcome == FAILED for step in self.steps.values())


def plan(declaration: Declaration, snapshot: Snapshot, options: Options) -> Plan:
    before, declared = snapshot.objects, {manifest.key: manifest for manifest in declaration.manifests}
    steps = {key: _step(manifest, snapshot) for key, manifest in declared.items()}
    after = {**before, **{key: step.after for key, step in steps.items() if step.after}}
    for key in [key for key, step in steps.items() if step.in_place]:
        if problem := fault(key, snapshot, after):
            steps[key] = steps[key].instead(FAILED, f"{declared[key].place()}: {problem}")

    edits = _edits(steps)
    warnings = _notes(declaration, snapshot, after)
    obsolete = _obsolete(declared, snapshot)
    strandings = list(Stranding(snapshot, after, edits).risks()) if edits else []
    risks = [
        *find_risks(before, after, edits, snapshot.work),
        *overcommits(before, after, edits, snapshot.work, retired=obsolete if options.prune else ()),
        *strandings,
    ]
    for risk in risks:
        if risk.name and risk.name not in options.accepted:
            reason = f"{risk.effect}. {risk.remedy}, or add {risk.name} to accept_risks."
            steps |= {key: steps[key].instead(FAILED, reason) for key in risk.causes if steps[key].outcome != FAILED}
        else:
            warnings.append(f"{risk.effect}." + (f" The risk {risk.name} is accepted." if risk.name else ""))

    steps |= _removals(obsolete, after, snapshot, options)
    left = {key: obj for key, obj in after.items() if key not in steps or steps[key].outcome != DELETED}
    prunes_a_name = options.prune and any(key.kind in NAMED_BY_TEMPLATES for key in obsolete)
    order = stages(_edits(steps), before, after)
    return Plan(steps, order, left, tuple(risks), tuple(warnings), prunes_a_name or bool(strandings))


def _edits(steps: Mapping[Key, Step]) -> list[Edit]:
    return [Edit(key, step.before, step.after) for key, step in steps.items() if step.outcome in CHANGES]


def _step(manifest: Manifest, snapshot: Snapshot) -> Step:
    key, live = manifest.key, snapshot.objects.get(manifest.key)
    try:
        if key.kind not in snapshot.resources:
            raise Failure(
                f"{manifest.place()}: this cluster's Kueue serves no {key.kind}. Upgrade it, or leave it out."
            )
        resource = snapshot.resources[key.kind]
        content = as_served(manifest, resource.version, snapshot.schemas[key.kind])
    except Failure as failure:
        return Step(Claim(key.namespace, key.name, {}, Verdict.BROKEN), FAILED, str(failure), live, live)
    step = decide(claim_for(manifest, content, live), live, rules_for(resource))
    # What is declared must be there when the run has passed.
    return step.instead(FAILED, step.reason) if step.outcome == SKIPPED else step


def _notes(declaration: Declaration, snapshot: Snapshot, after: Objects) -> list[str]:
    """The warnings about what is declared, whether or not this run changes it."""
    subjects: dict[str, list[str]] = defaultdict(list)
    for manifest in declaration.manifests:
        notes = list(_overruled(manifest, snapshot.objects))
        if manifest.key in after and (note := doubt(manifest.key, snapshot.objects, after)):
            notes.append(note)
        if manifest.version in snapshot.unserved:
            notes.append(
                f"this cluster does not serve {manifest.version}. The manifest is converted here, but kubectl, "
                "Argo CD and Flux would refuse it."
            )
        for note in notes:
            subjects[note].append(str(manifest.key))
    if declaration.ignored:
        subjects["not applied, since it is no kind of queue."] += declaration.ignored
    return [f"{some_of(names)}: {note}" for note, names in subjects.items()]


def _overruled(manifest: Manifest, before: Objects) -> Iterator[str]:
    """A warning if an import's hold keeps the manifest's stopPolicy from being written."""
    live, wanted = before.get(manifest.key), declared_policy(manifest)
    if live and wanted and is_held_by_import(live) and wanted != LocalQueue(live).policy:
        yield "an import holds it, so its stopPolicy is left as it is. Run again once the import has released it."


def _obsolete(declared: Mapping[Key, Manifest], snapshot: Snapshot) -> set[Key]:
    """The objects that an earlier run created, and that are no longer declared."""
    rules = {kind: rules_for(resource) for kind, resource in snapshot.resources.items()}
    return {key for key, obj in snapshot.objects.items() if key not in declared and rules[key.kind].made(obj)}


def _removals(obsolete: set[Key], after: Objects, snapshot: Snapshot, options: Options) -> dict[Key, Step]:
    if options.prune:
        kept = in_use(obsolete, after, snapshot)
    else:
        kept = dict.fromkeys(obsolete, "It is no longer declared, but stays since prune is off.")
    steps = {}
    for key in obsolete:
        need = Verdict.LEAVE if key in kept else Verdict.OBSOLETE
        claim = Claim(key.namespace, key.name, {}, need, kept.get(key, "It is no longer declared."))
        steps[key] = decide(claim, after[key], rules_for(snapshot.resources[key.kind]))
    return steps
