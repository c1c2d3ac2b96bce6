"""What the user wants of which jobs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..kube.errors import Failure
from ..kube.names import is_object_name, require_namespace_name
from ..kube.objects import Json
from ..kube.selectors import Selector
from .job import ABORTED, COMPLETED, RUNNING, TERMINATED, Job, JobKey
from .policies import ABORT_JOB, COMPLETE_JOB, RESTART_JOB, RESUME_JOB, TERMINATE_JOB

RESTARTED = "restarted"
# For each state: the Command that leads there, and the phase that it stands for.
STATES = {
    "suspended": (ABORT_JOB, ABORTED),
    "running": (RESUME_JOB, RUNNING),
    RESTARTED: (RESTART_JOB, RUNNING),
    "terminated": (TERMINATE_JOB, TERMINATED),
    "completed": (COMPLETE_JOB, COMPLETED),
}
_INHERITED = ("namespace", "state", "token", "force", "wait", "accept_pending")


@dataclass(frozen=True, slots=True)
class Wish:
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
        return self.action in (RESUME_JOB, RESTART_JOB)


def parse_wishes(params: Json) -> list[Wish]:
    if params["jobs"] is None:
        return [_wish(params, "")]
    inherited = {key: params[key] for key in _INHERITED}
    return [
        _wish(item | {key: value for key, value in inherited.items() if item[key] is None}, f"Item {index}: ")
        for index, item in enumerate(params["jobs"])
    ]


def _wish(options: Json, where: str) -> Wish:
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
    return Wish(options["namespace"], options["state"], name, Selector.parse(selector), token, **modes)


class Wishes:
    def __init__(self, wishes: Sequence[Wish]) -> None:
        self.named: dict[JobKey, list[Wish]] = defaultdict(list)
        self.selecting = [wish for wish in wishes if wish.name is None]
        self.namespaces = sorted({wish.namespace for wish in wishes})
        for wish in wishes:
            if wish.name is not None:
                self.named[wish.namespace, wish.name].append(wish)

    def about(self, job: Job) -> list[Wish]:
        """Those that name the job come first."""
        selecting = (w for w in self.selecting if w.namespace == job.namespace and w.selector.matches(job.labels))
        return [*self.named.get(job.key, ()), *selecting]
