"""The risks and warnings that come of where work is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ....kube.quantity import format_quantity
from ....kube.reasons import Reason
from ....task.text import some_of
from ...api.devices import claims_are_free
from ...model.snapshot import Snapshot
from ...reasons.risks import ImportDanger
from ..charging.domains import aware_flavors
from ..steps import Import

_UNPREEMPTIBLE = (
    "it has no topology annotation, so it is charged quota only. Kueue counts its pods on their nodes, but urgent "
    "work that needs those nodes waits and cannot preempt it."
)


def topology_risk(step: Import) -> Reason | None:
    if step.work.is_single_pod or not step.assigned_pods:
        return None
    return ImportDanger.FIXED_ASSIGNMENT()


def spread_risk(step: Import) -> Reason | None:
    errors = "; ".join(_spread(step))
    if not errors:
        return None
    return ImportDanger.SEVERAL_FLAVORS(errors=errors)


def about_placement(steps: Sequence[Import], snapshot: Snapshot) -> Iterator[str]:
    subjects = defaultdict(list)
    for step in steps:
        for note in dict.fromkeys(_notes(step, snapshot)):
            subjects[note].append(step.work.title)
    yield from (f"{some_of(names)}: {note}" for note, names in subjects.items())
    if steps and snapshot.settings.device_mappings and snapshot.catalog.devices.backing is None:
        yield (
            "DeviceClasses may not be listed, so an extended resource that one backs is charged under its own name "
            "and not the mapped one. Allow it; examples/rbac has the roles."
        )


def _notes(step: Import, snapshot: Snapshot) -> Iterator[str]:
    yield from (f"its pods are spread over flavors: {error}." for error in _spread(step))
    for demand, each in zip(step.demands, step.assignments, strict=True):
        aware = aware_flavors(set(each.flavors.values()), snapshot)
        if aware and not each.domains and demand.pods:
            yield _UNPREEMPTIBLE
    if claims_are_free(snapshot.settings) and any("resourceClaims" in each.demand for each in step.work.pod_sets):
        yield "this Kueue charges nothing for resourceClaims, so its devices are outside all quota."


def _spread(step: Import) -> Iterator[str]:
    """Describe each miscount that comes of charging one flavor for pods that are on several."""
    for demand, each in zip(step.demands, step.assignments, strict=True):
        for choice in each.choices:
            for other, count in choice.offers[0].elsewhere:
                amounts = ((name, demand.one_pod[name] * count) for name in choice.resources if demand.one_pod[name])
                error = ", ".join(f"{format_quantity(amount, name)} {name}" for name, amount in amounts)
                yield (
                    f"{choice.offers[0].flavor} is charged for {count} of {demand.count} pods of {demand.name} on "
                    f"{other}, where {error} will look free"
                )
