"""Reading jobs and their pending Commands in few requests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from ..kube.client import Client, Selection
from ..kube.objects import Json
from ..kube.scope import scan_namespaces
from .command import Command
from .events import job_key_of
from .job import Job, JobKey
from .resources import COMMANDS, VOLCANO_JOBS, requiring_volcano

# Up to this many jobs are read one by one, which spares the server a list of all the others.
_FEW_JOBS = 4


@dataclass(frozen=True, slots=True)
class Snapshot:
    jobs: Mapping[JobKey, Job]
    commands: Mapping[JobKey, Sequence[Command]]

    def pending(self, key: JobKey) -> Sequence[Command]:
        return self.commands.get(key, ())


def read_named(client: Client, keys: Collection[JobKey]) -> Snapshot:
    namespaces = {namespace for namespace, _ in keys}
    if len(keys) > _FEW_JOBS:
        return read_matching(client, namespaces, lambda job: job.key in keys)
    commands = _read_commands(client, namespaces)
    jobs = [Job.parse(obj) for obj in client.each(lambda key: client.get(VOLCANO_JOBS, *key), keys) if obj]
    return Snapshot({job.key: job for job in jobs}, commands)


def read_matching(client: Client, namespaces: Collection[str], wanted: Callable[[Job], bool]) -> Snapshot:
    def digest(obj: Json) -> Job | None:
        job = Job.parse(obj)
        return job if wanted(job) else None

    commands = _read_commands(client, namespaces)
    with requiring_volcano():
        jobs = scan_namespaces(client, Selection(VOLCANO_JOBS), namespaces, digest)
    return Snapshot({job.key: job for job in jobs}, commands)


def _read_commands(client: Client, namespaces: Collection[str]) -> dict[JobKey, list[Command]]:
    """Always before the jobs: the other way round, a Command consumed in between would show in neither."""
    commands: dict[JobKey, list[Command]] = defaultdict(list)
    with requiring_volcano():
        for command in scan_namespaces(client, Selection(COMMANDS), namespaces, Command.parse):
            commands[job_key_of(command)].append(command)
    return commands
