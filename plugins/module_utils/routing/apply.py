"""Writing policies and bindings, and getting proof that the API server acts on them."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping

from ..kube.client import Client
from ..kube.errors import ApiError, Failure
from ..kube.objects import is_terminating
from ..kube.resources import NAMESPACES
from ..kube.transport import Request
from ..sync.apply.engine import apply
from ..sync.plan import CREATED, DELETED, UPDATED, Step
from ..task.module import Run
from ..task.report import FAILED, SKIPPED
from .model import Routes
from .plan.steps import Policies
from .policy.manifests import POD_TEMPLATES, POLICY_NAME, policy_name, probe
from .reasons import RouteProblem

_POLL_SECONDS = 0.2


def write_steps(run: Run, policies: Policies, steps: dict[str, list[Step]]) -> bool:
    """Write the steps, and put what became of each in its place. Returns False if it stopped at a write that failed.

    What is new comes first, so that a namespace keeps its old routes until it has the new ones.
    """
    is_sound = True
    for outcomes, kinds in (((CREATED, UPDATED), list(steps)), ((DELETED,), list(reversed(steps)))):
        for kind in kinds:
            if is_sound:
                steps[kind] = apply(run, policies.rules(kind), steps[kind], outcomes, lambda _client, _claim: None)
                is_sound = all(step.outcome != FAILED for step in steps[kind])
            else:
                why = RouteProblem.ROUTES_NOT_WRITTEN()
                steps[kind] = [step.instead(SKIPPED, why) if step.outcome in outcomes else step for step in steps[kind]]
    return is_sound


def await_in_force(run: Run, routes: Mapping[str, Routes], namespaces: Collection[str], seconds: float) -> None:
    """Wait until a dry run in each of the namespaces meets just its routes, or none if it has none."""
    wanted = {name: {policy_name(routes[name])} if name in routes else set() for name in namespaces}

    def is_late(namespace: str) -> bool:
        return _policies_in_force(run.client, namespace) not in (None, wanted[namespace])

    late, started = sorted(namespaces), time.monotonic()
    while late := [name for name, waits in zip(late, run.client.each(is_late, late), strict=True) if waits]:
        if time.monotonic() - started > seconds:
            raise Failure(RouteProblem.NOT_IN_FORCE(seconds=seconds, namespace=late[0]))
        run.sleep(_POLL_SECONDS)


def _policies_in_force(client: Client, namespace: str) -> set[str] | None:
    """The names of our policies that act in the namespace. None if it is gone, so that nothing is created there.

    A policy answers the probe in the object, in a warning or in a refusal, as its mode has it.
    """
    action = f"try a PodTemplate in {namespace} as a dry run"
    request = Request("POST", POD_TEMPLATES.path(namespace), action, {"dryRun": "All"}, probe(namespace))
    try:
        reply = client.transport.send(request)
    except ApiError as error:
        if refusing := POLICY_NAME.findall(error.detail):
            return set(refusing)
        found = client.get(NAMESPACES, None, namespace)
        if found is None or is_terminating(found):
            return None
        raise
    return set(POLICY_NAME.findall(f"{reply.headers.get('Warning', '')} {reply.data.decode()}"))
