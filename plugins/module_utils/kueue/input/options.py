"""The options of kueue_import and kueue_workload, checked and typed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from ...kinds.base import Kind
from ...kinds.registry import ALL, IMPORTABLE, IMPORTED_BY_DEFAULT
from ...kinds.releases import Release, known_release
from ...kube.errors import Failure
from ...kube.names import is_object_name, require_labels, require_text
from ...kube.objects import PREFIX, Json
from ...kube.selectors import Selector
from ...task.yaml_text import Node
from ..api.marks import GROUP
from ..api.versions import Version, parse_version
from .mapping import Mapping, Route, Rule
from .mapping_file import load_mapping, queue_name

RISKS = [
    "unready",
    "foreign_owner",
    "preemption",
    "admission_checks",
    "gitops_hold",
    "topology",
    "spread",
    "resize",
    "deadline",
    "no_return",
]

HANDOVER_ARGS: Json = {
    "add_labels": {"type": "dict", "default": {}},
    "exclude_resource_prefixes": {"type": "list", "elements": "str"},
    "dry_run": {"type": "bool", "default": True},
    "probe_writes": {"type": "bool", "default": True},
    "state": {"type": "str", "choices": ["present", "absent", "recovered"], "default": "present"},
    "over_quota": {"type": "str", "choices": ["warn", "fail"], "default": "warn"},
    "accept_risks": {"type": "list", "elements": "str", "choices": RISKS, "default": []},
    "single_pod_owners": {"type": "list", "elements": "str", "default": []},
    "hold_queues": {"type": "bool", "default": True},
    "webhook_exemption": {"type": "bool", "default": False},
    "kueue_namespace": {"type": "str", "default": "kueue-system"},
    "kueue_version": {"type": "raw"},
    "wait_timeout": {"type": "float", "default": 120},
}
IMPORT_ARGS: Json = {
    **HANDOVER_ARGS,
    "label_selector": {"type": "str"},
    "created_before": {"type": "str"},
    "kinds": {"type": "list", "elements": "str"},
    "queue_label": {"type": "str"},
    "queue_mapping": {"type": "dict"},
    "mapping_file": {"type": "path"},
    "rules": {"type": "list", "elements": "dict"},
    "planned_queues": {"type": "list", "elements": "dict"},
    "move": {"type": "bool", "default": False},
    "future_work": {"type": "bool", "default": False},
    "routing_mode": {"type": "str", "choices": ["none", "route", "warn", "deny"]},
    "on_error": {"type": "str", "choices": ["stop", "skip"], "default": "stop"},
    "on_unmapped": {"type": "str", "choices": ["fail", "skip"], "default": "fail"},
}


@dataclass(frozen=True, slots=True)
class Options:
    """What to import and how. The defaults select nothing, which leaves a run only its cleaning up."""

    kinds: tuple[Kind, ...] = ()
    # The option `kinds` as it was given.
    named: tuple[str, ...] = ()
    # Controllers whose pods are independent of each other, by kind and group.
    single_pod_owners: frozenset[tuple[str, str]] = frozenset()
    selector: Selector = field(default_factory=Selector)
    name: str | None = None
    created_before: datetime | None = None
    mapping: Mapping = field(default_factory=Mapping)
    flavors: dict[str, str] = field(default_factory=dict)
    add_labels: dict[str, str] = field(default_factory=dict)
    excluded_prefixes: tuple[str, ...] | None = None
    accepted: frozenset[str] = frozenset()
    fail_over_quota: bool = False
    hold_queues: bool = True
    kueue_version: Version | None = None
    kueue_release: Release | None = None
    kueue_namespace: str = "kueue-system"
    stop_on_error: bool = True
    skip_unmapped: bool = False
    probe_writes: bool = True
    webhook_exemption: bool = False
    wait_timeout: float = 120
    move: bool = False
    future_work: bool = False
    # What happens to new work with no queue label, as far as the caller has said.
    routing_mode: str | None = None
    # Whether all Deployments, StatefulSets and CronJobs are read: for future_work, an undo and a recovery.
    reads_controllers: bool = False


def with_defaults(params: Json) -> Json:
    return {name: spec.get("default") for name, spec in IMPORT_ARGS.items()} | params


def recovery_options(params: Json) -> Options:
    """The options for a run that only cleans up: those that need no check, and so cannot be wrong."""
    return Options(**_unchecked_options(params))


def import_options(params: Json) -> Options:
    is_import = params["state"] == "present"
    return Options(
        _kinds(params["kinds"], params["state"]),
        tuple(params["kinds"] or ()),
        selector=Selector.parse(params["label_selector"]),
        routing_mode=params.get("routing_mode"),
        created_before=_parse_timestamp(params["created_before"]),
        mapping=replace(load_mapping(params), own_queue_last=params["move"]) if is_import else Mapping(),
        **_shared_options(params),
    )


def workload_options(params: Json) -> Options:
    if params["kind"] == ALL:
        raise Failure(f"kind is {ALL}. Name the object's kind, or use kueue_import.")
    rules = (Rule(Route(queue_name(Node(params["queue"], "queue")))),) if params["state"] == "present" else ()
    return Options(
        _kinds([params["kind"]], params["state"]),
        (params["kind"],),
        name=params["name"],
        mapping=Mapping(rules),
        flavors={resource: str(flavor) for resource, flavor in (params["flavors"] or {}).items()},
        **_shared_options(params),
    )


def _shared_options(params: Json) -> Json:
    """Check and convert the options that both modules have, as arguments for Options."""
    require_labels(params["add_labels"], "add_labels")
    for key in params["add_labels"]:
        if f".{key}".partition("/")[0].endswith(f".{GROUP}") or key.startswith(PREFIX):
            raise Failure(f"add_labels may not set {key}: such labels are Kueue's or the import's own. Take it out.")
    prefixes = params["exclude_resource_prefixes"]
    if prefixes and "" in prefixes:
        raise Failure("exclude_resource_prefixes has an empty prefix, which would exclude everything. Take it out.")
    return {
        "add_labels": params["add_labels"],
        "excluded_prefixes": None if prefixes is None else tuple(prefixes),
        "accepted": frozenset(params["accept_risks"]),
        "fail_over_quota": params["over_quota"] == "fail",
        "kueue_version": _version(params["kueue_version"]),
        "kueue_release": known_release(str(params["kueue_version"])),
        "single_pod_owners": frozenset(map(_controller, params["single_pod_owners"] or ())),
        **_unchecked_options(params),
    }


def _unchecked_options(params: Json) -> Json:
    """The arguments for Options that need no check."""
    names = ("hold_queues", "kueue_namespace", "probe_writes", "webhook_exemption", "wait_timeout")
    future_work = params.get("future_work")  # None where there is no such option
    return {name: params[name] for name in names} | {
        "stop_on_error": params.get("on_error") != "skip",
        "skip_unmapped": params.get("on_unmapped") == "skip",
        "move": bool(params.get("move")),
        "future_work": bool(future_work),
        "reads_controllers": future_work is not None and (future_work or params["state"] != "present"),
    }


def _version(given: object) -> Version | None:
    if given in (None, ""):
        return None
    # YAML reads 0.20 as 0.2.
    if version := parse_version(require_text(given, "kueue_version")):
        return version
    raise Failure(f"kueue_version is {given!r}, which is no version. Write it like v0.19.2.")


def _kinds(names: list[str] | None, state: str) -> tuple[Kind, ...]:
    known = [*(kind.name for kind in IMPORTABLE), ALL]
    if names is None:
        # What an import was asked to take, its undo gives back unasked.
        return IMPORTABLE if state == "absent" else IMPORTED_BY_DEFAULT
    if not names:
        raise Failure(f"kinds is empty. Leave it out for the first four, or choose from {', '.join(known)}.")
    if unknown := [name for name in names if name not in known]:
        raise Failure(f"The kind {unknown[0]!r} cannot be imported. Choose from {', '.join(known)}.")
    return tuple(kind for kind in IMPORTABLE if kind.name in names or ALL in names)


def _controller(text: str) -> tuple[str, str]:
    """Parse an entry of single_pod_owners into its kind and group, in lower case."""
    kind, _, group = text.strip().lower().partition(".")
    if not (kind.isalnum() and "." in group and is_object_name(group)):
        raise Failure(f"single_pod_owners has {text!r}. Write Kind.group, such as Workflow.argoproj.io.")
    return kind, group


def _parse_timestamp(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Failure(f"created_before is {text!r}, which is no time. Write it like 2026-03-01T09:00:00Z.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
