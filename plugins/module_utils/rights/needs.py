"""The table of the RBAC rights that each role needs, given a host's variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from ansible.module_utils.common.validation import check_type_list
from ansible.module_utils.parsing.convert_bool import boolean

from ..kinds.abilities import Copyable, Derived, Queueable, Sentinel
from ..kinds.base import Kind
from ..kinds.registry import ALL, GANGS, IMPORTABLE, IMPORTED_BY_DEFAULT
from ..kinds.trainjob import CLUSTER_RUNTIME, RUNTIME, TRAIN_JOB
from ..kueue.api.marks import GROUP as KUEUE
from ..routing.model import ROUTE
from ..routing.policy.manifests import GROUP as ADMISSION

_VOLCANO, _DEVICES = "scheduling.volcano.sh", "resource.k8s.io"
_MUTATING = "mutatingadmissionpolicies mutatingadmissionpolicybindings"
_VALIDATING = "validatingadmissionpolicies validatingadmissionpolicybindings"
_WEBHOOKS = "validatingwebhookconfigurations"
_QUEUES = "clusterqueues localqueues resourceflavors"
_RARER_QUEUE_KINDS = "admissionchecks cohorts provisioningrequestconfigs topologies workloadpriorityclasses"


class Where(Enum):
    CLUSTER = auto()
    # The namespaces that the role works in.
    WORK = auto()
    KUEUE = auto()


class Level(IntEnum):
    NEEDED = auto()
    # A run goes on without it, and sees or does less.
    OPTIONAL = auto()
    # The variables do not tell whether it is needed. It is not granted until a run has been refused it.
    SPARE = auto()


class Right(NamedTuple):
    group: str
    resource: str
    verb: str
    # Of the one object that it is for, or empty.
    name: str = ""


@dataclass(frozen=True, slots=True)
class Need:
    right: Right
    why: str
    where: Where
    level: Level
    # Whether a plan that tries no write needs it.
    to_plan: bool


@dataclass(frozen=True, slots=True)
class Installation:
    """What a cluster has, and what Kueue's objects are called there."""

    # The group and the plural of each custom resource. None stands for all.
    served: frozenset[tuple[str, str]] | None = None
    kueue_namespace: str = "kueue-system"
    config_map: str = "kueue-manager-config"
    kueue_webhooks: tuple[str, ...] = ("kueue-validating-webhook-configuration",)
    trainer_webhooks: tuple[str, ...] = ()

    def has(self, right: Right) -> bool:
        if self.served is None or not is_add_on(right.group):
            return True
        return (right.group, right.resource) in self.served


@dataclass(frozen=True, slots=True)
class Settings:
    """A host's variables, each of which is None unless it is set."""

    get: Callable[[str], Any]

    def is_on(self, name: str, *, default: bool = False) -> bool:
        value = self.get(name)
        return default if value is None else bool(boolean(value, strict=False))

    def listed(self, name: str) -> list[Any]:
        return list(check_type_list(self.get(name) or []))


def is_add_on(group: str) -> bool:
    """Whether a cluster may lack the API group. Kueue's counts as there, since a survey may come before its install."""
    return "." in group and not group.endswith(".k8s.io") and group != KUEUE


def needs_of(role: str, settings: Settings, installation: Installation) -> list[Need]:
    """What the role needs on this cluster. A right may come up more than once."""
    rows = [_row("", "namespaces", "get list", "To find the namespaces.", level=Level.OPTIONAL)]
    rows += _ROWS[role](settings, installation)
    return [need for row in rows for need in row if installation.has(need.right)]


def _row(
    group: str,
    resources: str,
    verbs: str,
    why: str,
    where: Where = Where.CLUSTER,
    level: Level = Level.NEEDED,
    name: str = "",
) -> list[Need]:
    """A row of the table. Its reads are for plans too, unless they stand beside a watch or a write."""
    to_plan = set(verbs.split()) <= {"get", "list"}
    rights = (Right(group, resource, verb, name) for resource in resources.split() for verb in verbs.split())
    return [Need(right, why, where, level, to_plan) for right in rights]


def _for_kinds(kinds: Iterable[Kind], verbs: str, why: str, level: Level = Level.NEEDED) -> list[Need]:
    rows = (_row(kind.resource.group, kind.resource.plural, verbs, why, Where.WORK, level) for kind in kinds)
    return [need for row in rows for need in row]


