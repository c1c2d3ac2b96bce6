"""Reading jobs and their pending Commands in few requests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...kube.client import Client, Selection
from ...kube.objects import Json
from ...kube.scope import scan_namespaces
from ..model.api import COMMANDS, VOLCANO_JOBS, JobKey, Subject, requiring_volcano
from ..model.command import Command
from ..model.job import Job

S = TypeVar("S", bound=Subject)

# Up to this many jobs are read one by one, which spares the server a list of all the others.
_FEW_JOBS = 4


@dataclass(frozen=True, slots=True)
class Snapshot:
    jobs: Mapping[JobKey, Job]
    # Always read before the jobs: the other way round, a Command consumed in between would show in neither.
    commands: Mapping[JobKey, Sequence[Command]]

    def pending(self, key: JobKey) -> Sequence[Command]:
        return self.commands.get(key, ())


def read_named(client: Client, keys: Collection[JobKey]) -> Snapshot:
    namespaces = {namespace for namespace, _name in keys}
    if len(keys) > _FEW_JOBS:
        return read_matching(client, namespaces, lambda job: job.key in keys)
    commands = by_job(client, Selection(COMMANDS), namespaces, Command.parse)
    jobs = [Job.parse(obj) for obj in client.each(lambda key: client.get(VOLCANO_JOBS, *key), keys) if obj]
    return Snapshot({job.key: job for job in jobs}, commands)


def read_matching(client: Client, namespaces: Collection[str], wanted: Callable[[Job], bool]) -> Snapshot:
    commands = by_job(client, Selection(COMMANDS), namespaces, Command.parse)

    def parse_if_wanted(obj: Json) -> Job | None:
        job = Job.parse(obj)
        return job if wanted(job) else None

    jobs = by_job(client, Selection(VOLCANO_JOBS), namespaces, parse_if_wanted)
    return Snapshot({key: job for key, [job] in jobs.items()}, commands)


def by_job(
    client: Client, selection: Selection, namespaces: Collection[str], parse: Callable[[Json], S | None]
) -> dict[JobKey, list[S]]:
    """List and parse objects, grouped by their job's key. Looking up a job that has none gives an empty list."""
    found: dict[JobKey, list[S]] = defaultdict(list)
    with requiring_volcano():
        for subject in scan_namespaces(client, selection, namespaces, parse):
            found[subject.key].append(subject)
    return found
