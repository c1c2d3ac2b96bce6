"""The proposal as files that a person would commit. The same cluster gives the same bytes."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from ...kube.libraries import yaml_library
from ...kube.objects import Json
from ...kueue.api import marks
from ...routing.model import ROUTE, WARN
from ...task.text import printable
from ...task.yaml_types import with_kubectl_types
from ..input.options import SURVEY_ARGS

QUEUES_FILE, VARS_FILE, RBAC_FILE, ROLLOUT_FILE = "queues.yml", "vars.yml", "rbac.yml", "rollout.yml"
INVENTORY_HEAD = "# The clusters that were surveyed, in the order of a rollout. Their variables are in host_vars.\n"
_NO_IMPORT = "# No work is left to import.\n"
EMPTY_FILES = {QUEUES_FILE: "# No queue is missing.\n", VARS_FILE: f"{_NO_IMPORT}---\n{{}}\n"}
_ABOUT_QUEUES = """\
Proposed from the work that there is now, and checked so that it can start again on the right nodes.
Each team has what it uses, and a part of what the nodes have left.
In a cohort, each may borrow what the others leave idle. New queues preempt nothing."""
_ABOUT_VARS = "Which work goes to which queue. The folder's inventory has this file through a link in host_vars."
_ABOUT_RULES = f"""\
The rules match only work with no queue label. To move queued work with kueue_import_move,
change toLocalQueue and take {marks.QUEUE} out of that rule's match."""
_SURVEYED_WITH = ("namespaces", "namespace_selector", "team_label")
_ABOUT_KUEUE = ("kueue_namespace", "kueue_version")


class Choice(NamedTuple):
    """Some variables of rollout.yml, and the comment above them."""

    why: str
    variables: Json


def queues_text(manifests: Sequence[tuple[str, Json]]) -> str:
    documents = (f"---\n{_comment(comment)}{as_yaml(manifest)}" for comment, manifest in manifests)
    return _comment(_ABOUT_QUEUES) + "".join(documents) if manifests else EMPTY_FILES[QUEUES_FILE]


def vars_text(params: Json, queues_file: str, *, has_errors: bool) -> str:
    """The text of vars.yml, with the import's options. `queues_file` is empty if there are no queues to declare."""
    variables = {"kueue_queues_files": [queues_file]} if queues_file else {}
    if not params["namespaces"]:
        return f"{_NO_IMPORT}---\n{as_yaml(variables)}"
    text = as_yaml(variables | {f"kueue_import_{name}": value for name, value in params.items()})
    if has_errors:
        text += _comment("The survey lists work that cannot be imported yet. This imports the rest.")
        text += "kueue_import_on_error: skip\n"
    about_rules = _comment(_ABOUT_RULES) if "rules" in params else ""
    return f"{_comment(_ABOUT_VARS)}{about_rules}---\n{text}"


def queues_choice(host_folder: str) -> Choice:
    path = posixpath.join("{{ inventory_dir }}", posixpath.basename(host_folder), QUEUES_FILE)
    return Choice("The queues, wherever this folder is.", {"kueue_queues_files": [path]})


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


def rollout_text(choices: Sequence[Choice]) -> str:
    parts = []
    for why, variables in choices:
        parts.append(_comment(why) + "".join(f"{name}: {json.dumps(value)}\n" for name, value in variables.items()))
    return "---\n" + "\n".join(parts)


def inventory_text(hosts: Sequence[str]) -> str:
    return f"{INVENTORY_HEAD}---\nclusters:\n  hosts:\n" + "".join(f"    {json.dumps(host)}:\n" for host in hosts)


def cluster_text(kubeconfig: str, context: str) -> str:
    """The variables that name a host's cluster. Ansible must not take a name with braces for a template."""
    given = {"k8s_kubeconfig": kubeconfig, "k8s_context": context}
    lines = (f"{name}: {'!unsafe ' * ('{' in text)}{json.dumps(text)}\n" for name, text in given.items() if text)
    return "# The cluster that was surveyed.\n---\n" + ("".join(lines) or "{}\n")


def _comment(text: str) -> str:
    return "".join(f"# {printable(line)}\n" for line in text.split("\n") if line)


def as_yaml(document: Json) -> str:
    """The document as YAML, quoting any text that Ansible or kubectl would take for a number, a boolean or null."""
    # By way of JSON, so that equal parts are written out and not aliased.
    unshared = json.loads(json.dumps(document))
    yaml = yaml_library()
    dumper = with_kubectl_types(yaml.SafeDumper)
    dumper.add_representer(dict, _represent_map)
    return str(yaml.dump(unshared, Dumper=dumper, sort_keys=False, default_flow_style=None, width=120))


def _represent_map(dumper: Any, entries: Json) -> Any:
    """A selector, and a flavor with one resource, go on one line each."""
    is_short = "matchExpressions" in entries or ("name" in entries and len(entries.get("resources", ())) == 1)
    return dumper.represent_mapping("tag:yaml.org,2002:map", entries, flow_style=is_short or None)
