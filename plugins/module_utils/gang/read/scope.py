"""What the three modules begin with: their common options, their namespaces and their scheduler."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ...kinds.registry import ALL, GANGS
from ...kube.client import Client, Selection
from ...kube.errors import Failure, ForbiddenError, NotFoundError
from ...kube.namespaces import require_namespaces
from ...kube.objects import Json, dig, name_of
from ...kube.resources import Resource
from ...kube.scope import SCOPE_ARGS
from ...sync.plan import Rules
from ...task.module import Run
from ..plan.schedulers import DEFAULT_QUEUE, QUEUES, Scheduler, queue_objection

SYNC_ARGS: Json = {
    **SCOPE_ARGS,
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "prune": {"type": "bool", "default": True},
}
_KINDS = list(dict.fromkeys(kind.name for kind in sorted(GANGS, key=lambda kind: kind.built_in)))
JOB_ARGS: Json = {
    **SYNC_ARGS,
    "label_selector": {"type": "str"},
    "kinds": {"type": "list", "elements": "str", "choices": [*_KINDS, ALL]},
}


def rules_for(run: Run, resource: Resource, maker: str) -> Rules:
    absent, prune = run.params["state"] == "absent", run.params["prune"]
    return Rules(resource, maker, absent, prune, shown=("minMember", "minAvailable", "queue"))


def read_namespaces(run: Run) -> list[str]:
    names = require_namespaces(run.client, run.params["namespaces"], run.params["namespace_selector"])
    if not names:
        run.report.warn("namespace_selector matches no namespace.")
    return names


def is_installed(client: Client, scheduler: Scheduler, *, required: bool) -> bool:
    groups = scheduler.pod_groups
    installed = groups.kind in client.discover(groups.group, groups.version)
    if required and not installed:
        raise Failure(
            f"The cluster does not serve PodGroup in {groups.api_version}. "
            f"Install {scheduler.project}, which brings the CRD {groups.plural}.{groups.group}."
        )
    return installed


def with_queue_check(run: Run, rules: Rules) -> Rules:
    """The rules, with an objection to putting a group into a Queue that is missing or not open."""
    if rules.absent:
        return rules
    try:
        states = dict(run.client.scan(Selection(QUEUES), lambda q: (name_of(q), dig(q, "status", "state"))).items)
    except (ForbiddenError, NotFoundError) as error:
        run.report.warn(f"Queues were not checked. {error}")
        return rules
    if DEFAULT_QUEUE not in states:
        run.report.warn(
            f"Queue {DEFAULT_QUEUE} does not exist. Volcano's scheduler creates it when it starts: check that it runs."
        )
    return replace(rules, objection=partial(queue_objection, {DEFAULT_QUEUE: None, **states}))