def _imported_kinds(settings: Settings) -> list[Kind]:
    """The kinds that the import is asked for, and those that they pass their labels to."""
    names = set(settings.listed("kueue_import_kinds"))
    if ALL in names or (not names and settings.get("kueue_import_state") == "absent"):
        return list(IMPORTABLE)
    chosen = [kind for kind in IMPORTABLE if kind.name in names] or list(IMPORTED_BY_DEFAULT)
    children = {name for kind in chosen if isinstance(kind, Queueable) for name in kind.passes_labels_to}
    return [kind for kind in IMPORTABLE if kind in chosen or kind.name in children or kind.name == "Pod"]


def _reading_kueue(installation: Installation) -> Iterator[list[Need]]:
    why = "To read the queues."
    yield _row(KUEUE, "localqueues", "list", why, Where.WORK)
    yield _row(KUEUE, "admissionchecks clusterqueues cohorts resourceflavors workloadpriorityclasses", "list", why)
    why = "To read how Kueue is set up."
    yield _row("", "configmaps", "get", why, Where.KUEUE, Level.OPTIONAL, installation.config_map)
    yield _row(ADMISSION, _WEBHOOKS, "list", why, level=Level.OPTIONAL)
    why = "To read the controllers above the work."
    yield _row("apps", "deployments statefulsets", "list", why, Where.WORK)
    yield _row("batch", "cronjobs", "list", why, Where.WORK)
    yield _row("", "limitranges", "list", "To charge what Kueue would.", Where.WORK)


def _reading_runtimes() -> Iterator[list[Need]]:
    why = "To read the pods that TrainJobs have."
    yield _row(RUNTIME.group, RUNTIME.plural, "list", why, Where.WORK)
    yield _row(RUNTIME.group, CLUSTER_RUNTIME.plural, "list", why)


def _reading_work(kinds: list[Kind], installation: Installation) -> Iterator[list[Need]]:
    yield from _reading_kueue(installation)
    yield _row(KUEUE, "workloads", "list", "To read the queues.", Where.WORK)
    yield _for_kinds((*IMPORTED_BY_DEFAULT, *kinds), "list", "To read the work.")
    yield _row("apps", "replicasets", "list", "To read the controllers above the work.", Where.WORK)
    why = "To charge what Kueue would."
    yield _row("", "nodes", "list", why)
    yield _row("scheduling.k8s.io", "priorityclasses", "list", why)
    yield _row("node.k8s.io", "runtimeclasses", "list", why)
    why = "To charge topology-aware flavors and claimed devices."
    yield _row(KUEUE, "topologies", "list", why, level=Level.OPTIONAL)
    yield _row(_DEVICES, "deviceclasses", "list", why, level=Level.OPTIONAL)
    yield _row(_DEVICES, "resourceclaimtemplates", "list", why, Where.WORK, Level.OPTIONAL)
    if TRAIN_JOB in kinds:
        yield from _reading_runtimes()


def _reading_routes(level: Level) -> list[Need]:
    return _row(ADMISSION, f"{_MUTATING} {_VALIDATING}", "list", "To read the routes.", level=level)


def _queues(settings: Settings, _installation: Installation) -> Iterator[list[Need]]:
    yield _row("", "namespaces", "list", "To find the namespaces.")
    yield _row(KUEUE, f"{_QUEUES} {_RARER_QUEUE_KINDS} workloads", "list", "To read the queues.")
    verbs = "create get patch delete" if settings.is_on("kueue_queues_prune") else "create get patch"
    yield _row(KUEUE, _QUEUES, verbs, "To declare the queues. Whoever may edit one can stop the work in it.")
    yield _row(KUEUE, _RARER_QUEUE_KINDS, verbs, "If you declare these kinds.", level=Level.SPARE)
    if settings.is_on("kueue_queues_prune"):
        why = "To prune no queue that a controller or a route names."
        yield _row("apps", "daemonsets deployments replicasets statefulsets", "list", why)
        yield _row("batch", "cronjobs jobs", "list", why)
        yield _row("leaderworkerset.x-k8s.io", "leaderworkersets", "list", why)
        yield _reading_routes(Level.OPTIONAL)


