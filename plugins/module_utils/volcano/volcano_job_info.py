"""The volcano_job_info module: a snapshot of jobs, with Volcano's reasoning about each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..kube.client import Client, Selection
from ..kube.errors import Failure, ForbiddenError
from ..kube.names import is_label_value, is_object_name
from ..kube.namespaces import require_namespaces
from ..kube.objects import Json
from ..kube.resources import NODES, PODS, PRIORITY_CLASSES, VOLCANO_POD_GROUPS
from ..kube.selectors import Selector
from ..task.text import printable, table
from .model.api import COMMANDS, VOLCANO_JOBS
from .model.command import Command
from .model.job import Job, PodGroup, effective_priority, group_of_job
from .model.pod import JOB_NAME, Pod, PodCounts
from .predict.events import UNKNOWN, Event, latest_event
from .predict.prediction import predict
from .predict.what_if import Scenario, forecast
from .read.snapshot import by_job


def describe_jobs(client: Client, params: Json) -> Json:
    name, selector = params["name"], params["label_selector"]
    if name is not None and not is_object_name(name):
        raise Failure(f"{name!r} cannot be the name of a job. Give one name, or use label_selector.")
    Selector.parse(selector)
    scenario = None if params["what_if"] is None else Scenario.parse(params["what_if"])
    scope = params["namespaces"], params["namespace_selector"]
    namespaces = [""] if scope == (None, None) else require_namespaces(client, *scope)

    selected = Selection(VOLCANO_JOBS, labels=selector, fields=name and f"metadata.name={name}")
    jobs = [job for _key, [job] in sorted(by_job(client, selected, namespaces, Job.parse).items())]
    commands = by_job(client, Selection(COMMANDS), namespaces, Command.parse)
    of_jobs = by_job(client, Selection(VOLCANO_POD_GROUPS), namespaces, PodGroup.parse).values()
    groups = {(group.namespace, group.name): group for of_job in of_jobs for group in of_job}
    own_pods = f"{JOB_NAME}={name}" if name and is_label_value(name) else JOB_NAME
    pods = by_job(client, Selection(PODS, labels=own_pods), namespaces, Pod.parse)
    try:
        classes = client.list_all(Selection(PRIORITY_CLASSES))
    except ForbiddenError:
        classes = None  # an identity that is bound to its namespaces still gets all the rest

    described = [_describe(job, pods[job.key], commands[job.key], group_of_job(job, groups), classes) for job in jobs]
    if scenario is None:
        return {"jobs": described, "text": _jobs_text(described)}
    if name and not jobs:
        raise Failure(f"There is no Volcano Job {name!r} to ask about. Correct its name.")
    affected = [outcome for job in jobs if (outcome := forecast(scenario, job, pods[job.key]))]
    if not affected:
        _require_subjects(client, scenario, jobs, [pod for job in jobs for pod in pods[job.key]])
    return {"jobs": described, "what_if": affected, "text": _forecast_text(affected, len(jobs))}


def _describe(
    job: Job, pods: Sequence[Pod], commands: Sequence[Command], group: PodGroup | None, classes: list[Json] | None
) -> Json:
    counts = PodCounts.of(pods)
    priority_class, priority = (None, None) if classes is None else effective_priority(job.priority_class, classes)
    split = group is not None and group.phase == UNKNOWN

    def latest(pod: Pod) -> Json:
        after = counts.moved(pod, None) if pod.terminating else counts
        return predict(latest_event(pod, job, counts), job, after).as_json()

    return {
        "namespace": job.namespace,
        "name": job.name,
        "uid": job.uid,
        "labels": dict(job.labels),
        "queue": job.queue,
        "phase": job.phase,
        "version": job.version,
        "retry_count": job.retry_count,
        "max_retry": job.max_retry,
        "retries_left": job.retries_left,
        "priority": priority,
        "priority_class": priority_class,
        "pod_group": group and group.name,
        "pod_group_phase": group and group.phase,
        "pod_group_event": predict(Event(UNKNOWN), job, counts).as_json() if split else None,
        "pending_commands": [{"name": each.name, "action": each.action, "created": each.created} for each in commands],
        "pods": [latest(pod) | {"pod_phase": pod.phase} for pod in pods],
    }


def _require_subjects(client: Client, scenario: Scenario, jobs: Sequence[Job], pods: Sequence[Pod]) -> None:
    """Fail if the scenario's pod, task or node does not exist. A mistyped name must not read as "no job affected"."""
    if scenario.pod and all(pod.name != scenario.pod for pod in pods):
        raise Failure(f"what_if.pod: none of these jobs has a pod {scenario.pod!r}. Correct its name.")
    if scenario.task and not any(job.task(scenario.task) for job in jobs):
        raise Failure(f"what_if.task: none of these jobs has a task {scenario.task!r}. Correct its name.")
    if scenario.node and all(pod.node != scenario.node for pod in pods) and not client.get(NODES, None, scenario.node):
        raise Failure(f"what_if.node: Node {scenario.node!r} does not exist. Correct its name.")


def _jobs_text(jobs: Sequence[Json]) -> list[str]:
    phases = "".join(f", {count} {phase}" for phase, count in Counter(job["phase"] for job in jobs).most_common())
    rows = [
        (
            f"{job['namespace']}/{job['name']}",
            job["phase"],
            job["retries_left"],
            "not readable" if job["priority"] is None else job["priority"],
            job["pod_group_phase"] or "-",
            len(job["pending_commands"]),
        )
        for job in jobs
    ]
    header = ("JOB", "PHASE", "RETRIES LEFT", "PRIORITY", "PODGROUP", "COMMANDS")
    return [printable(line) for line in (f"{len(jobs)} job(s){phases}", *table(header, rows))]


def _forecast_text(affected: Sequence[Json], total: int) -> list[str]:
    rows = []
    for outcome in sorted(affected, key=lambda outcome: (outcome["survives"], outcome["job"])):
        worst = outcome["on_shutdown"] or outcome
        action = worst["action"]
        if worst["delay"]:
            action += f" after {worst['policy']['timeout']}"
        if outcome["on_shutdown"]:
            action += f" on {worst['event']}"
        settles_in = worst["settles_in"]
        if not outcome["certain"]:
            settles_in += " at worst"
        name = f"{outcome['namespace']}/{outcome['job']}"
        rows.append((name, len(outcome["pods"]), action, worst["deletes"], settles_in))
    header = ("JOB", "PODS HIT", "ACTION", "VOLCANO DELETES", "SETTLES IN")
    return [printable(line) for line in (f"{len(affected)} of {total} job(s) affected", *table(header, rows))]
