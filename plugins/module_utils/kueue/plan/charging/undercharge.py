"""Jobs whose pods ask for more than Kueue charges. Kueue goes by a job's spec, which need not say what runs."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ....kube.pod_resources import pod_requests
from ....kube.quantity import Amounts, add, format_quantity, parse_quantity, times
from ....task.text import MOST_ROWS
from ...api.usage import charged
from ...input.options import Options
from ...model.members import Member, State
from ...model.snapshot import Snapshot
from ...model.work import Work
from ..steps import Import
from .forecast import taken_by


@dataclass(frozen=True, slots=True)
class Undercharge:
    work: Work
    # Of the resources that are short: what its running pods ask for, and what its Workload is charged.
    running: Amounts
    charge: Amounts


def undercharges(snapshot: Snapshot, steps: Sequence[Import], options: Options) -> list[Undercharge]:
    """Find the undercharged among the selected jobs that have an admitted Workload, or get one from these steps."""
    planned = {step.work.subject: step for step in steps if step.needs_admission and not step.work.kind.is_pod}
    found = []
    for work in snapshot.works:
        if not (work.selected and work.pods) or work.kind.is_pod:
            continue
        if work.subject in planned:
            taken = taken_by([planned[work.subject]])
            amounts = [{resource: amount} for (_queue, _flavor, resource), amount in taken.items()]
        elif admitted := [each for each in snapshot.workloads_of(work) if not each.trouble]:
            amounts = [{resource: parse_quantity(amount)} for _flavor, resource, amount in admitted[0].usage]
        else:
            continue
        if undercharge := _compare(work, add(*amounts), snapshot, options):
            found.append(undercharge)
    return found


def running_pods_of(work: Work) -> list[Member]:
    return [pod for pod in work.pods if pod.kind.is_pod and pod.node and pod.state is State.RUNNING]


def about_undercharges(found: Sequence[Undercharge]) -> Iterator[str]:
    for each in found[:MOST_ROWS]:
        figures = ", ".join(
            f"{format_quantity(amount, name)} {name} and are charged {format_quantity(each.charge[name], name)}"
            for name, amount in each.running.items()
        )
        yield (
            f"{each.work.kind.name} {each.work.title}: its pods ask for {figures}. Kueue charges what the spec says, "
            "so the rest is outside all quota. An edit of the spec would restart it once it is imported."
        )
    if len(found) > MOST_ROWS:
        yield f"The pods of {len(found) - MOST_ROWS} more jobs ask for more than they are charged."


def _compare(work: Work, charge: Amounts, snapshot: Snapshot, options: Options) -> Undercharge | None:
    settings = snapshot.settings
    excluded = settings.excluded_prefixes if options.excluded_prefixes is None else options.excluded_prefixes
    running: Amounts = {}
    for demand, count in Counter(pod.demand for pod in running_pods_of(work)).items():
        one_pod = charged(pod_requests(json.loads(demand)), excluded, settings.transformations, settings.version)
        running = add(running, times(one_pod, count))
    if settings.device_mappings or settings.ignores_uncovered:
        # A resource may then be charged under another name, or not at all, on purpose.
        running = {name: amount for name, amount in running.items() if name in charge}
    short = {name: amount for name, amount in sorted(running.items()) if amount > charge.get(name, 0)}
    if not short:
        return None
    return Undercharge(work, short, {name: charge.get(name, Fraction(0)) for name in short})