def _import(settings: Settings, installation: Installation) -> Iterator[list[Need]]:
    kinds = _imported_kinds(settings)
    labelled = [kind for kind in kinds if isinstance(kind, Queueable)]
    yield from _reading_work(kinds, installation)
    why = "To tell that nothing could alter a label write."
    yield _row(ADMISSION, "mutatingadmissionpolicies mutatingwebhookconfigurations", "list", why, level=Level.OPTIONAL)
    yield _for_kinds(labelled, "get patch watch", "To label the work, and to confirm that it runs on.")
    why = "To give the work its Workloads."
    yield _row(KUEUE, "workloads", "create delete get patch watch", why, Where.WORK)
    yield _row(KUEUE, "workloads/status", "patch", why, Where.WORK)
    yield _row(KUEUE, "localqueues", "get patch watch", "To hold a queue while work is handed over.", Where.WORK)
    in_doubt = (kind for kind in labelled if isinstance(kind, Derived) and isinstance(kind, Copyable))
    why = "To have Kueue confirm a job's pod sets on a suspended copy."
    yield _for_kinds(in_doubt, "create delete", why, Level.OPTIONAL)
    if settings.is_on("kueue_import_webhook_exemption"):
        why = "For the exemption from the webhook. Whoever has this can switch that webhook off."
        yield _row(ADMISSION, _WEBHOOKS, "list", "To read how Kueue is set up.")
        for name in (*installation.kueue_webhooks, *(installation.trainer_webhooks if TRAIN_JOB in kinds else ())):
            yield _row(ADMISSION, _WEBHOOKS, "get patch", why, name=name)
    is_undo = settings.get("kueue_import_state") == "absent"
    if settings.is_on("kueue_import_future_work"):
        yield from _controllers(Level.NEEDED)
    elif is_undo:
        yield from _controllers(Level.SPARE)
    level = Level.NEEDED if settings.is_on("kueue_import_move") else Level.OPTIONAL if is_undo else Level.SPARE
    why = "For a move, a mend or an undo: objects that never run, by which Kueue proves what it has seen."
    yield _for_kinds((kind for kind in labelled if isinstance(kind, Sentinel | Copyable)), "create delete", why, level)


def _controllers(level: Level) -> Iterator[list[Need]]:
    why = "To queue what controllers make later. Whoever may patch one can run anything."
    yield _row("apps", "deployments replicasets statefulsets", "get patch", why, Where.WORK, level)
    yield _row("batch", "cronjobs", "get patch", why, Where.WORK, level)
    why = "To keep a StatefulSet's rollback from bringing Kueue's marks back."
    yield _row("apps", "controllerrevisions", "list", why, Where.WORK, max(level, Level.OPTIONAL))
    yield _row("apps", "controllerrevisions", "create delete patch", why, Where.WORK, Level.SPARE)


def _routing(settings: Settings, installation: Installation) -> Iterator[list[Need]]:
    yield from _reading_kueue(installation)
    if TRAIN_JOB in _imported_kinds(settings):
        yield from _reading_runtimes()
    yield _reading_routes(Level.NEEDED)
    if settings.get("kueue_routing_mode") == ROUTE:
        own, other, why = _MUTATING, _VALIDATING, "To write the routes. Whoever has this can change any object."
    else:
        own, other, why = _VALIDATING, _MUTATING, "To write the routes."
    yield _row(ADMISSION, own, "create delete get patch", why)
    yield _row(ADMISSION, other, "delete", "To remove the routes of another mode.", level=Level.SPARE)
    queues = _row(KUEUE, "localqueues", "get", "Kubernetes asks for this, since the routes read the queues.")
    yield [replace(need, to_plan=False) for need in queues]
    yield _row("", "podtemplates", "create", "For dry runs that show when the routes are in force.", Where.WORK)


def _backout(settings: Settings, installation: Installation) -> Iterator[list[Need]]:
    as_an_undo = {"kueue_import_state": "absent", "kueue_import_kinds": [ALL], "kueue_import_move": False}
    yield from _import(Settings(lambda name: as_an_undo.get(name, settings.get(name))), installation)
    yield _reading_routes(Level.NEEDED)
    level = Level.NEEDED if settings.get("kueue_routing_mode") else Level.SPARE
    own = _MUTATING if settings.get("kueue_routing_mode") == ROUTE else _VALIDATING
    why = "To remove the routes."
    yield _row(ADMISSION, own, "delete get", why, level=level)
    yield _row(ADMISSION, f"{_MUTATING} {_VALIDATING}", "delete", why, level=Level.SPARE)
    yield _row("", "podtemplates", "create", "For dry runs that show when the routes are gone.", Where.WORK, level)


