"""The variables with which a rollout brings a proposal into force."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from ...kube.objects import Json
from ...routing.model import ROUTE, WARN
from ..input.options import SURVEY_ARGS

_SURVEYED_WITH = ("namespaces", "namespace_selector", "team_label")
_ABOUT_KUEUE = ("kueue_namespace", "kueue_version")


class Choice(NamedTuple):
    why: str
    variables: Json


def import_choices(params: Json, modes: Collection[str], *, has_routes: bool) -> list[Choice]:
    """What makes the import real, and queues later work. `modes` are those of routing that the cluster can do."""
    told = {name: params[name] for name in _ABOUT_KUEUE if params[name] != SURVEY_ARGS[name].get("default")}
    choices = [
        Choice("With --check a run is a plan. Without, it is real.", {"kueue_import_dry_run": False}),
        Choice("Kueue's webhook refuses to label work that runs.", {"kueue_import_webhook_exemption": True}),
    ]
    if told:
        choices.append(Choice("As the survey was told.", {f"kueue_import_{name}": told[name] for name in told}))
    if has_routes:
        # A run that lists only some of the routed namespaces would take the routes of the others away.
        why = "This cluster has routes already. Add the mapping to the variables that made them."
        return [*choices, Choice(why, {})]
    if ROUTE in modes:
        return [*choices, Choice("New work gets its queue as it is created.", {"kueue_routing_mode": ROUTE})]
    if WARN in modes:
        why = "This cluster cannot route. So whoever submits work with no queue is told which label to add."
        choices.append(Choice(why, {"kueue_routing_mode": WARN}))
    why = "Controllers get the queue of their later work. One that cannot is reported, and the rest goes on."
    return [*choices, Choice(why, {"kueue_import_future_work": True, "kueue_import_on_error": "skip"})]


def survey_choice(params: Json, chief_resource: str) -> Choice:
    """What ends each rollout with a survey like this one."""
    variables = {f"kueue_survey_{name}": params[name] for name in _SURVEYED_WITH if params[name]}
    variables["kueue_survey_min_coverage"] = params["min_coverage"] or {chief_resource: 0}
    return Choice("Each run ends with a survey. Raise this percentage to fail when work leaks out.", variables)
