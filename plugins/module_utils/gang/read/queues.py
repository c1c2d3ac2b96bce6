"""Whether a Volcano Queue can take a group. Asked first, so that a plan says what Volcano's webhook would."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ...kube.client import Selection
from ...kube.errors import ApiError
from ...kube.objects import Json, dig, name_of
from ...kube.resources import Resource
from ...sync.desired import value_at
from ...sync.plan import Rules
from ...task.module import Run
from ..plan.schedulers import DEFAULT_QUEUE, QUEUE

QUEUES = Resource("scheduling.volcano.sh", "v1beta1", "queues", "Queue", namespaced=False)


def with_queue_check(run: Run, rules: Rules) -> Rules:
    """The rules, with an objection to putting a group into a Queue that is missing or not open."""
    if rules.absent:
        return rules
    try:
        states = dict(run.client.scan(Selection(QUEUES), lambda q: (name_of(q), dig(q, "status", "state"))).items)
    except ApiError as error:
        if not (error.forbidden or error.not_found):
            raise
        run.report.warn(f"Queues were not checked. {error}")
        return rules
    if DEFAULT_QUEUE not in states:
        run.report.warn(
            f"Queue {DEFAULT_QUEUE} does not exist. Volcano's scheduler creates it when it starts: check that it runs."
        )
    return replace(rules, objection=partial(_problem, {DEFAULT_QUEUE: None, **states}))


def _problem(states: Mapping[str, str | None], before: Json | None, after: Json | None) -> str:
    queue = value_at(after, QUEUE)
    if not queue or queue == value_at(before, QUEUE):
        return ""
    if queue not in states:
        return f"Queue {queue} does not exist. Create it (kind Queue in {QUEUES.api_version}), or name another."
    if states[queue] not in (None, "", "Open"):
        return f"Queue {queue} is {states[queue]}. Open it (vcctl queue operate -a open -n {queue}), or name another."
    return ""