def _survey(_settings: Settings, installation: Installation) -> Iterator[list[Need]]:
    yield from _reading_work(list(IMPORTABLE), installation)
    yield _reading_routes(Level.OPTIONAL)
    why = "To find the teams' shares."
    yield _row("", "resourcequotas", "list", why, Where.WORK, Level.OPTIONAL)
    yield _row(_VOLCANO, "podgroups", "list", why, Where.WORK, Level.OPTIONAL)
    yield _row(_VOLCANO, "queues", "list", why, level=Level.OPTIONAL)
    yield _row(_DEVICES, "resourceslices", "list", "To count the nodes' devices.", level=Level.OPTIONAL)


def _explain(_settings: Settings, installation: Installation) -> Iterator[list[Need]]:
    yield from _reading_work([], installation)
    yield from _reading_runtimes()
    yield _reading_routes(Level.OPTIONAL)


def _pod_groups(group: str) -> Iterator[list[Need]]:
    yield _row("", "pods", "list", "To read the work.", Where.WORK)
    yield _row("scheduling.k8s.io", "priorityclasses", "list", "To check a group's priority.", level=Level.OPTIONAL)
    if group == _VOLCANO:
        yield _row(group, "queues", "list", "To check a group's Queue.", level=Level.OPTIONAL)
    why = "To keep the PodGroups, and the pods' links to them."
    yield _row(group, "podgroups", "list", why, Where.WORK)
    yield _row(group, "podgroups", "create delete get patch", why, Where.WORK)
    yield _row("", "pods", "get patch", why, Where.WORK)


def _gang(settings: Settings, _installation: Installation) -> Iterator[list[Need]]:
    yield from _pod_groups(_VOLCANO if settings.get("gang_scheduler") in (None, "volcano") else "scheduling.x-k8s.io")
    names = settings.listed("gang_kinds")
    yield _for_kinds((kind for kind in GANGS if kind.name in names), "list", "To read the work.")
    if not names or ALL in names:
        yield _for_kinds(GANGS, "list", "To read the work.", Level.OPTIONAL)
    if not names or {ALL, TRAIN_JOB.name}.intersection(names):
        yield from _reading_runtimes()
    if settings.is_on("gang_pdb", default=True):
        why = "To keep the disruption budgets."
        yield _row("policy", "poddisruptionbudgets", "list", why, Where.WORK)
        yield _row("policy", "poddisruptionbudgets", "create delete get patch", why, Where.WORK)


def _volcano_podgroups(_settings: Settings, _installation: Installation) -> Iterator[list[Need]]:
    yield from _pod_groups(_VOLCANO)
    why = "To read the controllers above the work."
    yield _row("apps", "daemonsets replicasets statefulsets", "list", why, Where.WORK)
    yield _row("batch", "jobs", "list", why, Where.WORK)


def _volcano_jobs(_settings: Settings, _installation: Installation) -> Iterator[list[Need]]:
    why = "To read Volcano's jobs."
    yield _row("batch.volcano.sh", "jobs", "get list", why, Where.WORK)
    yield _row("bus.volcano.sh", "commands", "list", why, Where.WORK)
    yield _row("", "pods", "list", why, Where.WORK)
    why = "To drive Volcano's jobs. A Command can stop one."
    yield _row("batch.volcano.sh", "jobs", "patch", why, Where.WORK)
    yield _row("bus.volcano.sh", "commands", "create delete get", why, Where.WORK)


_ROWS: dict[str, Callable[[Settings, Installation], Iterable[list[Need]]]] = {
    "kueue_queues": _queues,
    "kueue_import": _import,
    "kueue_routing": _routing,
    "kueue_backout": _backout,
    "kueue_survey": _survey,
    "kueue_explain": _explain,
    "gang": _gang,
    "volcano_podgroups": _volcano_podgroups,
    "volcano_jobs": _volcano_jobs,
}
