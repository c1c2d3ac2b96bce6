"""Trying a run's writes as server-side dry runs, so that RBAC and webhooks refuse before anything is written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from ..kube.errors import ApiError, Failure
from ..kube.objects import Json, format_time, labels_of
from ..kube.resources import JOBS
from . import manifests, marks
from .exemption import refusal_explained, refused_by_kueue
from .hold import hold_patch
from .kinds.base import Kind
from .manifests import Task
from .marking import Marker
from .members import Member
from .session import Session

# A refusal is taken to hold for all work of that kind in that namespace.
Place = tuple[str, Kind]
Trial = tuple[Place, Callable[[], object]]


@dataclass(frozen=True, slots=True)
class Sample:
    member: Member
    patch: Json

    @property
    def place(self) -> Place:
        return self.member.namespace, self.member.kind


def pick_samples(patches: Iterable[tuple[Member, Json | None]]) -> list[Sample]:
    """One for each place; if possible one that changes the queue label, which is what Kueue's webhook minds."""
    chosen: dict[Place, Sample] = {}
    for sample in (Sample(member, patch) for member, patch in patches if patch):
        if sample.place not in chosen or marks.QUEUE not in chosen[sample.place].patch["metadata"]["labels"]:
            chosen[sample.place] = sample
    return list(chosen.values())


def probe_marks(marker: Marker, samples: Sequence[Sample], *, may_exempt: bool) -> dict[Place, str]:
    """The refusals that stand. Those that an exemption lifts are noted as its needs."""
    refused_by_hook: list[Member] = []

    def attempt(sample: Sample) -> None:
        member = sample.member
        try:
            marker.try_out(member, sample.patch)
        except ApiError as error:
            if not refused_by_kueue(error, member.kind):
                raise
            if not may_exempt:
                raise RefusedError(refusal_explained(member.kind)) from None
            refused_by_hook.append(member)

    refusals = _refusals(marker.session, [(sample.place, partial(attempt, sample)) for sample in samples])
    for member in refused_by_hook:
        marker.exemption.needs.setdefault(member.kind.hook, set()).add(member.namespace)
    if marker.exemption.needs:
        marker.exemption.add(dry_run=True)
    return refusals


def probe_under_exemption(marker: Marker, samples: Sequence[Sample]) -> dict[Place, str]:
    """Kueue's refusal may have hidden another."""
    needs = marker.exemption.needs
    exempted = [sample for sample in samples if sample.member.namespace in needs.get(sample.member.kind.hook, ())]
    return _refusals(marker.session, [(s.place, partial(marker.await_exemption, s.member, s.patch)) for s in exempted])


def probe_handover(session: Session, tasks: Sequence[Task]) -> dict[Place, str]:
    client, now = session.client, format_time(session.client.now())
    samples = {
        (task.work.namespace, task.work.kind): task for task in sorted(tasks, key=lambda task: not task.existing)
    }

    def attempt(task: Task) -> None:
        if task.needs_admission:
            # The server authorises before it looks, so "not found" and "exists" both mean that the write is allowed.
            _allowed(
                partial(client.create, session.workloads, manifests.workload(task, session.workloads), dry_run=True)
            )
            status = manifests.admission(task, session.workloads, now, {})
            manager = manifests.ADMISSION_MANAGER
            _allowed(partial(client.apply_status, session.workloads, status, field_manager=manager, dry_run=True))
        _allowed(partial(client.delete, session.workloads, *task.workload_key, uid="none", dry_run=True))
        if session.options.hold_queues:
            probe_queue(session, task.queue_key, stop=True)

    return _refusals(session, [(place, partial(attempt, task)) for place, task in samples.items()])


def probe_removal(session: Session, samples: dict[Place, tuple[tuple[str, str], tuple[str, str]]]) -> dict[Place, str]:
    """Each sample is the key of a Workload and that of its queue."""

    def attempt(workload: tuple[str, str], queue: tuple[str, str]) -> None:
        _allowed(partial(session.client.delete, session.workloads, *workload, uid="none", dry_run=True))
        probe_queue(session, queue, stop=False)

    return _refusals(session, [(place, partial(attempt, *keys)) for place, keys in samples.items()])


def suspends_unlabelled_jobs(session: Session, namespace: str) -> bool | None:
    """What the running Kueue does to a new Job, which its ConfigMap may no longer say. None if that cannot be told."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "probe"}]}
    metadata = {"namespace": namespace, "generateName": "batchops-probe-"}
    job = {"apiVersion": JOBS.api_version, "kind": JOBS.kind, "metadata": metadata, "spec": {"template": {"spec": pod}}}
    try:
        created = session.client.create(JOBS, job, dry_run=True)
    except ApiError as error:
        if not error.refused:
            raise
        return None
    # A LocalQueue named "default" gets it a queue label, and so a suspension of its own.
    return None if marks.QUEUE in labels_of(created) else bool(created["spec"].get("suspend"))


def probe_queue(session: Session, key: tuple[str, str], *, stop: bool) -> None:
    if queue := session.kueue.queues.items.get(key):
        patch = hold_patch(queue, session.id, format_time(session.client.now()), stop=stop)
        # Without the tests, which another run's heartbeat would fail.
        unconditional = [step for step in patch if step["op"] != "test"]
        _allowed(partial(session.client.patch, session.queues, *key, unconditional, dry_run=True))


class RefusedError(Failure):
    """A refusal that is already explained."""


def _allowed(write: Callable[[], object]) -> None:
    try:
        write()
    except ApiError as error:
        if not (error.not_found or error.conflict):
            raise


def _refusals(session: Session, trials: Sequence[Trial]) -> dict[Place, str]:
    def refusal(trial: Trial) -> str:
        session.run.check_stop()
        try:
            trial[1]()
        except RefusedError as error:
            return str(error)
        except ApiError as error:
            if not error.refused:
                raise
            remedy = "" if " cannot " in error.detail else " Allow this write, or leave this work out with a rule."
            return f"A dry run was refused. {error}{remedy}"
        return ""

    results = session.client.each(refusal, trials)
    return {place: result for (place, _), result in zip(trials, results, strict=True) if result}
