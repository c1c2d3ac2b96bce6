"""What the user wants of which jobs."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ...kube.errors import Failure
from ...kube.names import is_object_name, require_namespace_name
from ...kube.objects import Json
from ...kube.selectors import Selector
from ..model.api import JobKey
from ..model.command import Action
from ..model.job import Job, Phase

RESTARTED = "restarted"
# For each state: the Command that leads there, and the phase that it stands for.
STATES = {
    "suspended": (Action.ABORT_JOB, Phase.ABORTED),
    "running": (Action.RESUME_JOB, Phase.RUNNING),
    RESTARTED: (Action.RESTART_JOB, Phase.RUNNING),
    "terminated": (Action.TERMINATE_JOB, Phase.TERMINATED),
    "completed": (Action.COMPLETE_JOB, Phase.COMPLETED),
}
_INHERITED = ("namespace", "state", "token", "force", "wait", "accept_pending")


@dataclass(frozen=True, slots=True)
class DesiredState:
    namespace: str
    state: str
    name: str | None = None
    selector: Selector = field(default_factory=Selector)
    token: str = ""
    force: bool = False
    wait: bool = True
    accept_pending: bool = False

    @property
    def action(self) -> str:
        return STATES[self.state][0]

    @property
    def goal(self) -> str:
        return STATES[self.state][1]

    @property
    def spends_retry(self) -> bool:
        return self.action in (Action.RESUME_JOB, Action.RESTART_JOB)


def _state(options: Json, where: str) -> DesiredState:
    name, selector, token = options["name"], options["label_selector"], options["token"] or ""
    for required in ("namespace", "state"):
        if not options[required]:
            raise Failure(f"{where}{required} is missing. Set it.")
    require_namespace_name(options["namespace"])
    if (name is None) == (selector is None):
        raise Failure(f"{where}Give exactly one of name and label_selector.")
    if name is not None and not is_object_name(name):
        raise Failure(f"{where}{name!r} cannot be the name of a job. Give one name, or use label_selector.")
    if selector is not None and not selector.strip():
        raise Failure(f"{where}An empty label_selector would match every job. Give a selector.")
    if options["state"] == RESTARTED and not token.strip():
        raise Failure(f"{where}state restarted needs a token, so that a rerun does not restart again. Set one.")
    modes = {key: bool(options[key]) for key in ("force", "wait", "accept_pending")}
    token = token if options["state"] == RESTARTED else ""
    return DesiredState(options["namespace"], options["state"], name, Selector.parse(selector), token, **modes)


class DesiredStates:
    def __init__(self, params: Json) -> None:
        self.wait_timeout: float = params["wait_timeout"]
        if self.wait_timeout is None or not self.wait_timeout >= 0:  # NaN would never run out
            raise Failure(f"wait_timeout is {self.wait_timeout}. Give 0 or more seconds.")
        states = [_state(params, "")] if params["jobs"] is None else []
        for index, item in enumerate(params["jobs"] or ()):
            inherited = {key: params[key] for key in _INHERITED if item[key] is None}
            states.append(_state(item | inherited, f"Item {index}: "))
        self.named: dict[JobKey, list[DesiredState]] = defaultdict(list)
        self.selecting = [desired for desired in states if desired.name is None]
        self.namespaces = sorted({desired.namespace for desired in states})
        for desired in states:
            if desired.name is not None:
                self.named[desired.namespace, desired.name].append(desired)

    def asked_of(self, job: Job) -> list[DesiredState]:
        """The states that are asked of a job. Those that name it come before those that select it."""
        selecting = (s for s in self.selecting if s.namespace == job.namespace and s.selector.matches(job.labels))
        return [*self.named.get(job.key, ()), *selecting]
