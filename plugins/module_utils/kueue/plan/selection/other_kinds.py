"""What a plan says about the kinds that must be asked for."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from ....kinds.owners import Ref
from ....kinds.registry import IMPORTABLE, IMPORTED_BY_DEFAULT
from ....kube.pod_resources import pod_requests
from ....kube.quantity import add, format_amounts, times
from ....task.text import some_of
from ...api import marks
from ...model.members import State
from ...model.snapshot import Snapshot
from ..steps import Import

_ON_REQUEST = {(kind.resource.api_version, kind.name) for kind in IMPORTABLE if kind not in IMPORTED_BY_DEFAULT}


def about_unasked(steps: Sequence[Import], snapshot: Snapshot) -> Iterator[str]:
    """Yield a warning on what kinds: [all] would add. It goes by the pods, so it needs no further permission."""
    taken = {member.uid for step in steps for member in step.work.members}
    jobs: set[Ref] = set()
    demands: Counter[str] = Counter()

    def is_queued(ref: Ref) -> bool:
        owner = snapshot.owners.by_uid.get(ref.uid)
        return ref.uid in taken or ref.uid in snapshot.by_owner or bool(owner and owner.labels.get(marks.QUEUE))

    for pod in (work.lead for work in snapshot.works if work.is_single_pod and work.selected):
        chain = snapshot.owners.chain(pod.controller)
        top = next((ref for ref in reversed(chain) if (ref.api_version, ref.kind) in _ON_REQUEST), None)
        if top and pod.state is State.RUNNING and not any(map(is_queued, (pod.ref, *chain))):
            jobs.add(top)
            demands[pod.pod_sets[0].demand] += 1
    if jobs:
        counts = sorted(Counter(ref.kind for ref in jobs).items())
        kinds = ", ".join(f"{count} {kind}s" if count > 1 else f"{count} {kind}" for kind, count in counts)
        total = add(*(times(pod_requests(json.loads(demand)), count) for demand, count in demands.items()))
        amounts = ", ".join(f"{name} {amount}" for name, amount in sorted(format_amounts(total).items()))
        yield (
            f"Setting kinds to [all] would add up to {kinds}: {demands.total()} pod(s) that ask for "
            f"{amounts or 'nothing'}."
        )


def about_operated(steps: Sequence[Import]) -> Iterator[str]:
    """Yield a warning on the jobs whose pod sets Kueue has yet to confirm."""
    if names := [step.work.title for step in steps if step.work.lead.doubt]:
        yield (
            f"{some_of(names)}: a real run first has Kueue confirm its pod sets, with a suspended copy that it deletes "
            "at once. The charge may then differ, or the job be skipped."
        )
